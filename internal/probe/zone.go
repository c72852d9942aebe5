package probe

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const (
	serverTimeout = 800 * time.Millisecond
	maxServers    = 8
	maxAliases    = 8
	// zoneMemory is how long a zone's servers, or the fact that none can be asked, are remembered.
	zoneMemory = 30 * time.Second
)

type zone struct {
	servers []netip.AddrPort
	expires time.Time
}

// testimony is what one server says of a name.
type testimony struct {
	// counts is false when the server was silent or does not speak for the zone.
	counts bool
	has    bool
	alias  string
}

// askZone returns a problem while a server of the name's zone lacks the name
// or a CNAME's target. It returns nil when they all have it or cannot be asked.
func (r *Resolver) askZone(ctx context.Context, name string) *endpoint.Problem {
	for range maxAliases {
		// The search starts at the parent, because asking for the name's own NS or SOA would be cached too.
		_, parent, _ := strings.Cut(name, ".")
		servers := r.serversOf(ctx, parent)
		said := make([]testimony, len(servers))
		var asking sync.WaitGroup
		for i, server := range servers {
			asking.Go(func() { said[i] = askServer(ctx, server, name) })
		}
		asking.Wait()
		if ctx.Err() != nil {
			return endpoint.Pending(endpoint.NameNotFound, "the name %s does not resolve: its zone's servers did not answer in time", name)
		}

		var answering []netip.AddrPort
		lacking, alias := 0, ""
		for i, one := range said {
			if one.counts {
				answering, alias = append(answering, servers[i]), max(alias, one.alias)
				if !one.has {
					lacking++
				}
			}
		}
		r.narrowServers(parent, answering)
		switch {
		case lacking > 0 && lacking == len(answering):
			return endpoint.Pending(endpoint.NameNotFound, "the name %s does not resolve: its zone's servers do not have it yet", name)
		case lacking > 0:
			return endpoint.Pending(endpoint.NameNotFound, "the name %s does not resolve everywhere: %d of its zone's %d servers do not have it yet", name, lacking, len(answering))
		case alias == "":
			return nil
		}
		name = alias
	}
	return nil
}

// serversOf finds the servers of the zone that holds a domain, through the system resolver.
func (r *Resolver) serversOf(ctx context.Context, domain string) []netip.AddrPort {
	r.mu.Lock()
	known := r.zones[domain]
	r.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known.servers
	}

	var records []*net.NS
	for apex := domain; apex != "" && len(records) == 0 && ctx.Err() == nil; _, apex, _ = strings.Cut(apex, ".") {
		records, _ = r.system.LookupNS(ctx, apex+".")
	}
	var servers []netip.AddrPort
	for _, record := range records[:min(len(records), maxServers)] {
		ips, _ := r.system.LookupNetIP(ctx, "ip", record.Host)
		// One address of each family, since this machine may have only one of them.
		for _, address := range slices.CompactFunc(dialable(ips), func(a, b endpoint.Address) bool { return a.IP().Is4() == b.IP().Is4() }) {
			servers = append(servers, netip.AddrPortFrom(address.IP(), r.serverPort))
		}
	}
	if ctx.Err() == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.zones[domain] = zone{servers: servers, expires: time.Now().Add(zoneMemory)}
	}
	return servers
}

// narrowServers forgets the silent servers, so that a blocked port 53 costs one timeout and not one per attempt.
func (r *Resolver) narrowServers(domain string, answering []netip.AddrPort) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.zones[domain] = zone{servers: answering, expires: r.zones[domain].expires}
}

func askServer(ctx context.Context, server netip.AddrPort, name string) testimony {
	for _, recordType := range []uint16{dns.TypeA, dns.TypeAAAA} {
		response := exchange(ctx, server.String(), name, recordType)
		switch {
		case response == nil || !response.Authoritative:
			return testimony{}
		case len(response.Answer) > 0 || response.Truncated:
			for _, record := range response.Answer {
				if cname, ok := record.(*dns.CNAME); ok && strings.EqualFold(cname.Hdr.Name, dns.Fqdn(name)) {
					alias, _ := endpoint.ParseAddress(cname.Target)
					return testimony{counts: true, has: true, alias: alias.String()}
				}
			}
			return testimony{counts: true, has: true}
		case response.Rcode == dns.RcodeNameError:
			return testimony{counts: true}
		case response.Rcode != dns.RcodeSuccess:
			return testimony{}
		}
	}
	return testimony{counts: true}
}

// exchange asks without recursion, so no cache is filled. It returns nil for no answer.
func exchange(ctx context.Context, server, name string, recordType uint16) *dns.Msg {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	client := new(dns.Client)
	conn, err := client.DialContext(ctx, server)
	if err != nil {
		return nil
	}
	defer conn.Close()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	query := new(dns.Msg).SetQuestion(dns.Fqdn(name), recordType)
	query.RecursionDesired = false
	response, _, err := client.ExchangeWithConnContext(ctx, query, conn)
	if err != nil {
		return nil
	}
	return response
}

// hostsFile resolves from the hosts file alone.
var hostsFile = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}}

// isDefinedLocally finds names that the public zone will never have: in the
// hosts file, or in the resolver's own data, which it gives without recursion.
func (r *Resolver) isDefinedLocally(ctx context.Context, name endpoint.Address) bool {
	if ips, _ := hostsFile.LookupNetIP(ctx, "ip", name.String()); len(ips) > 0 {
		return true
	}
	// Some forwarders recurse regardless. For a cloud's names, which nobody overrides, that risk buys nothing.
	config, err := dns.ClientConfigFromFile(r.resolvConf)
	if name.IsCloudBalancerName() || err != nil || len(config.Servers) == 0 {
		return false
	}
	response := exchange(ctx, net.JoinHostPort(config.Servers[0], config.Port), name.String(), dns.TypeA)
	return response != nil && slices.ContainsFunc(response.Answer, func(record dns.RR) bool { return record.Header().Rrtype == dns.TypeA })
}
