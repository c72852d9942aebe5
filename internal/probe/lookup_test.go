package probe

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"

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
