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

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const (
	serverTimeout = 800 * time.Millisecond
	maxServers    = 8
	maxAliases    = 8
	// zoneMemory is how long a zone's servers, or the fact that none can be asked, are remembered.
	zoneMemory = 30 * time.Second
)

type zoneServers struct {
	servers []netip.AddrPort
	expires time.Time
}

// serverAnswer is what one server says of a name.
type serverAnswer struct {
	// counts is false when the server was silent or does not speak for the name.
	counts bool
	has    bool
	alias  string
	// referral names the servers of the zone that starts at the name itself.
	referral []string
}

// askZone returns a problem while a server of the name's zone lacks the name
// or a CNAME's target. It returns nil when they all have it or cannot be asked.
func (r *Resolver) askZone(ctx context.Context, name string, family endpoint.Family) *endpoint.Problem {
	for range maxAliases {
		answers := r.askServersOf(ctx, name, family)
		lacking, alias := 0, ""
		for _, answer := range answers {
			alias = max(alias, answer.alias)
			if !answer.has {
				lacking++
			}
		}
		switch {
		case ctx.Err() != nil:
			return endpoint.Problemf(endpoint.NameNotFound, "the name %s does not resolve: its zone's servers did not answer in time", name)
		case lacking > 0 && lacking == len(answers):
			return endpoint.Problemf(endpoint.NameNotFound, "the name %s does not resolve: its zone's servers do not have it yet", name)
		case lacking > 0:
			return endpoint.Problemf(endpoint.NameNotFound,
				"the name %s does not resolve everywhere: %d of its zone's %d servers do not have it yet", name, lacking, len(answers))
		case alias == "":
			return nil
		}
		name = alias
	}
	return nil
}

// askServersOf returns the answers that count. It starts at the parent, because asking for the name's own NS or SOA would be cached too.
func (r *Resolver) askServersOf(ctx context.Context, name string, family endpoint.Family) []serverAnswer {
	_, parent, _ := strings.Cut(name, ".")
	servers := r.serversOf(ctx, parent, family)
	answers := askAll(ctx, servers, name)
	var answering []netip.AddrPort
	var referral []string
	for i, answer := range answers {
		if answer.counts || answer.referral != nil {
			answering, referral = append(answering, servers[i]), append(referral, answer.referral...)
		}
	}
	r.narrowServers(parent, answering)
	if referral != nil {
		slices.Sort(referral)
		answers = askAll(ctx, r.addressesOf(ctx, slices.Compact(referral), family), name)
	}
	return slices.DeleteFunc(answers, func(answer serverAnswer) bool { return !answer.counts })
}

func askAll(ctx context.Context, servers []netip.AddrPort, name string) []serverAnswer {
	answers := make([]serverAnswer, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() { answers[i] = askServer(ctx, server, name) })
	}
	asking.Wait()
	return answers
}

// serversOf finds the servers of the zone that holds a domain, through the system resolver.
func (r *Resolver) serversOf(ctx context.Context, domain string, family endpoint.Family) []netip.AddrPort {
	r.mu.Lock()
	known := r.zones[domain]
	r.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known.servers
	}

	var hosts []string
	for apex := domain; apex != "" && len(hosts) == 0 && ctx.Err() == nil; _, apex, _ = strings.Cut(apex, ".") {
		records, _ := r.system.LookupNS(ctx, apex+".")
		for _, record := range records {
			hosts = append(hosts, record.Host)
		}
	}
	servers := r.addressesOf(ctx, hosts, family)
	if ctx.Err() == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.zones[domain] = zoneServers{servers: servers, expires: time.Now().Add(zoneMemory)}
	}
	return servers
}

// addressesOf returns one address of each family for each server, since this machine may have only one of them.
func (r *Resolver) addressesOf(ctx context.Context, hosts []string, family endpoint.Family) []netip.AddrPort {
	network := "ip"
	if family == endpoint.IPv4 {
		network = networks[family]
	}
	found := make([][]netip.AddrPort, min(len(hosts), maxServers))
	var asking sync.WaitGroup
	for i := range found {
		asking.Go(func() {
			ips, _ := r.system.LookupNetIP(ctx, network, hosts[i])
			for _, address := range slices.CompactFunc(dialable(ips), func(a, b endpoint.Address) bool { return a.IP().Is4() == b.IP().Is4() }) {
				found[i] = append(found[i], netip.AddrPortFrom(address.IP(), r.serverPort))
			}
		})
	}
	asking.Wait()
	return slices.Concat(found...)
}

// narrowServers forgets the silent servers, so that a blocked port 53 costs one timeout and not one per attempt.
func (r *Resolver) narrowServers(domain string, answering []netip.AddrPort) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.zones[domain] = zoneServers{servers: answering, expires: r.zones[domain].expires}
}

func askServer(ctx context.Context, server netip.AddrPort, name string) serverAnswer {
	for _, recordType := range []uint16{dns.TypeA, dns.TypeAAAA} {
		response := ask(ctx, server.String(), name, recordType)
		switch {
		case response == nil:
			return serverAnswer{}
		case !response.Authoritative:
			return serverAnswer{referral: referralIn(response, name)}
		case len(response.Answer) > 0 || response.Truncated:
			for _, record := range response.Answer {
				if cname, ok := record.(*dns.CNAME); ok && strings.EqualFold(cname.Hdr.Name, dns.Fqdn(name)) {
					alias, _ := endpoint.ParseAddress(cname.Target)
					return serverAnswer{counts: true, has: true, alias: alias.String()}
				}
			}
			return serverAnswer{counts: true, has: true}
		case response.Rcode == dns.RcodeNameError:
			return serverAnswer{counts: true}
		case response.Rcode != dns.RcodeSuccess:
			return serverAnswer{}
		}
	}
	return serverAnswer{counts: true}
}

func referralIn(response *dns.Msg, name string) (hosts []string) {
	for _, record := range response.Ns {
		if ns, ok := record.(*dns.NS); ok && strings.EqualFold(ns.Hdr.Name, dns.Fqdn(name)) {
			hosts = append(hosts, ns.Ns)
		}
	}
	return hosts
}

// ask asks without recursion, so no cache is filled. It returns nil for no answer.
func ask(ctx context.Context, server, name string, recordType uint16) *dns.Msg {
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
	if controller.IsBalancerName(name) || err != nil || len(config.Servers) == 0 {
		return false
	}
	response := ask(ctx, net.JoinHostPort(config.Servers[0], config.Port), name.String(), dns.TypeA)
	return response != nil && slices.ContainsFunc(response.Answer, func(record dns.RR) bool { return record.Header().Rrtype == dns.TypeA })
}
