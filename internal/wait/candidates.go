package wait

import (
	"cmp"
	"context"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// candidate is one address of one entrance.
type candidate struct {
	entrance endpoint.Entrance
	address  endpoint.Address
	// published are the entrance's addresses before address_scope was applied to its hostnames.
	published []endpoint.Address
}

func (c candidate) url() endpoint.URL { return c.entrance.URL.At(c.address) }

// candidates lists what may become the result, best first.
func (a *attempt) candidates(ctx context.Context) ([]candidate, *endpoint.Problem) {
	if a.pinned != nil {
		return []candidate{*a.pinned}, nil
	}
	var candidates []candidate
	var problem *endpoint.Problem
	for _, entrance := range a.seen.Entrances {
		published := entrance.Addresses
		entrance.Addresses = slices.DeleteFunc(slices.Clone(published), func(address endpoint.Address) bool {
			outOfScope := a.outOfScope(ctx, entrance, address)
			problem = cmp.Or(problem, outOfScope)
			return outOfScope != nil
		})
		candidates = append(candidates, candidatesOf(entrance, published)...)
	}
	if len(candidates) == 0 {
		return nil, problem
	}
	if previous := a.spec.Previous; previous != nil {
		if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.address == previous.Address && c.url() == previous.URL }); i > 0 {
			candidates = slices.Concat(candidates[i:i+1], candidates[:i], candidates[i+1:])
		}
	}
	return candidates, nil
}

func candidatesOf(entrance endpoint.Entrance, published []endpoint.Address) []candidate {
	var candidates []candidate
	for _, address := range entrance.Addresses {
		candidates = append(candidates, candidate{entrance, address, published})
	}
	return candidates
}

// outOfScope applies address_scope to a hostname, which takes a lookup.
func (a *attempt) outOfScope(ctx context.Context, entrance endpoint.Entrance, address endpoint.Address) *endpoint.Problem {
	scope := a.spec.Query.Scope
	if scope == "" || address.Exposure() != endpoint.UnknownExposure || (a.isInCluster(entrance) && scope == endpoint.Internal) {
		return nil
	}
	ips, problem := a.names.ips(ctx, address)
	if problem == nil && endpoint.ExposureOf(ips) != scope {
		return resolve.FilteredOut(a.spec.Query, []endpoint.Address{address})
	}
	return problem
}
