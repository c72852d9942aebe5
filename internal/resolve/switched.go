package resolve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// A blue-green release edits a Service's selector or a rule's backend, and leaves the old pods running. Kubernetes
// keeps no record of where the requests went before. It shows only when an object was last edited, and which other
// pods run the same application, so those count as old pods from that time.

// checkSwitch finds a pod that a recent edit of an object, or of a route's Services, may have led away from.
// One is enough, since they all left at the same time.
func (in inputs) checkSwitch(object kube.Object, route kind.Route) Gates {
	services := in.selectingServices(route)
	edited := lastEdit(in.query.Kind, object, services)
	if edited.at.IsZero() || in.site.IsOlderThan(edited.at.Time, endpoint.ProxyLag) {
		return Gates{}
	}

	inUse := map[types.UID]bool{}
	applications := map[string]bool{}
	for _, service := range services {
		// checkRollouts reports any error.
		pods, _ := kube.Pods.Select(in.reader, selectedPods(service))
		for _, pod := range kube.Filter(pods, mayServe) {
			inUse[pod.UID] = true
			applications[applicationOf(pod)] = true
		}
	}

	for _, service := range services {
		pods, err := kube.Pods.Select(in.reader, podsWithKeysOf(service))
		if err != nil {
			return Gates{NotReady: err.Problem()}
		}
		for _, pod := range kube.Filter(pods, mayServe) {
			if !inUse[pod.UID] && applications[applicationOf(pod)] {
				old := OldPod{ObjectName: kube.NameOf(pod), UID: pod.UID, LeftAt: edited.at, Edited: edited.subject}
				return Gates{OldPods: []OldPod{old}}
			}
		}
	}
	return Gates{}
}

// selectingServices returns the Services of a route that select pods, if the query waits for their release.
func (in inputs) selectingServices(route kind.Route) []*corev1.Service {
	var services []*corev1.Service
	for _, backend := range in.rolledOut(route) {
		// checkRollouts reports any error.
		service, _ := in.backendService(route, backend)
		if service != nil && len(service.Spec.Selector) > 0 {
			services = append(services, service)
		}
	}
	return services
}

// edit is a write to an object after its creation.
type edit struct {
	subject string
	at      metav1.Time
}

// lastEdit returns the latest edit of an object and its Services. It is zero if all are as they were created.
func lastEdit(objectKind endpoint.Kind, object kube.Object, services []*corev1.Service) edit {
	var last edit
	consider := func(kindName string, one kube.Object) {
		at := kube.LastEdit(one)
		if at.After(one.GetCreationTimestamp().Time) && at.After(last.at.Time) {
			last = edit{subject: kindName + " " + kube.NameOf(one).String(), at: metav1.NewTime(at)}
		}
	}
	for _, service := range services {
		consider(kube.Services.Kind, service)
	}
	consider(string(objectKind), object)
	return last
}

// podsWithKeysOf selects the pods that a Service would select with other values in its selector.
func podsWithKeysOf(service *corev1.Service) kube.Ref {
	keys := slices.Sorted(maps.Keys(service.Spec.Selector))
	return kube.Ref{Namespace: service.Namespace, Labels: strings.Join(keys, ",")}
}

func mayServe(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	isJob := owner != nil && owner.Kind == "Job"
	return mayAnswer(pod) && !isJob
}

// applicationOf is the same for all versions of an application. The ports tell a server from its workers,
// which often have the same image.
func applicationOf(pod *corev1.Pod) string {
	var parts []string
	for _, container := range pod.Spec.Containers {
		image, _ := endpoint.ParseImage(container.Image)
		parts = append(parts, image.Name)
		for _, port := range container.Ports {
			parts = append(parts, fmt.Sprint(port.ContainerPort))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}
