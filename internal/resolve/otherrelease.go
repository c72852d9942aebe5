package resolve

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// releaseLabel tells two installations of one application apart.
const releaseLabel = "app.kubernetes.io/instance"

// checkOtherRelease finds a Service whose selector is so wide that it leads to the pods of another installation too.
func (in inputs) checkOtherRelease(route kind.Route, backend kind.Backend, ready []readyEndpoint) Gates {
	service, _ := in.backendService(route, backend)
	// An expected version judges each pod by itself, which says more than a label of the Service.
	if service == nil || !selectsAnyRelease(service) || !in.query.Version.IsZero() {
		return Gates{}
	}
	// This is only a precaution, so a user who may not list pods goes without it.
	pods, _ := kube.Pods.Select(in.reader, selectedPods(service))
	release := service.Labels[releaseLabel]
	isOwn := func(pod *corev1.Pod) bool { return pod.Labels[releaseLabel] == release }
	isOther := func(pod *corev1.Pod) bool { return pod.Labels[releaseLabel] != "" && !isOwn(pod) }
	serving := podsAmong(ready, pods)
	others := kube.Filter(serving, isOther)
	// Without any pod of its own release, the Service is meant to stand in front of another's.
	if len(others) == 0 || !slices.ContainsFunc(pods, isOwn) {
		return Gates{}
	}

	other := message.Textf("pod %s of the release %s", others[0].Name, others[0].Labels[releaseLabel])
	narrow := message.Textf("Add %s=%s to the Service's selector.", releaseLabel, release)
	if len(others) == len(serving) {
		problem := lacking(backend, "%s has no ready pod of its own release %s, and leads to %s instead",
			backend, release, other)
		return Gates{NotReady: problem.Advise("%s If the other release may answer, set {min_backends=0}.", narrow)}
	}
	return Gates{Warnings: endpoint.Warnings{endpoint.Warningf(endpoint.OtherRelease,
		"%s belongs to the release %s, but it also leads to %s, which may have answered. %s "+
			"If the releases are meant to share it, set {expect_labels} to a label that both have.",
		backend, release, other, narrow)}}
}

// selectsAnyRelease is true for a Service that belongs to a release, and leaves that out of its selector.
func selectsAnyRelease(service *corev1.Service) bool {
	selector := service.Spec.Selector
	return service.Labels[releaseLabel] != "" && len(selector) > 0 && selector[releaseLabel] == ""
}

func podsAmong(endpoints []readyEndpoint, pods []*corev1.Pod) []*corev1.Pod {
	isListed := map[string]bool{}
	for _, one := range endpoints {
		isListed[one.pod] = true
	}
	return kube.Filter(pods, func(pod *corev1.Pod) bool { return isListed[pod.Name] })
}
