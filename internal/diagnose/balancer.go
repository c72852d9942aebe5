package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// balancer returns the Service that the outside address comes from, if any.
func (q *inquiry) balancer() *corev1.Service {
	if service, ok := q.Object.(*corev1.Service); ok {
		return service
	}
	return q.Front
}

func pendingBalancer(q *inquiry) *finding {
	service := q.balancer()
	if !q.is(endpoint.BalancerPending) || service == nil {
		return nil
	}
	events, readable := q.events(service)
	// The endpoint controllers write on the same Service, and know nothing of its balancer.
	events = slices.DeleteFunc(events, func(event *corev1.Event) bool {
		return strings.Contains(event.Reason, "Endpoint") || strings.HasPrefix(event.Reason, "TopologyAware")
	})
	if found := controllerError(events); found != nil {
		return found
	}
	if i := slices.IndexFunc(service.Status.Conditions, func(c metav1.Condition) bool {
		return strings.HasSuffix(c.Type, "Error") && c.Status == metav1.ConditionTrue
	}); i >= 0 {
		condition := service.Status.Conditions[i]
		return &finding{cause: fmt.Sprintf("A controller reports an error, %s: %s.", condition.Reason, quote(condition.Message)), next: "Correct what it names."}
	}

	// A changed annotation is what makes the service controller look again.
	nudge := q.kubectl(service.Namespace, "annotate", "--overwrite", "service", service.Name) + ` k8sreach/nudge="$(date +%s)"`
	class := ptr.Deref(service.Spec.LoadBalancerClass, "")
	switch {
	case resolve.ServiceSettings(service).LeftToNoController():
		return &finding{
			cause: `The annotation aws-load-balancer-type: "external" turns the in-tree controller away, and without a target type the AWS Load Balancer Controller ignores the Service too.`,
			next:  "Add the annotation service.beta.kubernetes.io/aws-load-balancer-nlb-target-type, with the value ip or instance.",
		}
	case !readable:
		return &finding{
			cause:   "The Service's events cannot be read, so it is unknown whether a controller has reacted.",
			next:    "Read them as another user:",
			command: q.kubectl(service.Namespace, "describe", "service", service.Name),
		}
	case len(events) > 0 && !slices.Contains(successReasons, events[0].Reason):
		return &finding{
			cause: fmt.Sprintf("A controller is working on it; its last event is %s: %s.", message.Printable(events[0].Reason, 60), quote(events[0].Message)),
			next:  "Raise timeout. A cloud can take several minutes to make a balancer.",
		}
	case len(events) > 0 || slices.ContainsFunc(service.Finalizers, isBalancerFinalizer):
		return &finding{
			cause:   "A controller took the Service on, but reports neither progress nor an error. It may have lost track, as happens when a Service is changed just after it is created.",
			next:    "Make the controller look again:",
			command: nudge,
		}
	case class != "":
		return &finding{
			cause: fmt.Sprintf("No controller has reacted. The Service has the loadBalancerClass %q, which the default controller ignores; probably none is installed for that class.", class),
			next:  "Install that controller, or re-create the Service with the right class or none. The field cannot be changed.",
		}
	}
	return &finding{
		cause: "No controller has reacted: the Service has no events. Either the cluster has no load balancer controller, as on kind or bare metal, " +
			"or the controller lost track because the Service was changed just after it was created.",
		next:    "Without a controller, install one or set node_port_fallback = true. Otherwise make it look again:",
		command: nudge,
	}
}

func isBalancerFinalizer(name string) bool {
	return slices.ContainsFunc([]string{"load-balancer", "service.k8s.aws/", "eks.amazonaws.com/", "gke.networking.io/"}, func(part string) bool {
		return strings.Contains(name, part)
	})
}

func wrongExposure(q *inquiry) *finding {
	if !q.is(endpoint.WrongExposure) {
		return nil
	}
	setting, asks := q.Settings.Requested()
	asker := "the " + string(q.Query.Kind)
	if q.Parent != nil {
		asker = "Gateway " + nameOf(q.Parent)
	}
	if asks && setting.Asks == q.Expect {
		return &finding{
			cause: fmt.Sprintf("%s on %s asks for that, but the balancer has not followed. Its controller may not read this setting, or not for a balancer that exists.", setting, asker),
			next:  "Check that the setting is the one for your cloud's controller, then re-create the object.",
		}
	}
	if misplaced := q.misplacedRequest(); misplaced != "" && q.Expect == endpoint.Internal {
		return &finding{cause: misplaced, next: "Have the owner put the annotation on the Service itself. Until then, the public balancer stays up."}
	}
	if len(q.Entrances) > 0 && q.Entrances[0].Via != endpoint.ViaLoadBalancer {
		return &finding{next: fmt.Sprintf("The address comes by way of %s. Set address_scope to pick other addresses, or change expect_exposure.", q.Entrances[0].Via)}
	}
	if q.Front != nil {
		asker = "the controller's Service " + nameOf(q.Front)
		setting, asks = resolve.ServiceSettings(q.Front).Requested()
	}
	found := &finding{
		cause: fmt.Sprintf("No annotation on %s asks for a balancer that is %s, so the controller's default probably applied.", asker, q.Expect),
		next:  "Set your cloud's annotation for that, or change expect_exposure.",
	}
	if asks && setting.Asks == q.Exposure {
		found.cause = fmt.Sprintf("%s on %s asks for a balancer that is %s.", setting, asker, q.Exposure)
	}
	return found
}

// misplacedRequest finds a request for an internal balancer on a Service's owner or pods, where no controller reads it.
func (q *inquiry) misplacedRequest() string {
	service, isService := q.Object.(*corev1.Service)
	if own, ok := q.Settings.Requested(); !isService || (ok && own.Asks == endpoint.Internal) {
		return ""
	}
	var places []string
	var misplaced endpoint.Setting
	check := func(place string, object kube.Object) bool {
		setting, ok := endpoint.Settings(object.GetAnnotations()).Requested()
		if ok = ok && setting.Asks == endpoint.Internal; ok {
			places, misplaced = append(places, place), setting
		}
		return ok
	}
	for _, ref := range service.OwnerReferences {
		if owner, _ := kube.Owners(ref).Get(q, service.Namespace, ref.Name); owner != nil {
			check(message.Printable(fmt.Sprintf("its owner, %s %s", ref.Kind, ref.Name), 100), owner)
		}
	}
	pods, _ := q.podsOf(service)
	for _, pod := range pods {
		if check("its pods", pod) {
			break
		}
	}
	if len(places) == 0 {
		return ""
	}
	return fmt.Sprintf("%s is on %s, but not on the Service, which is the only place where a balancer controller reads it.", misplaced, strings.Join(places, ", and on "))
}
