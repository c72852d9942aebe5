package dns

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func TestANewNameIsAskedForEarlyOnlyWhereItMayBePrivate(t *testing.T) {
	soa := func(zone, primary string) string { return zone + ". 60 SOA " + primary + ". admin.test. 1 1 1 1 60" }
	public := soa("example.com", "ns.test")
	for _, c := range []struct {
		why, name, atZone, atResolver string
		mode                          Mode
		asked                         bool
	}{
		{"the same zone", "www.example.com", public, public, Auto, false},
		{"the same zone's apex", "example.com", public, public, Auto, false},
		{"a private zone of the same name", "www.example.com", public, soa("example.com", "private.test"), Auto, true},
		{"a private zone below", "www.corp.example.com", public, soa("corp.example.com", "ns.test"), Auto, true},
		{"a name for a search domain", "web.prod", soa("prod", "ns.test"), soa("prod", "ns.test"), Auto, true},
		{"the public zone by choice", "www.example.com", public, soa("example.com", "private.test"), Authoritative, false},
		{"the resolver by choice", "www.example.com", public, public, System, true},
	} {
		system := serveDNS(t, c.atResolver, "example.com. NS ns.test.", "com. NS ns.test.", "prod. NS ns.test.", "ns.test. A 192.0.2.1")
		r := resolverAt(t, c.mode, system.Address)
		route(r, "192.0.2.1", serveDNS(t, c.atZone).Address)
		route(r, "192.0.2.53", system.Address)
		r.resolvConf = filepath.Join(t.TempDir(), "resolv.conf")
		if err := os.WriteFile(r.resolvConf, []byte("nameserver 192.0.2.53"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, problem := r.LookupNew(t.Context(), endpoint.ParseAddresses(c.name)[0])
		asked := problem.Text.String() == "the name "+c.name+" does not resolve"
		if asked != c.asked {
			t.Errorf("%s: %s", c.why, problem.Text)
		}
	}
}
