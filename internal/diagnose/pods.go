package diagnose

import (
	"fmt"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

func unreadyBackends(q *inquiry) *finding {
	if !q.is(endpoint.NoBackends) {
		return nil
	}
	backends := q.Backends
	if lacking := q.Problem.Service; lacking.Name != "" {
		backends = []resolve.Backend{{Namespace: lacking.Namespace, Name: lacking.Name}}
	}
	for _, backend := range backends {
		service, _ := kube.Services.Get(q, backend.Namespace, backend.Name)
		if service == nil {
			continue
		}
		if len(service.Spec.Selector) == 0 {
			return &finding{
				cause: fmt.Sprintf("%s has no selector, so its EndpointSlices must come from something else.", backend),
				next:  "Create them, or set min_backends = 0 if it has none by design.",
			}
		}
		selector := labels.Set(service.Spec.Selector).String()
		pods, readable := q.podsOf(service)
		if !readable {
			return &finding{next: "Look at the pods:", command: q.kubectl(service.Namespace, "get", "pods", "-l", selector)}
		}
		if len(pods) == 0 {
			return &finding{
				cause:   fmt.Sprintf("The selector %s of %s matches no pod.", selector, backend),
				next:    "Compare it with the pods' labels, and check that the workload exists and is not scaled to zero:",
				command: q.kubectl(service.Namespace, "get", "pods", "--show-labels"),
			}
		}
		if found := q.podTrouble(pods); found != nil {
			return found
		}
		if found := missingTargetPort(service, pods); found != nil {
			return found
		}
	}
	return &finding{cause: "The pods that exist are ready, so there may be too few of them.", next: "Scale the workload up, or lower min_backends."}
}

// podsOf returns the pods that a Service selects and that are not on their way out. It is false if they cannot be read.
func (q *inquiry) podsOf(service *corev1.Service) ([]*corev1.Pod, bool) {
	if len(service.Spec.Selector) == 0 {
		return nil, true
	}
	pods, err := kube.Pods.Select(q, kube.Ref{Namespace: service.Namespace, Labels: labels.Set(service.Spec.Selector).String(), Sample: true})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded
	}), err == nil
}

func missingTargetPort(service *corev1.Service, pods []*corev1.Pod) *finding {
	for _, port := range service.Spec.Ports {
		name := port.TargetPort.StrVal
		declared := slices.ContainsFunc(slices.Concat(pods[0].Spec.Containers, pods[0].Spec.InitContainers), func(c corev1.Container) bool {
			return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == name })
		})
		if name != "" && !declared {
			return &finding{
				cause: fmt.Sprintf("The pods are ready, but have no container port named %q, which is the Service's targetPort.", name),
				next:  "Name the container port so, or give targetPort as a number.",
			}
		}
	}
	return nil
}

// podTrouble explains the unready pod whose state says most. It is nil if all are ready.
func (q *inquiry) podTrouble(pods []*corev1.Pod) *finding {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue })
	for _, explain := range []func(*corev1.Pod) *finding{q.stuckContainer, q.unschedulable, q.failingReadiness, q.starting} {
		for _, pod := range pods {
			if found := explain(pod); found != nil {
				q.involved = append(q.involved, pod)
				return found
			}
		}
	}
	return nil
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

func (q *inquiry) stuckContainer(pod *corev1.Pod) *finding {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var waiting corev1.ContainerStateWaiting
		if container.State.Waiting != nil {
			waiting = *container.State.Waiting
		}
		who := fmt.Sprintf("Container %s of pod %s", container.Name, pod.Name)
		// Between two restarts, a crashing container shows as terminated.
		exit := container.State.Terminated
		switch {
		case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}, waiting.Reason):
			return &finding{
				cause: fmt.Sprintf("%s cannot pull its image %s (%s).", who, quote(container.Image), waiting.Reason),
				next:  "Check the image's name and tag, and the pod's imagePullSecrets.",
			}
		case waiting.Reason == "CrashLoopBackOff", exit != nil && exit.ExitCode != 0 && container.RestartCount > 0:
			cause := fmt.Sprintf("%s is in a crash loop, with %s", who, message.Count(int(container.RestartCount), "restart"))
			if last := container.LastTerminationState.Terminated; last != nil {
				cause += fmt.Sprintf("; it last exited with code %d (%s)", last.ExitCode, message.Printable(last.Reason, 60))
			}
			return &finding{cause: cause + ".", next: "Read its log:", command: q.kubectl(pod.Namespace, "logs", "--previous", pod.Name, "-c", container.Name)}
		case slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}, waiting.Reason):
			return &finding{cause: fmt.Sprintf("%s cannot start: %s.", who, quote(waiting.Message)), next: "Correct what it names."}
		}
	}
	return nil
}

func (q *inquiry) unschedulable(pod *corev1.Pod) *finding {
	scheduled := podCondition(pod, corev1.PodScheduled)
	if scheduled.Status != corev1.ConditionFalse {
		return nil
	}
	found := &finding{
		cause: fmt.Sprintf("Pod %s cannot be scheduled: %s.", pod.Name, quote(scheduled.Message)),
		next:  "Add a node that fits, or change the pod's requests, node selector or tolerations.",
	}
	events, readable := q.events(pod)
	// The cluster autoscaler says TriggeredScaleUp, and Karpenter says Nominated.
	switch event := withReason(events, "TriggeredScaleUp", "Nominated", "NotTriggerScaleUp", "FailedScaleUp"); {
	case event == nil && readable:
		found.cause += " No autoscaler has announced a node for it."
	case event == nil:
	case event.Reason == "TriggeredScaleUp" || event.Reason == "Nominated":
		found.cause = fmt.Sprintf("Pod %s has no node yet, but a node is on its way (%s: %s).", pod.Name, event.Reason, quote(event.Message))
		found.next = "Raise timeout. A new node, above all one with a GPU, can take many minutes."
	default:
		found.cause += fmt.Sprintf(" The autoscaler is adding no node (%s: %s).", event.Reason, quote(event.Message))
	}
	return found
}

func (q *inquiry) failingReadiness(pod *corev1.Pod) *finding {
	if pod.Status.Phase != corev1.PodRunning {
		return nil
	}
	found := &finding{
		cause:   fmt.Sprintf("Pod %s is running but not ready; its readiness probe or a readiness gate has not passed.", pod.Name),
		next:    "Check the readiness probe's path and port, and read the pod's log:",
		command: q.kubectl(pod.Namespace, "logs", pod.Name),
	}
	events, _ := q.events(pod)
	if event := withReason(events, "Unhealthy"); event != nil {
		found.cause = fmt.Sprintf("Pod %s is running but not ready: %s.", pod.Name, quote(event.Message))
	}
	return found
}

func (q *inquiry) starting(pod *corev1.Pod) *finding {
	return &finding{
		cause:   fmt.Sprintf("Pod %s is not running; its phase is %s.", pod.Name, pod.Status.Phase),
		next:    "Raise timeout if it is only slow to start. Otherwise see what it waits for:",
		command: q.kubectl(pod.Namespace, "describe", "pod", pod.Name),
	}
}
