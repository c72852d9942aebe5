package resolve

import (
	"cmp"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// checkGates applies the stage "backends" to every route that must pass. via is where the best address comes from.
func (in inputs) checkGates(s selection, via endpoint.Via) Gates {
	var gates Gates
	for _, route := range s.mustPass() {
		for _, blocker := range route.Blockers {
			// An address from elsewhere makes up for one that was never assigned. The probe then decides.
			if !blocker.Is(endpoint.AddressUnassigned) || via == endpoint.ViaLoadBalancer {
				gates.NotReady = cmp.Or(gates.NotReady, blocker)
			}
		}
		if gates.NotReady == nil && in.query.MinBackends > 0 {
			gates = gates.and(in.countBackends(route))
		}
	}
	return gates
}

// mustPass returns the URL's route, and with all_rules the others.
func (s selection) mustPass() []kind.Route { return append([]kind.Route{s.route}, s.probed[1:]...) }

// and combines the outcomes of two gates. The first problem stands.
func (g Gates) and(next Gates) Gates {
	return Gates{
		NotReady: cmp.Or(g.NotReady, next.NotReady), Unchecked: cmp.Or(g.Unchecked, next.Unchecked),
		Endpoints: slices.Concat(g.Endpoints, next.Endpoints), Warnings: slices.Concat(g.Warnings, next.Warnings),
	}
}

// prefetchBackends has the gates' reads run beside the search for addresses.
func (in inputs) prefetchBackends(s selection) {
	for _, route := range s.mustPass() {
		for _, backend := range in.counted(route) {
			in.reader.Prefetch(kube.EndpointSlices.Named(backend.Namespace, backend.Name))
			if route.Frontend.Service == nil {
				in.reader.Prefetch(kube.Services.Named(backend.Namespace, backend.Name))
			}
		}
	}
}
