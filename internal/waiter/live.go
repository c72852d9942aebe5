package waiter

import (
	"context"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// live uses each URL as a client would: by its own host, with the certificate verified.
func (a *attempt) live(ctx context.Context, c candidate) *endpoint.Problem {
	return tryAll(ctx, len(a.seen.Rules), func(ctx context.Context, i int) *endpoint.Problem {
		rule := a.seen.Rules[i]
		target, served := a.target(destination{candidate: c, host: c.address.String()}, rule, endpoint.StageLive)
		if !served {
			return nil
		}
		host, _ := endpoint.ParseAddress(target.URL.Host)
		ips, problem := a.ownIPs(ctx, c, host)
		if problem != nil {
			return problem
		}
		// Behind a CDN, the host's addresses are not the endpoint's.
		target.Internal = !a.request.Probe.BehindCDN && a.isInternal(ctx, c)
		return a.onEach(ctx, host, ips, func(ctx context.Context, ip endpoint.Address) *endpoint.Problem {
			atIP := target
			atIP.Address = ip
			return a.probe(ctx, atIP, a.optionsFor(rule)).Problem
		})
	})
}

// ownIPs returns the addresses of the URL's host that belong to this endpoint.
func (a *attempt) ownIPs(ctx context.Context, c candidate, host endpoint.Address) ([]endpoint.Address, *endpoint.Problem) {
	if host == c.address {
		return a.dialable(ctx, host)
	}
	behindCDN := a.request.Probe.BehindCDN
	ips, problem := a.Network.Lookup(ctx, host, a.request.Query.Family)
	if problem.Is(endpoint.NameNotFound, endpoint.LookupFailed) && a.Network.Proxied() {
		if behindCDN {
			return []endpoint.Address{host}, nil
		}
		return nil, (&endpoint.Problem{Code: endpoint.LookupFailed, Text: problem.Text}).
			Advise("If only the proxy can resolve it, set {probe.behind_cdn=true}; where it leads is then not checked.")
	}
	if problem != nil || behindCDN {
		return ips, problem
	}

	ours := slices.Clone(a.seen.Dropped)
	for _, address := range c.group.Addresses {
		behind, _ := a.names.ips(ctx, address)
		ours = append(ours, behind...)
	}
	shared := slices.DeleteFunc(slices.Clone(ips), func(ip endpoint.Address) bool { return !slices.Contains(ours, ip) })
	// Of nodes, pods and a hostname's IPs only some are known.
	// Elsewhere another address among them is a stale record that clients would hit.
	onlySomeKnown := !c.group.Addresses[len(c.group.Addresses)-1].IsIP() || c.group.Via.IsSample()
	if len(shared) == len(ips) || (len(shared) > 0 && onlySomeKnown) {
		return shared, nil
	}
	// A large balancer answers each lookup with other addresses; then the alias has to tell.
	if !c.address.IsIP() && !c.address.IsLoopback() && a.Network.CanonicalName(ctx, host) == a.Network.CanonicalName(ctx, c.address) {
		return ips, nil
	}
	return nil, endpoint.Problemf(endpoint.NameElsewhere, "the name %s resolves to %s, but this endpoint is at %s",
		host, message.List(ips), message.List(c.group.Addresses))
}
