package diagnose

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// balancer returns the Service that the outside address comes from, if any.
func (d *diagnosis) balancer() *corev1.Service {
	if service, ok := d.Object.(*corev1.Service); ok {
		return service
	}
	return d.Controller.Service
}

// balancerSettings are those of that Service, or else of the object.
func (d *diagnosis) balancerSettings() controller.Settings {
	if service := d.balancer(); service != nil {
		return controller.ServiceSettings(service)
	}
	return d.Settings
}

func pendingBalancer(d *diagnosis) *finding {
	service := d.balancer()
	if !d.is(endpoint.BalancerPending) || service == nil {
		return nil
	}
	events, readable := d.events(service)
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
		return &finding{
			cause: say("A controller reports an error, %s: %s.", condition.Reason, quote(condition.Message)),
			next:  say("Correct what it names."),
		}
	}

	// A changed annotation is what makes the service controller look again.
	nudge := d.kubectl(service.Namespace, "annotate", "--overwrite", "service", service.Name) +
		` k8sreach/nudge="$(date +%s)"`
	class := ptr.Deref(service.Spec.LoadBalancerClass, "")
	hint := controller.ServiceSettings(service).WhyPending()
	switch {
	case hint != nil:
		return findingOf(hint)
	case !readable:
		return &finding{
			cause:   say("The Service's events cannot be read, so it is unknown whether a controller has reacted."),
			next:    say("Read them as another user:"),
			command: d.kubectl(service.Namespace, "describe", "service", service.Name),
		}
	case len(events) > 0 && !controller.IsSuccessEvent(events[0].Reason):
		return &finding{
			cause: say("A controller is working on it; its last event is %s: %s.", events[0].Reason, quote(events[0].Message)),
			next:  say("Raise {timeout}. A cloud can take several minutes to make a balancer."),
		}
	case len(events) > 0 || slices.ContainsFunc(service.Finalizers, controller.IsBalancerFinalizer):
		return &finding{
			cause: say("A controller took the Service on, but reports neither progress nor an error. " +
				"It may have lost track, as happens when a Service is changed just after it is created."),
			next:    say("Make the controller look again:"),
			command: nudge,
		}
	case class != "":
		return &finding{
			cause: say("No controller has reacted. The Service has the loadBalancerClass %q, "+
				"which the default controller ignores; probably none is installed for that class.", class),
			next: say("Install that controller, or re-create the Service with the right class or none. " +
				"The field cannot be changed."),
		}
	}
	return &finding{
		cause: say("No controller has reacted: the Service has no events. " +
			"Either the cluster has no load balancer controller, as on kind or bare metal, " +
			"or the controller lost track because the Service was changed just after it was created."),
		next:    say("Without a controller, install one or set {node_port_fallback=true}. Otherwise make it look again:"),
		command: nudge,
	}
}
