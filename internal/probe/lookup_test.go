package probe

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/dnsserver"
)

const elb = "web-1.us-east-1.elb.amazonaws.com"

func serveDNS(t *testing.T, address string, records ...string) *dnsserver.Server {
	server, err := dnsserver.Start(address, records...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

// internet is a system resolver that knows every name, and a zone server that does not yet.
func internet(t *testing.T, mode LookupMode) (r *Resolver, system, zone *dnsserver.Server) {
	system = serveDNS(t, "127.0.0.1:0",
		"us-east-1.elb.amazonaws.com. NS ns.test.", "example.com. NS ns.test.", "ns.test. A 127.0.0.1",
		elb+". A 203.0.113.7", "www.a.example.com. CNAME "+elb+".", "metadata.example.com. A 169.254.169.254")
	zone = serveDNS(t, "127.0.0.1:0")
	r = newResolver(mode)
	r.serverPort, r.resolvConf = netip.MustParseAddrPort(zone.Address).Port(), ""
	r.system = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", system.Address)
	}}
	return r, system, zone
}

func expectLookup(t *testing.T, r *Resolver, name, want string) {
	t.Helper()
	ips, problem := r.Lookup(t.Context(), endpoint.ParseAddresses(name)[0], "")
	got := strings.Join(endpoint.Strings(ips), ",")
	if problem != nil {
		got = problem.Text.String()
	}
	if !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestTheResolverIsAskedOnlyOnceTheZoneHasTheName(t *testing.T) {
	r, system, zone := internet(t, LookupAuto)
	expectLookup(t, r, elb, "its zone's servers do not have it yet")
	if system.Recursions(elb) != 0 {
		t.Error("the system resolver was asked early")
	}
	zone.Add(elb + ". AAAA 2001:db8::1")
	expectLookup(t, r, elb, "203.0.113.7")
}

func TestAliasesAreFollowedAtTheirZones(t *testing.T) {
	r, system, zone := internet(t, LookupAuthoritative)
	zone.Add("www.a.example.com. CNAME " + elb + ".")
	expectLookup(t, r, "www.a.example.com", elb+" does not resolve")
	if system.Recursions("www.a.example.com") != 0 {
		t.Error("the system resolver was asked early")
	}
	zone.Add(elb + ". A 203.0.113.7")
	expectLookup(t, r, "www.a.example.com", "203.0.113.7")
}

func TestEveryServerMustHaveTheName(t *testing.T) {
	r, _, zone := internet(t, LookupAuto)
	zone.Add(elb + ". A 203.0.113.7")
	lagging := serveDNS(t, "127.0.0.1:0")
	known := r.serversOf(t.Context(), "us-east-1.elb.amazonaws.com", "")
	r.narrowServers("us-east-1.elb.amazonaws.com", append(known, netip.MustParseAddrPort(lagging.Address)))
	expectLookup(t, r, elb, "1 of its zone's 2 servers do not have it yet")
}

func TestStraightToTheSystemResolver(t *testing.T) {
	r, _, _ := internet(t, LookupSystem)
	expectLookup(t, r, elb, "203.0.113.7")

	r, _, zone := internet(t, LookupAuto)
	expectLookup(t, r, "www.a.example.com", "203.0.113.7")
	expectLookup(t, r, "missing.example.com", "the name missing.example.com does not resolve")
	expectLookup(t, r, "metadata.example.com", "resolves only to 169.254.169.254, which is never dialled")
	zone.Stop()
	expectLookup(t, r, elb, "203.0.113.7")
}

// serveFunc answers DNS queries with a function, which may stay silent.
func serveFunc(t *testing.T, handle dns.HandlerFunc) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	go func() { _ = (&dns.Server{PacketConn: conn, Handler: handle}).ActivateAndServe() }()
	return conn.LocalAddr().String()
}

func TestAnApexIsAskedForAtItsOwnZone(t *testing.T) {
	r, system, zone := internet(t, LookupAuthoritative)
	system.Add("example.com. A 203.0.113.7")
	parent := serveFunc(t, func(w dns.ResponseWriter, query *dns.Msg) {
		referral := new(dns.Msg).SetReply(query)
		delegation, _ := dns.NewRR("example.com. NS ns.test.")
		referral.Ns = []dns.RR{delegation}
		_ = w.WriteMsg(referral)
	})
	r.zones["com"] = zoneServers{[]netip.AddrPort{netip.MustParseAddrPort(parent)}, time.Now().Add(time.Hour)}
	expectLookup(t, r, "example.com", "its zone's servers do not have it yet")
	if system.Recursions("example.com") != 0 {
		t.Error("the system resolver was asked early")
	}
	zone.Add("example.com. A 203.0.113.7")
	expectLookup(t, r, "example.com", "203.0.113.7")
}

func TestOnlyTheFamilyIsAskedFor(t *testing.T) {
	server := serveFunc(t, func(w dns.ResponseWriter, query *dns.Msg) {
		if query.Question[0].Qtype != dns.TypeA {
			t.Errorf("it asked %v", query.Question)
			return
		}
		reply := new(dns.Msg).SetReply(query)
		record, _ := dns.NewRR(query.Question[0].Name + " A 203.0.113.7")
		reply.Answer = []dns.RR{record}
		_ = w.WriteMsg(reply)
	})
	r := newResolver(LookupSystem)
	r.system = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", server)
	}}
	if ips, problem := r.Lookup(t.Context(), endpoint.ParseAddresses("lb.example.com")[0], endpoint.IPv4); len(ips) != 1 {
		t.Errorf("got %v, %v", ips, problem)
	}
}
