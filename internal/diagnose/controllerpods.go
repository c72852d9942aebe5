package diagnose

import (
	"cmp"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// controllerDown explains a controller that has no ready pod.
func controllerDown(d *diagnosis) *finding {
	if !d.behindProxy() || (!d.unanswered() && !d.unpublished() && !d.badGateway()) {
		return nil
	}
	h, found := d.controllerHop()
	if !found {
		return d.controllerWithoutService()
	}
	if !h.isDown() {
		return nil
	}
	return d.whyDown(h).after(say("The controller has no ready pod"))
}

// controllerWithoutService finds the pods by their chart's labels, for a controller that uses the node's own ports.
func (d *diagnosis) controllerWithoutService() *finding {
	chart := d.profile().ServiceLabels
	if chart == "" {
		return nil
	}
	pods, _ := kube.Pods.Select(d.reader, kube.Ref{Labels: chart, Sample: true})
	pods = kube.Filter(pods, isLive)
	if len(pods) == 0 || slices.ContainsFunc(pods, isReady) {
		return nil
	}
	return d.podTrouble(pods).after(say("%s has no ready pod", d.profile().Name))
}

func controllerPolicy(d *diagnosis) *finding {
	if !d.dropped() || !d.overNetwork() {
		return nil
	}
	h, found := d.controllerHop()
	if !found {
		return nil
	}
	return d.blockingPolicy(h, d.prober())
}

func controllerTargetPort(d *diagnosis) *finding {
	if !d.unanswered() || !d.portClosed() {
		return nil
	}
	h, found := d.controllerHop()
	if !found {
		return nil
	}
	return cmp.Or(unnamedPort(h), undeclaredPort(h))
}
