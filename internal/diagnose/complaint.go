package diagnose

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// Complaint returns a clause that quotes what a controller has said against an object since its last edit.
// It is zero if there is nothing, or if events cannot be read. All objects of a kind and namespace share the one read.
func Complaint(reader kube.Reader, resource *kube.Resource, object kube.Object) message.Text {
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
