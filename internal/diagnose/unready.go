package diagnose

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// explainedPods get a cause, which may cost a read of their events.
const explainedPods = 5

// UnreadyPod is a pod behind an endpoint that is not ready.
type UnreadyPod struct {
	Name string `json:"name"`
	// Cause is empty for all but the first few.
	Cause string `json:"cause,omitempty"`
}

// UnreadyPods returns the pods of the endpoint's backends that are not ready, also where enough others are.
func UnreadyPods(reader kube.Reader, evidence Evidence) []UnreadyPod {
	d := &diagnosis{Evidence: evidence, reader: reader}
	unready := []UnreadyPod{}
	seen := map[string]bool{}
	for _, backend := range d.hopsOf(evidence.Route.Backends) {
		for _, pod := range backend.live {
			name := kube.NameOf(pod).String()
			if isReady(pod) || seen[name] {
				continue
			}
			seen[name] = true
			var cause message.Text
			if len(unready) < explainedPods {
				cause = d.causeFor(pod)
			}
			unready = append(unready, UnreadyPod{Name: name, Cause: cause.In(d.Words)})
		}
	}
	return unready
}

func (d *diagnosis) causeFor(pod *corev1.Pod) message.Text {
	if found := d.podTrouble([]*corev1.Pod{pod}); found != nil {
		return found.cause
	}
	return message.Text{}
}
