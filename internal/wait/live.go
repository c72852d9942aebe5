package wait

import (
	"context"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// live uses the URL as a client would: by its own host, with the certificate verified.
func (a *attempt) live(ctx context.Context, c candidate) *endpoint.Problem {
	host, _ := endpoint.ParseAddress(c.url().Host)
	ips, problem := a.ownIPs(ctx, c, host)
	if problem != nil {
		return problem
	}
	return a.onEach(ctx, host, ips, func(ctx context.Context, ip endpoint.Address) *endpoint.Problem {
		target := a.target(c.entrance, c.address, ip)
		target.Verify = a.spec.Probe.Verifies(true)
		return a.Network.Probe(ctx, target, a.spec.Probe)
	})
}

// ownIPs returns the addresses of the URL's host that belong to this endpoint.
func (a *attempt) ownIPs(ctx context.Context, c candidate, host endpoint.Address) ([]endpoint.Address, *endpoint.Problem) {
	if host == c.address {
		return a.dialable(ctx, host)
	}
	ctx, cancel := context.WithTimeout(ctx, a.spec.Probe.Timeout)
	defer cancel()
	ips, problem := a.Network.Lookup(ctx, host)
	if problem != nil && problem.Code == endpoint.NameNotFound && a.Network.Proxied() {
		if a.spec.Probe.BehindCDN {
			return []endpoint.Address{host}, nil
		}
		problem.Advise("If only the proxy can resolve it, set probe.behind_cdn = true; where it leads is then not checked.")
	}
	if problem != nil || a.spec.Probe.BehindCDN {
		return ips, problem
	}

	ours := slices.Clone(a.seen.Dropped)
	for _, address := range c.entrance.Addresses {
		behind, _ := a.names.ips(ctx, address)
		ours = append(ours, behind...)
	}
	shared := slices.DeleteFunc(slices.Clone(ips), func(ip endpoint.Address) bool { return !slices.Contains(ours, ip) })
	// Of nodes, pods and a hostname's IPs only some are known. Elsewhere a stranger among them is a stale record that clients would hit.
	onlySomeKnown := !c.entrance.Addresses[len(c.entrance.Addresses)-1].IsIP() || c.entrance.Via.IsSample()
	if len(shared) == len(ips) || (len(shared) > 0 && onlySomeKnown) {
		return shared, nil
	}
	// A large balancer answers each lookup with other addresses; then the alias has to tell.
	if !c.address.IsIP() && !c.address.IsLoopback() && a.Network.CanonicalName(ctx, host) == a.Network.CanonicalName(ctx, c.address) {
		return ips, nil
	}
	return nil, endpoint.Pending(endpoint.NameElsewhere, "the name %s resolves to %s, but this endpoint is at %s",
		host, endpoint.Enumerate(endpoint.Strings(ips)), endpoint.Enumerate(endpoint.Strings(c.entrance.Addresses)))
}
