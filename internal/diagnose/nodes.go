package diagnose

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// nodes returns the cluster's nodes, or a sample of a large cluster's.
func (d *diagnosis) nodes() []*corev1.Node {
	nodes, _ := kube.Nodes.Select(d, kube.Ref{Sample: true})
	return nodes
}

func nodeIsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

// isExcluded ignores the label's value, as some balancers do.
func isExcluded(node *corev1.Node) bool {
	_, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	return labelled
}

func unusableNodes(d *diagnosis) *finding {
	service := d.silentBalancer()
	if service == nil || controller.TargetsPods(service) {
		return nil
	}
	return d.nodesOf(service)
}

// nodesOf explains a balancer that has no node to send traffic to.
func (d *diagnosis) nodesOf(service *corev1.Service) *finding {
	all := d.nodes()
	nodes := kube.Filter(all, nodeIsReady)
	if len(all) > 0 && len(nodes) == 0 {
		return &finding{
			cause:   say("No node is Ready, so the balancer of Service %s has nowhere to send traffic.", kube.NameOf(service)),
			next:    say("Read the nodes' conditions:"),
			command: d.kubectl("", "describe", "nodes"),
		}
	}
	which := say("Every Ready node")
	if service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		pods := d.hopAt(service, corev1.ServicePort{}).ready()
		serving := kube.Filter(nodes, func(node *corev1.Node) bool {
			return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
		})
		if len(serving) > 0 {
			nodes = serving
			which = say("The externalTrafficPolicy is Local, and every node with a ready pod")
		}
	}
	if len(nodes) == 0 || len(kube.Filter(nodes, isExcluded)) < len(nodes) {
		return nil
	}
	return &finding{
		cause: say("%s has the label %s, so the balancer of Service %s probably uses none of them.",
			which, corev1.LabelNodeExcludeBalancers, kube.NameOf(service)),
		next:    say("Remove the label from a node:"),
		command: d.kubectl("", "label", "node", nodes[0].Name, corev1.LabelNodeExcludeBalancers+"-"),
	}
}

// unannouncedAddress explains an address that has been assigned, and that no node answers for.
func unannouncedAddress(d *diagnosis) *finding {
	service := d.silentBalancer()
	if service == nil || !d.dropped() {
		return nil
	}
	events, _ := d.balancerEvents(service)
	hint := controller.WhyUnannounced(service, events)
	// An address is not announced while the Service has no ready pod, which a later link explains.
	if hint == nil || d.hopAt(service, corev1.ServicePort{}).isDown() {
		return nil
	}
	return cmp.Or(d.programDown(controller.AnnouncesAddresses), findingOf(hint))
}
