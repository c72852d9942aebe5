package resolve

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// maxNodeAddresses bounds what is dialled and returned, however large the cluster.
const maxNodeAddresses = 8

// nodeAddresses returns the addresses of nodes that serve the Service's node port.
func (r *resolver) nodeAddresses(s servicePorts) ([]endpoint.Address, *endpoint.Problem) {
	all, err := kube.Nodes.List(r.reader, "", "")
	if err != nil {
		return nil, err.Problem()
	}
	nodes := filter(all, isReady)
	if len(nodes) == 0 {
		return nil, endpoint.Pending(endpoint.NoNodes, "no node is Ready (the cluster has %d)", len(all)).
			Advise("Look at the nodes' conditions with kubectl describe nodes.")
	}
	if s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		var problem *endpoint.Problem
		if nodes, problem = r.withBackend(s, nodes); problem != nil {
			return nil, problem
		}
	}
	if preferred := filter(nodes, takesTraffic); len(preferred) > 0 {
		nodes = preferred
	}

	var unwanted []endpoint.Address
	for _, addressType := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeExternalDNS, corev1.NodeInternalIP} {
		addresses := filter(r.published(addressesOf(nodes, addressType)...), s.hasFamilyOf)
		if wanted := r.someOf(addresses); len(wanted) > 0 {
			r.Dropped = append(r.Dropped, unwanted[:min(len(unwanted), maxNodeAddresses)]...)
			return wanted, nil
		}
		unwanted = append(unwanted, addresses...)
	}
	if len(unwanted) > 0 {
		return nil, FilteredOut(r.query, unwanted)
	}
	return nil, endpoint.Pending(endpoint.NoNodes, "no Ready node publishes an address").Advise("Set external_address.")
}

// hasFamilyOf is false for the family in which a single-stack Service has no node port.
func (s servicePorts) hasFamilyOf(address endpoint.Address) bool {
	families := s.Spec.IPFamilies
	return len(families) != 1 || !address.IsIP() || address.IP().Is4() == (families[0] == corev1.IPv4Protocol)
}

// withBackend keeps the nodes that do not drop traffic under externalTrafficPolicy: Local.
func (r *resolver) withBackend(s servicePorts, nodes []*corev1.Node) ([]*corev1.Node, *endpoint.Problem) {
	ready, err := r.readyEndpoints(s)
	if err.Has(endpoint.Forbidden) {
		r.Unchecked = err
		return nodes, nil
	} else if err != nil {
		return nil, err.Problem()
	}
	serving := map[string]bool{}
	for _, backend := range ready {
		serving[backend.node] = true
	}
	if nodes = filter(nodes, func(node *corev1.Node) bool { return serving[node.Name] }); len(nodes) == 0 {
		return nil, s.backend().lacks("no Ready node has a ready backend of %s, whose externalTrafficPolicy is Local", s.backend())
	}
	return nodes, nil
}

// NodeIPs returns the IP addresses of all nodes.
func NodeIPs(reader kube.Reader) ([]endpoint.Address, *kube.Error) {
	nodes, err := kube.Nodes.List(reader, "", "")
	return endpoint.ParseAddresses(addressesOf(nodes, corev1.NodeExternalIP, corev1.NodeInternalIP)...), err
}

func addressesOf(nodes []*corev1.Node, types ...corev1.NodeAddressType) []string {
	var texts []string
	for _, node := range nodes {
		for _, address := range node.Status.Addresses {
			if slices.Contains(types, address.Type) {
				texts = append(texts, address.Address)
			}
		}
	}
	return texts
}

// someOf returns a bounded number of the wanted addresses. Those handed out
// before keep their places, so that a new node does not change a DNS record.
func (r *resolver) someOf(addresses []endpoint.Address) []endpoint.Address {
	addresses = filter(addresses, r.wants)
	wasKept := func(a endpoint.Address) bool { return slices.Contains(r.query.Keep, a) }
	addresses = append(filter(addresses, wasKept), slices.DeleteFunc(addresses, wasKept)...)
	addresses = addresses[:min(len(addresses), maxNodeAddresses)]
	slices.SortFunc(addresses, endpoint.Address.Compare)
	return addresses
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func takesTraffic(node *corev1.Node) bool {
	if value, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]; labelled {
		// The service controller reads an empty or unparsable value as true.
		if excluded, err := strconv.ParseBool(value); err != nil || excluded {
			return false
		}
	}
	return !node.Spec.Unschedulable && node.DeletionTimestamp == nil
}

// filter returns a new slice of the items to keep.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
