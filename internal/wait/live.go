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
	if problem != nil || a.spec.Probe.BehindCDN {
		return ips, problem
	}

	var ours []endpoint.Address
	for _, address := range c.entrance.Addresses {
		behind, _ := a.names.ips(ctx, address)
		ours = append(ours, behind...)
	}
	if shared := slices.DeleteFunc(slices.Clone(ips), func(ip endpoint.Address) bool { return !slices.Contains(ours, ip) }); len(shared) > 0 {
		return shared, nil
	}
	// A large balancer answers each lookup with other addresses; then the alias has to tell.
	if !c.address.IsIP() && !c.address.IsLoopback() && a.Network.CanonicalName(ctx, host) == a.Network.CanonicalName(ctx, c.address) {
		return ips, nil
	}
	return nil, endpoint.Pending(endpoint.NameElsewhere, "the name %s resolves to %s, not to this endpoint (%s)",
		host, endpoint.Enumerate(endpoint.Strings(ips)), endpoint.Enumerate(endpoint.Strings(c.entrance.Addresses)))
}
