package resolve

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// shareListener reports whether two routes get their requests from the same listener of the same controller.
func (n *neighbourhood) shareListener(own kind.Route, other neighbour) bool {
	if other.kind == n.kind {
		return own.Listener == other.Listener && shareController(own.Frontend, other.Frontend)
	}
	classes := []string{own.Frontend.Class, other.Frontend.Class}
	mayShareClass := classes[0] == classes[1] || slices.Contains(classes, "")
	return mayShareClass && kind.ShareEntryPoint(own, other.Route) && n.isBehindOwnController(other.Frontend)
}

func shareController(a, b *kind.Frontend) bool {
	if a.Same(b) {
		return true
	}
	if a.Parent != nil || a.Class != b.Class {
		return false
	}
	// One class may give each object a balancer of its own, and its controller may not watch every namespace.
	ours := endpoint.ParseAddresses(a.Published...)
	theirs := endpoint.ParseAddresses(b.Published...)
	if len(ours) == 0 {
		return !a.Profile.IsCloudBalancer() && a.Profile.IngressService == nil
	}
	return slices.ContainsFunc(ours, func(address endpoint.Address) bool { return slices.Contains(theirs, address) })
}

// isBehindOwnController compares by the controller's Service, since an IngressRoute has no status to compare.
func (n *neighbourhood) isBehindOwnController(other *kind.Frontend) bool {
	if endpoint.Overlap(endpoint.ParseAddresses(other.Published...), ownAddresses(n.controller)) {
		return true
	}
	service := other.FindService().Service
	return service != nil && kube.NameOf(service) == kube.NameOf(n.controller)
}
