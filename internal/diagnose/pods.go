package diagnose

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

func unreadyBackends(d *diagnosis) *finding {
	if !d.is(endpoint.NoBackends) {
		return nil
	}
	backends := d.Route.Backends
	if lacking := d.Problem.Object; lacking.Name != "" {
		backends = []kind.Backend{{ObjectName: lacking}}
	}
	for _, backend := range backends {
		service, _ := kube.Services.Get(d, backend.Namespace, backend.Name)
		if service == nil {
			continue
		}
		if len(service.Spec.Selector) == 0 {
			return &finding{
				cause: say("%s has no selector, so its EndpointSlices must come from something else.", backend),
				next:  say("Create them, or set {min_backends=0} if it has none by design."),
			}
		}
		selector := labels.Set(service.Spec.Selector).String()
		pods, readable := d.podsOf(service)
		if !readable {
			return &finding{next: say("Look at the pods:"), command: d.kubectl(service.Namespace, "get", "pods", "-l", selector)}
		}
		if len(pods) == 0 {
			return &finding{
				cause:   say("The selector %s of %s matches no pod.", selector, backend),
				next:    say("Compare it with the pods' labels, and check that the workload exists and is not scaled to zero:"),
				command: d.kubectl(service.Namespace, "get", "pods", "--show-labels"),
			}
		}
		if found := d.podTrouble(pods); found != nil {
			return found
		}
		if found := missingTargetPort(service, pods); found != nil {
			return found
		}
	}
	return &finding{
		cause: say("The pods that exist are ready, so there may be too few of them."),
		next:  say("Scale the workload up, or lower {min_backends}."),
	}
}

// podsOf returns the pods that a Service selects and that are not on their way out. It is false if they cannot be read.
func (d *diagnosis) podsOf(service *corev1.Service) ([]*corev1.Pod, bool) {
	if len(service.Spec.Selector) == 0 {
		return nil, true
	}
	pods, err := kube.Pods.Select(d, kube.Ref{
		Namespace: service.Namespace,
		Labels:    labels.Set(service.Spec.Selector).String(),
		Sample:    true,
	})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded
	}), err == nil
}

func missingTargetPort(service *corev1.Service, pods []*corev1.Pod) *finding {
	for _, port := range service.Spec.Ports {
		name := port.TargetPort.StrVal
		containers := slices.Concat(pods[0].Spec.Containers, pods[0].Spec.InitContainers)
		declared := slices.ContainsFunc(containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == name })
		})
		if name != "" && !declared {
			return &finding{
				cause: say("The pods are ready, but have no container port named %q, which is the Service's targetPort.", name),
				next:  say("Name the container port so, or give targetPort as a number."),
			}
		}
	}
	return nil
}

// podTrouble explains the unready pod whose state says most. It is nil if all are ready.
func (d *diagnosis) podTrouble(pods []*corev1.Pod) *finding {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
	})
	explanations := []func(*corev1.Pod) *finding{d.stuckContainer, d.unschedulable, d.failingReadiness, d.starting}
	for _, explain := range explanations {
		for _, pod := range pods {
			if found := explain(pod); found != nil {
				d.involved = append(d.involved, pod)
				return found
			}
		}
	}
	return nil
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// The reasons that a kubelet gives for a waiting container.
var (
	cannotPull  = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
	cannotStart = []string{"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
)

func (d *diagnosis) stuckContainer(pod *corev1.Pod) *finding {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var waiting corev1.ContainerStateWaiting
		if container.State.Waiting != nil {
			waiting = *container.State.Waiting
		}
		who := say("Container %s of pod %s", container.Name, pod.Name)
		// Between two restarts, a crashing container shows as terminated.
		exit := container.State.Terminated
		switch {
		case slices.Contains(cannotPull, waiting.Reason):
			return &finding{
				cause: say("%s cannot pull its image %s (%s).", who, quote(container.Image), waiting.Reason),
				next:  say("Check the image's name and tag, and the pod's imagePullSecrets."),
			}
		case waiting.Reason == "CrashLoopBackOff", exit != nil && exit.ExitCode != 0 && container.RestartCount > 0:
			cause := say("%s is in a crash loop, with %s", who, message.Count(int(container.RestartCount), "restart"))
			if last := container.LastTerminationState.Terminated; last != nil {
				cause = say("%s; it last exited with code %d (%s)", cause, last.ExitCode, last.Reason)
			}
			return &finding{
				cause:   say("%s.", cause),
				next:    say("Read its log:"),
				command: d.kubectl(pod.Namespace, "logs", "--previous", pod.Name, "-c", container.Name),
			}
		case slices.Contains(cannotStart, waiting.Reason):
			return &finding{cause: say("%s cannot start: %s.", who, quote(waiting.Message)), next: say("Correct what it names.")}
		}
	}
	return nil
}

func (d *diagnosis) unschedulable(pod *corev1.Pod) *finding {
	scheduled := podCondition(pod, corev1.PodScheduled)
	if scheduled.Status != corev1.ConditionFalse {
		return nil
	}
	found := &finding{
		cause: say("Pod %s cannot be scheduled: %s.", pod.Name, quote(scheduled.Message)),
		next:  say("Add a node that fits, or change the pod's requests, node selector or tolerations."),
	}
	events, readable := d.events(pod)
	// The cluster autoscaler says TriggeredScaleUp, and Karpenter says Nominated.
	switch event := withReason(events, "TriggeredScaleUp", "Nominated", "NotTriggerScaleUp", "FailedScaleUp"); {
	case event == nil && readable:
		found.cause = say("%s No autoscaler has announced a node for it.", found.cause)
	case event == nil:
	case event.Reason == "TriggeredScaleUp" || event.Reason == "Nominated":
		found.cause = say("Pod %s has no node yet, but a node is on its way (%s: %s).",
			pod.Name, event.Reason, quote(event.Message))
		found.next = say("Raise {timeout}. A new node, above all one with a GPU, can take many minutes.")
	default:
		found.cause = say("%s The autoscaler is adding no node (%s: %s).", found.cause, event.Reason, quote(event.Message))
	}
	return found
}

func (d *diagnosis) failingReadiness(pod *corev1.Pod) *finding {
	if pod.Status.Phase != corev1.PodRunning {
		return nil
	}
	found := &finding{
		cause:   say("Pod %s is running but not ready; its readiness probe or a readiness gate has not passed.", pod.Name),
		next:    say("Check the readiness probe's path and port, and read the pod's log:"),
		command: d.kubectl(pod.Namespace, "logs", pod.Name),
	}
	events, _ := d.events(pod)
	if event := withReason(events, "Unhealthy"); event != nil {
		found.cause = say("Pod %s is running but not ready: %s.", pod.Name, quote(event.Message))
	}
	return found
}

func (d *diagnosis) starting(pod *corev1.Pod) *finding {
	return &finding{
		cause:   say("Pod %s is not running; its phase is %s.", pod.Name, pod.Status.Phase),
		next:    say("Raise {timeout} if it is only slow to start. Otherwise see what it waits for:"),
		command: d.kubectl(pod.Namespace, "describe", "pod", pod.Name),
	}
}
