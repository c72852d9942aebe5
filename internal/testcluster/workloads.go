//go:build linux

package testcluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RunPods plays the scheduler and the kubelet for the pods that the real workload controllers make, until ctx ends.
// A pod greets on port 8080 with its image's name, unless the image's tag is "broken": then it is in a crash loop.
// With the tag "failing" it is ready, but answers 500. With "lingering" it serves until its grace period is over.
func (n *Namespace) RunPods(ctx context.Context) {
	running := map[types.UID]io.Closer{}
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var pods corev1.PodList
		n.Check(n.Do(http.MethodGet, Path("v1", "Pod", n.Name, ""), "", "", &pods))
		for _, pod := range pods.Items {
			// A controller may change the pod meanwhile. Then a request fails, and the next round sees how it stands.
			_ = n.advance(pod, running)
		}
	}
}

func (n *Namespace) advance(pod corev1.Pod, running map[types.UID]io.Closer) error {
	path, container := Path("v1", "Pod", n.Name, pod.Name), pod.Spec.Containers[0]
	switch {
	case pod.DeletionTimestamp != nil && lingers(pod):
		return nil
	case pod.DeletionTimestamp != nil:
		if server := running[pod.UID]; server != nil {
			_ = server.Close()
		}
		return n.Do(http.MethodDelete, path, "", fmt.Sprintf(`{"gracePeriodSeconds": 0, "preconditions": {"uid": %q}}`, pod.UID), nil)
	case pod.Spec.NodeName == "":
		return n.Do(http.MethodPost, path+"/binding", "", fmt.Sprintf(`{"metadata": {"name": %q}, "target": {"name": "node-1"}}`, pod.Name), nil)
	case pod.Status.PodIP != "":
		return nil
	}
	ip, ready, state := PrivateIP(), "True", "ready: true, state: {running: {}}"
	if strings.HasSuffix(container.Image, ":broken") {
		ready, state = "False", "restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, reason: Error}}"
	} else {
		running[pod.UID] = n.Serve(ip, 8080, handlerFor(container.Image))
	}
	return n.SetStatus(path, fmt.Sprintf(`{phase: Running, podIP: %s, podIPs: [{ip: %[1]s}],
  conditions: [{type: Ready, status: %q, lastTransitionTime: %q}], containerStatuses: [{name: %s, image: %q, %s}]}`,
		ip, ready, time.Now().UTC().Format(time.RFC3339), container.Name, container.Image, state))
}

func lingers(pod corev1.Pod) bool {
	return strings.HasSuffix(pod.Spec.Containers[0].Image, ":lingering") && time.Now().Before(pod.DeletionTimestamp.Time)
}

func handlerFor(image string) http.Handler {
	if !strings.HasSuffix(image, ":failing") {
		return Greet(image)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
}
