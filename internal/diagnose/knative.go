package diagnose

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

func knativeRevision(d *diagnosis) *finding {
	service, ok := d.Object.(*kube.KnativeService)
	if !ok || !d.is(endpoint.NotAccepted, endpoint.NoStatus) {
		return nil
	}
	if len(service.Status.Conditions) == 0 || service.Status.ObservedGeneration != service.Generation {
		return &finding{
			cause:   say("Knative's controller has not caught up with the latest change; it may not be running."),
			next:    say("Check its pods:"),
			command: d.kubectl("knative-serving", "get", "pods"),
		}
	}
	revisionIsReady := meta.IsStatusConditionTrue(service.Status.Conditions, "ConfigurationsReady")
	if d.Problem.Reason == "IngressNotConfigured" && revisionIsReady {
		return &finding{
			cause: say("The revision is ready, but no networking layer has taken up its route; " +
				"probably none is installed, or another one is configured."),
			next: say("Check that ingress-class in the ConfigMap knative-serving/config-network names a layer that runs."),
		}
	}
	revision, _ := kube.Revisions.Get(d, service.Namespace, service.Status.LatestCreatedRevisionName)
	if revision == nil {
		return &finding{
			next:    say("Read the KnativeService's conditions:"),
			command: d.kubectl(service.Namespace, "describe", "ksvc", service.Name),
		}
	}
	d.involved = append(d.involved, revision)
	pods, _ := kube.Pods.Select(d, kube.Ref{
		Namespace: service.Namespace, Labels: "serving.knative.dev/revision=" + revision.Name, Sample: true,
	})
	if found := d.staleRevision(service, revision, pods); found != nil {
		return found
	}
	if found := d.podTrouble(pods); found != nil {
		return found
	}
	return d.revisionState(revision)
}

// knativeNetwork explains what differs for a Knative Service once it is probed.
func knativeNetwork(d *diagnosis) *finding {
	switch _, ok := d.Object.(*kube.KnativeService); {
	case ok && d.is(endpoint.NoReply):
		return &finding{
			cause: say("Knative is probably holding the request while it starts a pod from zero."),
			next:  say("Raise {probe.timeout} above the cold start's length, and {timeout} with it."),
		}
	case ok && d.is(endpoint.NameNotFound) && d.dialsOwnHost():
		return &finding{
			cause: say("The URL's own host was dialled, because Knative's gateway was not found: %s.", d.Controller.Missing),
			next:  say(`Set {ingress_controller} to the gateway's "namespace/name", or create the DNS record first.`),
		}
	}
	return nil
}

// staleRevision finds a revision that Knative has written off as unschedulable although its node came.
func (d *diagnosis) staleRevision(service *kube.KnativeService, revision *kube.Revision, pods []*corev1.Pod) *finding {
	running := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	saysUnschedulable := func(c metav1.Condition) bool { return c.Reason == "Unschedulable" }
	if running < 0 || !slices.ContainsFunc(revision.Status.Conditions, saysUnschedulable) {
		return nil
	}
	cause := say("Pod %s is running, yet Revision %s still says Unschedulable", pods[running].Name, revision.Name)
	autoscaler, _ := kube.PodAutoscalers.Get(d, revision.Namespace, revision.Name)
	isUnreachable := autoscaler != nil && autoscaler.Spec.Reachability == "Unreachable"
	if isUnreachable && ptr.Deref(autoscaler.Status.DesiredScale, 0) == 0 {
		cause = say("%s, and its PodAutoscaler is Unreachable and wants 0 replicas; "+
			"that state is stale, and will probably not mend itself.", cause)
	} else {
		cause = say("%s; that state is stale; Knative may yet catch up.", cause)
	}
	return &finding{
		cause: cause,
		next:  say("Make a new revision while the node is there:"),
		command: d.kubectl(service.Namespace, "patch", "ksvc", service.Name, "--type=merge", "-p",
			fmt.Sprintf(`{"spec":{"template":{"metadata":{"name":null,"annotations":{"k8sreach/retry":"%d"}}}}}`,
				service.Generation)),
	}
}

func (d *diagnosis) revisionState(revision *kube.Revision) *finding {
	ready := meta.FindStatusCondition(revision.Status.Conditions, "Ready")
	switch {
	case ready == nil || ready.Status == metav1.ConditionUnknown:
		return &finding{cause: say("Revision %s is still starting.", revision.Name), next: say("Raise {timeout}.")}
	case ready.Status == metav1.ConditionTrue:
		return &finding{
			cause: say("Revision %s is ready, so its route is probably still being rolled out.", revision.Name),
			next:  say("Raise {timeout}."),
		}
	}
	found := &finding{
		cause: say("Revision %s has failed with %s: %s.", revision.Name, ready.Reason, quote(ready.Message)),
		next:  say("Correct what it names, which makes a new revision."),
	}
	switch ready.Reason {
	case "ContainerMissing":
		found.next = say("Check the image's name and tag, and the pull secret of the service account.")
	case "ProgressDeadlineExceeded":
		found.next = say("If it only needs longer to start, raise the annotation serving.knative.dev/progress-deadline, " +
			"which makes a new revision.")
	case "Unschedulable":
		found.cause = say("Revision %s cannot be scheduled: %s.", revision.Name, quote(ready.Message))
		found.next = say("Add a node that fits, or lower what the revision requests.")
	}
	return found
}

// dialsOwnHost reports whether the wait is still trying to reach the object at the host of its own URL.
func (d *diagnosis) dialsOwnHost() bool {
	return d.Stage < endpoint.StageReachable && len(d.Groups) > 0 && d.Groups[0].Via == endpoint.ViaObjectURL
}
