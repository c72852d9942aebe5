package wait

import (
	"context"
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
)

const (
	// orderGrace keeps the result stable when a better address is only a little slower.
	orderGrace = 300 * time.Millisecond
	// maxIPs bounds how many addresses of one hostname are dialled.
	maxIPs = 8
)

// reach returns the first candidate that answers.
func (a *attempt) reach(ctx context.Context, candidates []candidate) (candidate, *endpoint.Problem) {
	own := len(candidates)
	if a.spec.Probe.AllAddresses {
		// One lane per entrance, which passes when all its addresses do.
		candidates = slices.CompactFunc(slices.Clone(candidates), func(x, y candidate) bool {
			return x.entrance.Via == y.entrance.Via && x.entrance.URL == y.entrance.URL
		})
		own = len(candidates)
	} else if a.spec.Until < endpoint.StageLive {
		for _, witness := range a.seen.Witnesses {
			candidates = slices.Concat(candidates, candidatesOf(witness, nil))
		}
	}

	excused := make([]excuse, len(candidates))
	lane, problem := a.race(orderGrace).run(ctx, len(candidates), func(ctx context.Context, lane int) *endpoint.Problem {
		c := candidates[lane]
		addresses := []endpoint.Address{c.address}
		if a.spec.Probe.AllAddresses {
			addresses = c.entrance.Addresses
		}
		return everyLane(ctx, len(addresses), func(ctx context.Context, i int) *endpoint.Problem {
			return a.reachAddress(ctx, c.entrance, addresses[i], &excused[lane])
		})
	})
	if problem != nil {
		return candidate{}, problem
	}
	switch seen := excused[lane].Load(); {
	case seen == nil:
	case seen.Code == endpoint.Indistinct:
		a.warn("%s. The answer may come from a default backend or a blanket redirect instead of this route. Set probe.body_regex to tell them apart.", seen.Text)
	case a.spec.Until < endpoint.StageLive:
		a.warnOfCertificate(candidates[lane], seen)
	}
	if url := candidates[lane].url(); a.spec.Probe.InsistsOnVerifying() && endpoint.DefaultPort(url.Scheme) == 80 && a.spec.Probe.Protocol != probe.TLS {
		a.warn("probe.verify_tls had nothing to verify, since the URL is %s.", url)
	}
	if lane >= own {
		a.warn("This machine cannot reach %s, so the endpoint was verified at %s instead.", candidates[0].url().Host, candidates[lane].url())
		return candidates[0], nil
	}
	return candidates[lane], nil
}

func (a *attempt) race(grace time.Duration) race {
	// Where attempts are counted, each address gets one try per attempt.
	if a.spec.Timeout == 0 || a.spec.Retry.MaxAttempts > 0 {
		return race{grace: grace}
	}
	return race{grace: grace, again: max(a.spec.Retry.Interval, a.spec.Retry.MaxInterval/2)}
}

// dialable returns what to dial for a published address.
func (a *attempt) dialable(ctx context.Context, address endpoint.Address) ([]endpoint.Address, *endpoint.Problem) {
	ips, problem := a.names.ips(ctx, address)
	// A proxy may know private zones that this machine does not. A cloud's names are public, and must not be asked for early.
	leftToProxy := problem == nil || (problem.Code == endpoint.NameNotFound && !address.IsCloudBalancerName())
	if a.Network.Proxied() && a.spec.Query.Family == "" && leftToProxy {
		return []endpoint.Address{address}, nil
	}
	return ips, problem
}

func (a *attempt) reachAddress(ctx context.Context, entrance endpoint.Entrance, address endpoint.Address, excused *excuse) *endpoint.Problem {
	ips, problem := a.dialable(ctx, address)
	if problem != nil {
		return problem
	}
	return a.onEach(ctx, address, ips, func(ctx context.Context, ip endpoint.Address) *endpoint.Problem {
		target := a.target(entrance, address, ip)
		// Knative's gateways have no default backend.
		target.Suspicious = target.Routed && !target.CatchAll && a.spec.Query.Kind != endpoint.KnativeService
		problem := a.probeRoute(ctx, target, entrance.PlainPort, excused)
		if problem != nil && problem.Code == endpoint.Indistinct && a.trusting {
			excused.Store(problem)
			return nil
		}
		return problem
	})
}

// onEach probes the IPs of a name: any one will do, unless all_addresses is set.
func (a *attempt) onEach(
	ctx context.Context, name endpoint.Address, ips []endpoint.Address, try func(context.Context, endpoint.Address) *endpoint.Problem,
) *endpoint.Problem {
	ips = slices.DeleteFunc(slices.Clone(ips), func(ip endpoint.Address) bool { return ip.IsIP() && !a.spec.Query.Family.Allows(ip.IP()) })
	if len(ips) == 0 {
		return endpoint.Pending(endpoint.NameNotFound, "the name %s has no %s address", name, a.spec.Query.Family)
	}
	lanes := min(len(ips), maxIPs)
	tryLane := func(ctx context.Context, lane int) *endpoint.Problem { return try(ctx, ips[lane]) }
	if a.spec.Probe.AllAddresses && !name.IsLoopback() {
		return everyLane(ctx, lanes, tryLane)
	}
	_, problem := a.race(0).run(ctx, lanes, tryLane)
	return problem
}

func (a *attempt) target(entrance endpoint.Entrance, address, dial endpoint.Address) probe.Target {
	return probe.Target{
		Address: dial, URL: entrance.URL.At(address), Host: entrance.HostHeader,
		Routed: a.seen.Routed, CatchAll: a.seen.CatchAll, H2C: a.seen.H2C,
		Lenient: !a.spec.Probe.Given && a.spec.Query.Kind == endpoint.Service,
		Verify:  a.spec.Probe.Verifies(false),
	}
}
