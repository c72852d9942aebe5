package reach

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// withoutNewNodes leaves out the nodes that have joined since a planned result was found. A refresh does not take
// them for a change, so they must not make the apply differ from its plan.
func withoutNewNodes(reader kube.Reader, groups []endpoint.Group, planned Found) []endpoint.Group {
	groups = slices.Clone(groups)
	for i, group := range groups {
		if !hasOnlyGained(group, planned) {
			continue
		}
		if group.Via == endpoint.ViaNodePort || areNodes(reader, group.Addresses) {
			groups[i] = group.WithAddresses(group.Via, planned.Addresses)
		}
	}
	return groups
}

// hasOnlyGained reports whether a group has all planned addresses, and more that leave its exposure as it was.
func hasOnlyGained(group endpoint.Group, planned Found) bool {
	if group.Via != planned.Via || len(planned.Addresses) == 0 {
		return false
	}
	for _, address := range planned.Addresses {
		if !slices.Contains(group.Addresses, address) {
			return false
		}
	}
	hasMore := len(group.Addresses) > len(planned.Addresses)
	return hasMore && endpoint.ExposureOf(group.Addresses) == endpoint.ExposureOf(planned.Addresses)
}

// hasOwnScheme is false where the probe block decides the URL's scheme, since a Service's port gives no hint.
func hasOwnScheme(route kind.Route) bool {
	return route.Frontend == nil || route.Frontend.Service == nil || route.URL.Scheme != "tcp"
}
