package waiter

import (
	"cmp"
	"context"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// candidate is one address of one group.
type candidate struct {
	group   endpoint.Group
	address endpoint.Address
	// published are the group's addresses before address_scope was applied to its hostnames.
	published []endpoint.Address
	// https is the group as it is if the answers show that it serves HTTPS, or nil. secure is true once they have.
	https  *endpoint.Group
	secure bool
	// answers is nil until the addresses of its DNS record have been probed.
	answers answers
}

func (c candidate) served() endpoint.Group {
	if c.secure {
		return *c.https
	}
	return c.group
}

func (c candidate) url() endpoint.URL { return c.served().URL.At(c.address) }

func (c candidate) endpoint(seen resolve.Resolution) endpoint.Endpoint {
	result := seen.Endpoint(c.group, c.address)
	if c.secure {
		result = seen.HTTPS.Endpoint(*c.https, c.address)
	}
	result.LeftOut = c.answers.failed()
	return result
}

// at returns the candidate for another address of its group.
func (c candidate) at(address endpoint.Address) candidate {
	c.address = address
	return c
}

func (c candidate) is(other candidate) bool {
	return c.address == other.address && c.group.Via == other.group.Via && c.group.URL == other.group.URL
}

// gave returns the candidate as it was when it gave an earlier result, and false if it did not.
func (c candidate) gave(earlier Found) (candidate, bool) {
	c.secure = earlier.Observed && c.https != nil && c.group.URL.At(c.address) != earlier.URL
	return c, c.address == earlier.Address && c.url() == earlier.URL
}

func candidatesOf(group endpoint.Group, published []endpoint.Address) []candidate {
	var candidates []candidate
	for _, address := range group.Addresses {
		candidates = append(candidates, candidate{group: group, address: address, published: published})
	}
	return candidates
}

// withHTTPS gives each candidate its counterpart among the groups over HTTPS.
func withHTTPS(candidates []candidate, secured []endpoint.Group) []candidate {
	for i, c := range candidates {
		if https, ok := overHTTPS(c.group, secured...); ok && slices.Contains(https.Addresses, c.address) {
			candidates[i].https = new(https.WithAddresses(c.group.Via, c.group.Addresses))
		}
	}
	return candidates
}

func overHTTPS(plain endpoint.Group, secured ...endpoint.Group) (endpoint.Group, bool) {
	for _, group := range secured {
		if plain.URL.Scheme == "http" && group.URL.Scheme == "https" && group.Via == plain.Via && group.PlainPort == plain.URL.Port {
			return group, true
		}
	}
	return endpoint.Group{}, false
}

// candidates lists what may become the result, best first.
func (a *attempt) candidates(ctx context.Context) ([]candidate, *endpoint.Problem) {
	candidates, problem := a.inScope(ctx)
	if problem == nil {
		candidates, problem = a.guarded(ctx, withHTTPS(candidates, a.seen.HTTPS.Groups))
	}
	if problem != nil {
		return nil, problem
	}

	switch request := a.request; {
	case a.pinned != nil:
		i := slices.IndexFunc(candidates, a.pinned.is)
		if i < 0 || (a.pinned.secure && candidates[i].https == nil) {
			return nil, a.noLonger(*a.pinned)
		}
		candidates[i].secure = a.pinned.secure
		candidates[i].answers = a.pinned.answers
		return candidates[i : i+1], nil
	case request.Planned != nil:
		return a.asPlanned(candidates, *request.Planned)
	case request.Previous != nil:
		for i, c := range candidates {
			if _, gave := c.gave(*request.Previous); gave {
				return slices.Concat(candidates[i:i+1], candidates[:i], candidates[i+1:]), nil
			}
		}
	}
	return candidates, nil
}

// noLonger says why a candidate has dropped out.
func (a *attempt) noLonger(c candidate) *endpoint.Problem {
	for _, rejected := range a.rejected {
		if rejected.address == c.address {
			return rejected.problem
		}
	}
	return endpoint.Problemf(endpoint.NoUsableAddress, "%s is no longer a candidate", c.address)
}

func (a *attempt) asPlanned(candidates []candidate, planned Found) ([]candidate, *endpoint.Problem) {
	var fitting []candidate
	for _, c := range candidates {
		// An in-cluster URL stays the same when a release replaces the pods behind it.
		if planned.Via == endpoint.ViaCluster {
			planned.Address = c.address
		}
		if c, gave := c.gave(planned); gave {
			fitting = append(fitting, c)
		}
	}
	if len(fitting) > 0 {
		return fitting, nil
	}
	switch problem := a.noLonger(candidate{address: planned.Address}); {
	case problem.Is(endpoint.NameNotFound, endpoint.LookupFailed):
		return nil, problem
	case a.seen.StatusEmpty && planned.Via == endpoint.ViaLoadBalancer && candidates[0].group.Via != endpoint.ViaLoadBalancer:
		return nil, endpoint.Problemf(endpoint.NoStatus, "its status has no address at the moment")
	}
	return nil, moved("the plan has %s at %s, but the endpoint is now %s at %s",
		planned.URL, planned.Address, candidates[0].url(), candidates[0].address)
}

func moved(format string, values ...any) *endpoint.Problem {
	return endpoint.Problemf(endpoint.Moved, format, values...).
		Advise("Plan and apply again, which follows the move.")
}

// inScope applies address_scope to hostnames, which takes a lookup.
func (a *attempt) inScope(ctx context.Context) ([]candidate, *endpoint.Problem) {
	var candidates []candidate
	var first *endpoint.Problem
	for _, group := range a.seen.Groups {
		var kept []endpoint.Address
		for _, c := range candidatesOf(group, nil) {
			if problem := a.outOfScope(ctx, c); problem != nil {
				first, a.rejected = cmp.Or(first, problem), append(a.rejected, rejection{c, problem})
			} else {
				kept = append(kept, c.address)
			}
		}
		candidates = append(candidates, candidatesOf(group.WithAddresses(group.Via, kept), group.Addresses)...)
	}
	if len(candidates) == 0 {
		return nil, first
	}
	return candidates, nil
}

func (a *attempt) outOfScope(ctx context.Context, c candidate) *endpoint.Problem {
	scope := a.request.Query.Scope
	if scope == "" || c.address.Exposure() != endpoint.UnknownExposure || (a.isInCluster(c.group) && scope == endpoint.Internal) {
		return nil
	}
	exposure, _, problem := a.exposureAt(ctx, c.address)
	if problem == nil && exposure != scope {
		return resolve.FilteredOut(a.request.Query, []endpoint.Address{c.address})
	}
	return problem
}
