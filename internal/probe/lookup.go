package probe

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// LookupMode says which names are first asked for at their zone's own servers.
type LookupMode string

// The lookup modes.
const (
	LookupAuto          LookupMode = "auto"
	LookupSystem        LookupMode = "system"
	LookupAuthoritative LookupMode = "authoritative"
)

// lookupLimit outlasts the 5 s that a system resolver gives each silent server before it asks the next.
const lookupLimit = 30 * time.Second

var networks = map[endpoint.Family]string{"": "ip", endpoint.IPv4: "ip4", endpoint.IPv6: "ip6"}

// Resolver looks names up. A caching resolver that is asked for a name too
// early goes on denying it to everyone for the zone's negative TTL, so where
// the mode says, it is asked only once the zone's own servers have the name.
type Resolver struct {
	mode   LookupMode
	system *net.Resolver
	// serverPort is 53, except in tests.
	serverPort uint16
	resolvConf string

	mu    sync.Mutex
	zones map[string]zoneServers
	// exists holds the names that need no more care.
	exists map[endpoint.Address]bool
}

func newResolver(mode LookupMode) *Resolver {
	return &Resolver{
		mode: mode, system: net.DefaultResolver, serverPort: 53, resolvConf: "/etc/resolv.conf",
		zones: map[string]zoneServers{}, exists: map[endpoint.Address]bool{},
	}
}

// Lookup returns the dialable IP addresses of a hostname, in order of preference.
// It asks only for the family, so that a resolver which drops the other's queries costs nothing.
func (r *Resolver) Lookup(ctx context.Context, name endpoint.Address, family endpoint.Family) ([]endpoint.Address, *endpoint.Problem) {
	if name.IsLoopback() {
		return endpoint.ParseAddresses("127.0.0.1", "::1"), nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	if r.needsCare(name) && !r.isDefinedLocally(ctx, name) {
		if problem := r.askZone(ctx, name.String(), family); problem != nil {
			return nil, problem
		}
	}

	text := name.String()
	if controller.IsBalancerName(name) {
		text += "." // no search domains
	}
	ips, err := r.system.LookupNetIP(ctx, networks[family], text)
	r.mu.Lock()
	r.exists[name] = err == nil
	r.mu.Unlock()
	if err != nil {
		return nil, lookupFailure(name, family, err)
	}
	addresses := dialable(ips)
	if len(addresses) == 0 {
		return nil, endpoint.Problemf(endpoint.NoUsableAddress, "%s resolves only to %s, which is never dialled", name, ips[0].Unmap()).
			Advise("Correct the name's DNS record.")
	}
	return addresses, nil
}

// CanonicalName returns where a name that resolves leads to by CNAME records.
func (r *Resolver) CanonicalName(ctx context.Context, name endpoint.Address) endpoint.Address {
	text, _ := r.system.LookupCNAME(ctx, name.String())
	if canonical, ok := endpoint.ParseAddress(text); ok {
		return canonical
	}
	return name
}

func (r *Resolver) needsCare(name endpoint.Address) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.exists[name] && (r.mode == LookupAuthoritative || (r.mode == LookupAuto && controller.IsBalancerName(name)))
}

func dialable(ips []netip.Addr) []endpoint.Address {
	var addresses []endpoint.Address
	for _, ip := range ips {
		if address := endpoint.AddressOf(ip); address.Dialable() {
			addresses = append(addresses, address)
		}
	}
	slices.SortFunc(addresses, endpoint.Address.Compare)
	return slices.Compact(addresses)
}

func lookupFailure(name endpoint.Address, family endpoint.Family, err error) *endpoint.Problem {
	failed, ok := errors.AsType[*net.DNSError](err)
	notFound := !ok || failed.IsNotFound
	if notFound && family != "" {
		return endpoint.Problemf(endpoint.NameNotFound, "the name %s has no %s address", name, family)
	}
	if notFound {
		return endpoint.Problemf(endpoint.NameNotFound, "the name %s does not resolve", name)
	}
	return endpoint.Problemf(endpoint.LookupFailed, "the name %s does not resolve: this machine's resolver failed or did not answer", name).
		Advise("Check this machine's DNS settings.")
}
