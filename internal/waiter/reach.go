package waiter

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const (
	// orderGrace keeps the result stable when a better address is only a little slower.
	orderGrace = 300 * time.Millisecond
	// maxIPs bounds how many addresses of one hostname, or how many pods, are tried where any one will do.
	maxIPs = 8
)

// reach returns the first candidate that answers.
func (a *attempt) reach(ctx context.Context, candidates []candidate) (candidate, proof, *endpoint.Problem) {
	winner := candidates[0]
	var shown proof
	var problem *endpoint.Problem
	switch {
	case a.seen.Route.Verify != nil:
		shown, problem = a.verify(ctx)
	case a.request.Query.ThroughAPI:
		shown, problem = a.reachPods(ctx, winner)
	case controller.Undialable(winner.address) != "":
		shown.stage = endpoint.StageBackends
	default:
		winner, shown, problem = a.reachAny(ctx, candidates)
	}
	winner.secure = winner.https != nil && (winner.secure || shown.secure)
	if url := winner.url(); a.request.Probe.InsistsOnVerifying() && !a.request.Probe.UsesTLS(url.Scheme) && a.request.Query.ProbePort == "" {
		shown.warn("{probe.verify_tls} had nothing to verify, since the URL is %s.", url)
	}
	return winner, shown, problem
}

func (a *attempt) reachAny(ctx context.Context, candidates []candidate) (candidate, proof, *endpoint.Problem) {
	tried := candidates
	if a.request.Probe.AllAddresses {
		// One try per group, which passes when all its addresses do.
		tried = slices.CompactFunc(slices.Clone(candidates),
			func(x, y candidate) bool { return x.group.Via == y.group.Via && x.group.URL == y.group.URL })
	}
	own := len(tried)
	if !a.request.Probe.AllAddresses && a.request.Until < endpoint.StageLive {
		for _, fallback := range a.seen.Fallbacks {
			for _, c := range withHTTPS(candidatesOf(fallback, nil), a.seen.HTTPS.Fallbacks) {
				c.secure = c.https != nil && candidates[0].secure
				tried = append(slices.Clip(tried), c)
			}
		}
	}

	proofs, failures := make([]proof, len(tried)), make([]*endpoint.Problem, len(tried))
	best, problem := a.race(orderGrace).run(ctx, len(tried), func(ctx context.Context, i int) (problem *endpoint.Problem) {
		proofs[i], problem = a.early.resultOr(ctx, tried[i], a.reachCandidate)
		if ctx.Err() == nil {
			failures[i] = problem
		}
		return problem
	})
	for i, c := range tried {
		if i < best && failures[i] == nil {
			failures[i] = endpoint.Problemf(endpoint.TimedOut, "%s did not answer as soon as another address", c.address)
		}
		if failures[i] != nil {
			a.rejected = append(a.rejected, rejection{c, failures[i]})
		}
	}
	shown := proofs[best]
	switch {
	case problem != nil:
		return candidates[0], proof{}, problem
	case best >= own:
		shown.warn("This machine cannot reach %s, so the endpoint was verified at %s instead.", candidates[0].url().Host, tried[best].url())
		return candidates[0], shown, nil
	}
	return tried[best], shown, nil
}

func (a *attempt) race(grace time.Duration) race {
	retry := a.request.Retry
	// Where attempts are counted, each address gets one try per attempt.
	if a.request.Timeout == 0 || retry.MaxAttempts > 0 {
		return race{grace: grace}
	}
	return race{grace: grace, again: max(retry.Interval, retry.MaxInterval/2)}
}

// reachCandidate probes the candidate's address, or with all_addresses all of its group's.
func (a *attempt) reachCandidate(ctx context.Context, c candidate) (proof, *endpoint.Problem) {
	addresses := []endpoint.Address{c.address}
	if a.request.Probe.AllAddresses {
		addresses = c.group.Addresses
	}
	proofs := make([]proof, len(addresses))
	problem := tryAll(ctx, len(addresses), func(ctx context.Context, i int) *endpoint.Problem {
		ips, problem := a.dialable(ctx, addresses[i])
		problem = cmp.Or(problem, a.remoteLoopback(c.group, addresses[i], ips))
		if problem != nil {
			return problem
		}
		internal := a.isInternal(ctx, c.at(addresses[i]))
		var first atomic.Pointer[proof]
		problem = a.onEach(ctx, addresses[i], ips, func(ctx context.Context, ip endpoint.Address) *endpoint.Problem {
			shown, problem := a.ask(ctx, destination{candidate: c, host: addresses[i].String(), ip: ip, internal: internal})
			if problem == nil {
				first.CompareAndSwap(nil, &shown)
			}
			return problem
		})
		if problem == nil {
			proofs[i] = *first.Load()
		}
		return problem
	})
	return proofs[0], problem
}

// dialable returns what to dial for a published address.
func (a *attempt) dialable(ctx context.Context, address endpoint.Address) ([]endpoint.Address, *endpoint.Problem) {
	ips, problem := a.names.ips(ctx, address)
	// A proxy may know private zones that this machine does not. A cloud's names are public, and must not be asked for early.
	leftToProxy := problem == nil || (problem.Is(endpoint.NameNotFound, endpoint.LookupFailed) && !controller.IsBalancerName(address))
	if a.Network.Proxied() && a.request.Query.Family == "" && leftToProxy {
		return []endpoint.Address{address}, nil
	}
	return ips, problem
}

// remoteLoopback keeps a published name such as 127.0.0.1.nip.io from leading to this machine in place of the cluster's.
func (a *attempt) remoteLoopback(group endpoint.Group, name endpoint.Address, ips []endpoint.Address) *endpoint.Problem {
	i := slices.IndexFunc(ips, endpoint.Address.IsLoopback)
	if i < 0 || group.Via == endpoint.ViaOverride || a.site.APIOnThisMachine() {
		return nil
	}
	return endpoint.Problemf(endpoint.RemoteLoopback, "%s resolves to %s, and the API server is not on this machine", name, ips[i]).
		Advise("Set {external_address} to the address by which the cluster is reached. "+
			"If a tunnel brings the port to this machine, set {external_address=%q}.", name)
}

// onEach probes the IPs of a name: any one will do, unless all_addresses is set.
func (a *attempt) onEach(
	ctx context.Context, name endpoint.Address, ips []endpoint.Address, try func(context.Context, endpoint.Address) *endpoint.Problem,
) *endpoint.Problem {
	family := a.request.Query.Family
	ips = kube.Filter(ips, func(ip endpoint.Address) bool { return !ip.IsIP() || family.Allows(ip.IP()) })
	if len(ips) == 0 {
		return endpoint.Problemf(endpoint.NameNotFound, "the name %s has no %s address", name, family)
	}
	tryOne := func(ctx context.Context, i int) *endpoint.Problem { return try(ctx, ips[i]) }
	if a.request.Probe.AllAddresses && !name.IsLoopback() {
		return tryAll(ctx, len(ips), tryOne)
	}
	_, problem := a.race(0).run(ctx, min(len(ips), maxIPs), tryOne)
	return problem
}
