package diagnose

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// Complaint returns a clause that quotes what a controller has against an object, or zero.
func Complaint(reader kube.Reader, resource *kube.Resource, resolution resolve.Resolution) message.Text {
	if resolution.Object == nil {
		return message.Text{}
	}
	return message.Or(warningSinceEdit(reader, resource, resolution.Object), markedUnhealthy(reader, resolution))
}

func markedUnhealthy(reader kube.Reader, resolution resolve.Resolution) message.Text {
	for _, backend := range resolution.Route.Backends {
		service, _ := kube.Services.Get(reader, backend.Namespace, backend.Name)
		if service == nil {
			continue
		}
		if name := controller.UnhealthyBackendOf(resolution.Object, service); name != "" {
			return message.Textf("the balancer holds its backend %s to be unhealthy", name)
		}
	}
	return message.Text{}
}

// warningSinceEdit is zero if events cannot be read. All objects of a kind and namespace share the one read.
func warningSinceEdit(reader kube.Reader, resource *kube.Resource, object kube.Object) message.Text {
	ofKind := kube.Ref{Namespace: object.GetNamespace(), Fields: "involvedObject.kind=" + resource.Kind}
	events, _ := kube.Events.Select(reader, ofKind)
	// Both times are in whole seconds, and a controller reacts within the second.
	edited := kube.LastEdit(object)
	events = slices.DeleteFunc(events, func(event *corev1.Event) bool {
		return event.InvolvedObject.UID != object.GetUID() || lastSeen(event).Before(edited) || isRoutine(event)
	})
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return lastSeen(b).Compare(lastSeen(a)) })
	warnings := unresolvedWarnings(events)
	if len(warnings) == 0 {
		return message.Text{}
	}
	return message.Textf("a controller reports %s: %s", warnings[0].Reason, quote(warnings[0].Message))
}
