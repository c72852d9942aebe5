package diagnose

import (
	"fmt"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

func knativeRevision(q *inquiry) *finding {
	service, ok := q.Object.(*kube.KnativeService)
	if !ok || !q.is(endpoint.NotAccepted, endpoint.NoStatus) || q.Problem.Advice != "" {
		return nil
	}
	if len(service.Status.Conditions) == 0 || service.Status.ObservedGeneration != service.Generation {
		return &finding{
			cause:   "Knative's controller has not caught up with the latest change; it may not be running.",
			next:    "Check its pods:",
			command: q.kubectl("knative-serving", "get", "pods"),
		}
	}
	if q.Problem.Reason == "IngressNotConfigured" && meta.IsStatusConditionTrue(service.Status.Conditions, "ConfigurationsReady") {
		return &finding{
			cause: "The revision is ready, but no networking layer has taken up its route. Probably none is installed, or another one is configured.",
			next:  "Check that ingress-class in the ConfigMap knative-serving/config-network names a layer that runs.",
		}
	}
	revision, _ := kube.Revisions.Get(q, service.Namespace, service.Status.LatestCreatedRevisionName)
	if revision == nil {
		return &finding{next: "Read the KnativeService's conditions:", command: q.kubectl(service.Namespace, "describe", "ksvc", service.Name)}
	}
	q.involved = append(q.involved, revision)
	pods, _ := kube.Pods.Select(q, kube.Ref{Namespace: service.Namespace, Labels: "serving.knative.dev/revision=" + revision.Name, Sample: true})
	if found := q.staleRevision(service, revision, pods); found != nil {
		return found
	}
	if found := q.podTrouble(pods); found != nil {
		return found
	}
	return q.revisionState(revision)
}

// staleRevision finds a revision that Knative has written off as unschedulable although its node came.
func (q *inquiry) staleRevision(service *kube.KnativeService, revision *kube.Revision, pods []*corev1.Pod) *finding {
	running := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	if running < 0 || !slices.ContainsFunc(revision.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == "Unschedulable" }) {
		return nil
	}
	cause := fmt.Sprintf("Pod %s is running, yet Revision %s still says Unschedulable", pods[running].Name, revision.Name)
	autoscaler, _ := kube.PodAutoscalers.Get(q, revision.Namespace, revision.Name)
	if autoscaler != nil && autoscaler.Spec.Reachability == "Unreachable" && ptr.Deref(autoscaler.Status.DesiredScale, 0) == 0 {
		cause += ", and its PodAutoscaler is Unreachable and wants 0 replicas. That state is stale, and will probably not mend itself."
	} else {
		cause += ". That state is stale; Knative may yet catch up."
	}
	return &finding{
		cause: cause,
		next:  "Make a new revision while the node is there:",
		command: q.kubectl(service.Namespace, "patch", "ksvc", service.Name, "--type=merge", "-p",
			fmt.Sprintf(`{"spec":{"template":{"metadata":{"name":null,"annotations":{"k8sreach/retry":"%d"}}}}}`, service.Generation)),
	}
}

func (q *inquiry) revisionState(revision *kube.Revision) *finding {
	ready := meta.FindStatusCondition(revision.Status.Conditions, "Ready")
	switch {
	case ready == nil || ready.Status == metav1.ConditionUnknown:
		return &finding{cause: fmt.Sprintf("Revision %s is still starting.", revision.Name), next: "Raise timeout."}
	case ready.Status == metav1.ConditionTrue:
		return &finding{cause: fmt.Sprintf("Revision %s is ready, so its route is probably still being rolled out.", revision.Name), next: "Raise timeout."}
	}
	found := &finding{
		cause: fmt.Sprintf("Revision %s has failed with %s: %s.", revision.Name, message.Printable(ready.Reason, 60), quote(ready.Message)),
		next:  "Correct what it names, which makes a new revision.",
	}
	switch ready.Reason {
	case "ContainerMissing":
		found.next = "Check the image's name and tag, and the pull secret of the service account."
	case "ProgressDeadlineExceeded":
		found.next = "If it only needs longer to start, raise the annotation serving.knative.dev/progress-deadline, which makes a new revision."
	case "Unschedulable":
		found.cause = fmt.Sprintf("Revision %s cannot be scheduled: %s.", revision.Name, quote(ready.Message))
		found.next = "Add a node that fits, or lower what the revision requests."
	}
	return found
}
