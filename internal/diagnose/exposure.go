package diagnose

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

func wrongExposure(d *diagnosis) *finding {
	if !d.is(endpoint.WrongExposure, endpoint.OldExposure) {
		return nil
	}
	if d.Expect == "" {
		return &finding{
			cause: say("The balancer has not followed that setting; " +
				"its controller may not read it, or not for a balancer that exists."),
			next: say("Check that the setting is the one for your cloud's controller, then re-create the object. " +
				`If the address is meant to be public, set {expect_exposure="public"}.`),
		}
	}
	setting, asks := d.Settings.Requested()
	asker := say("the %s", d.Query.Kind)
	if d.Parent != nil {
		asker = say("Gateway %s", kube.NameOf(d.Parent))
	}
	if asks && setting.Asks == d.Expect {
		return &finding{
			cause: say("%s on %s asks for that, but the balancer has not followed; "+
				"its controller may not read this setting, or not for a balancer that exists.", setting, asker),
			next: say("Check that the setting is the one for your cloud's controller, then re-create the object."),
		}
	}
	if misplaced := d.misplacedRequest(); !misplaced.IsZero() && d.Expect == endpoint.Internal {
		return &finding{
			cause: misplaced,
			next:  say("Have the owner put the annotation on the Service itself. Until then, the public balancer stays up."),
		}
	}
	if len(d.Groups) > 0 && d.Groups[0].Via != endpoint.ViaLoadBalancer {
		return &finding{
			next: say("The address comes by way of %s. Set {address_scope} to pick other addresses, "+
				"or change {expect_exposure}.", d.Groups[0].Via),
		}
	}
	if d.Controller.Service != nil {
		asker = say("the controller's Service %s", kube.NameOf(d.Controller.Service))
		setting, asks = controller.ServiceSettings(d.Controller.Service).Requested()
	}
	found := &finding{
		cause: say("No annotation on %s asks for a balancer that is %s, so the controller's default probably applied.",
			asker, d.Expect),
		next: say("Set your cloud's annotation for that, or change {expect_exposure}."),
	}
	if asks && setting.Asks == d.Exposure {
		found.cause = say("%s on %s asks for a balancer that is %s.", setting, asker, d.Exposure)
	}
	return found
}

// misplacedRequest finds a request for an internal balancer on a Service's owner or pods, where no controller reads it.
func (d *diagnosis) misplacedRequest() message.Text {
	service, isService := d.Object.(*corev1.Service)
	if own, ok := d.Settings.Requested(); !isService || (ok && own.Asks == endpoint.Internal) {
		return message.Text{}
	}
	var places []message.Text
	var misplaced controller.Setting
	check := func(place message.Text, object kube.Object) bool {
		setting, ok := controller.Settings(object.GetAnnotations()).Requested()
		ok = ok && setting.Asks == endpoint.Internal
		if ok {
			places = append(places, place)
			misplaced = setting
		}
		return ok
	}
	for _, ref := range service.OwnerReferences {
		if owner, _ := kube.Owners(ref).Get(d, service.Namespace, ref.Name); owner != nil {
			check(say("its owner, %s %s", ref.Kind, ref.Name), owner)
		}
	}
	for _, pod := range d.hopAt(service, corev1.ServicePort{}).live {
		if check(say("its pods"), pod) {
			break
		}
	}
	if len(places) == 0 {
		return message.Text{}
	}
	return say("%s is on %s, but not on the Service, which is the only place where a balancer controller reads it.",
		misplaced, message.Join(", and on ", places...))
}
