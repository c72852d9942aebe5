//go:build acceptance

package acceptance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/dnsserver"
)

// Not parallel: it changes the system resolver.
func TestLookupsDoNotPoisonACachingResolver(t *testing.T) {
	w := worldIn(t, shared)
	program := testcluster.SystemProgram("unbound")
	if program == "" {
		t.Skip("needs the caching resolver unbound")
	}
	const resolverIP, elbZone, blockedZone = "127.0.0.54", "us-east-1.elb.amazonaws.com", "us-east-2.elb.amazonaws.com"
	serverIP, ip := testcluster.PublicIP(), w.listening()
	var records []string
	// The resolver can reach the servers of the blocked zone, but this machine cannot.
	for name, server := range map[string]string{elbZone: serverIP, "example.com": serverIP, blockedZone: testcluster.SilentPublicIP} {
		records = append(records, name+". 60 SOA ns."+name+". admin."+name+". 1 7200 900 1209600 60", name+". NS ns."+name+".", "ns."+name+". A "+server)
	}
	authority, err := dnsserver.Start(serverIP+":53", records...)
	if err != nil {
		t.Fatal(err)
	}
	defer authority.Stop()

	config := filepath.Join(t.TempDir(), "unbound.conf")
	w.Check(os.WriteFile(config, fmt.Appendf(nil, `server:
  interface: %s
  username: ""
  chroot: ""
  pidfile: ""
  use-syslog: no
  module-config: iterator
  local-data: "private.example.com. A %s"
forward-zone:
  name: "."
  forward-addr: %s
`, resolverIP, ip, serverIP), 0o600))
	unbound, err := testcluster.StartProcess(program, "-d", "-c", config)
	if err != nil {
		t.Fatal(err)
	}
	defer unbound.Stop()
	w.Check(unbound.Await(testcluster.Listening(resolverIP + ":53")))
	w.Check(testcluster.UseResolver(resolverIP))
	defer func() { w.Check(testcluster.UseResolver(testcluster.ResolverIP)) }()

	names := map[string]string{
		"careful": "careful-1." + elbZone, "careless": "careless-1." + elbZone, "blocked": "blocked-1." + blockedZone,
		"private": "private.example.com", "alias": "www.example.com",
	}
	for service, name := range names {
		w.backend(service, corev1.ServiceTypeLoadBalancer)
		w.Publish(service, name)
	}
	authority.Add(names["blocked"]+". A "+ip, "www.example.com. CNAME edge.example.com.", "edge.example.com. CNAME chained-1."+elbZone+".")
	var created time.Time
	w.onceWatching("services", func() {
		time.Sleep(2 * time.Second)
		authority.Add(names["careful"]+". A "+ip, names["careless"]+". A "+ip, "chained-1."+elbZone+". A "+ip)
		created = time.Now()
	})
	c := w.cli(w.provider() + w.provider(`alias = "system"`, `dns_lookup = "system"`) + w.provider(`alias = "always"`, `dns_lookup = "authoritative"`) +
		w.wait("careful", `name = "careful"; timeout = "20s"`) + w.wait("blocked", `name = "blocked"; timeout = "20s"`) +
		w.wait("private", `name = "private"; timeout = "20s"; provider = k8sreach.always`) + w.wait("alias", `name = "alias"; timeout = "20s"; provider = k8sreach.always`) +
		w.wait("careless", `name = "careless"; timeout = "4s"; on_failure = "warn"; provider = k8sreach.system`))
	c.apply()
	w.background.Wait()

	for service, name := range names {
		// The careless wait is the control: it shows that this resolver can be poisoned.
		healthy := service != "careless"
		c.has(service, values{"ready": fmt.Sprint(healthy)})
		answer, err := dns.Exchange(new(dns.Msg).SetQuestion(name+".", dns.TypeA), resolverIP+":53")
		if err != nil || (len(answer.Answer) > 0) != healthy {
			t.Errorf("another client asking for %s gets %v, %v", name, answer, err)
		}
	}
	t.Logf("the apply, with its 4 s control, ended %s after the names were created", time.Since(created).Round(100*time.Millisecond))
}

func TestProbeProxy(t *testing.T) {
	w := newWorld(t)
	w.backend("web", corev1.ServiceTypeLoadBalancer)
	name, behind, proxyIP := w.host("known-only-to-the-proxy"), w.listening(), testcluster.PrivateIP()
	w.Publish("web", name)
	var tunnels atomic.Int32
	w.Serve(proxyIP, 3128, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodConnect || request.Host != name+":80" || request.Header.Get("Proxy-Authorization") != "Basic bWU6c2VjcmV0" {
			response.WriteHeader(http.StatusForbidden)
			return
		}
		tunnels.Add(1)
		upstream, err := net.Dial("tcp", behind+":80")
		w.Check(err)
		defer upstream.Close()
		client, _, err := http.NewResponseController(response).Hijack()
		w.Check(err)
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	w.run(step{
		Config:      w.provider(`probe_proxy_url = "http://me:wrong@`+proxyIP+`:3128"`) + w.wait("web", `name = "web"; timeout = "0s"`),
		ExpectError: saying("did not connect to " + name + ":80: it answered 403"),
	}, step{
		Config: w.provider(`probe_proxy_url = "http://me:secret@`+proxyIP+`:3128"`) + w.wait("web", `name = "web"`),
		Check:  has(map[string]values{web: {"url": "http://" + name, "exposure": "unknown"}}),
	})
	if tunnels.Load() != 1 {
		t.Errorf("%d tunnels, want 1", tunnels.Load())
	}
}

// Not parallel: it changes the system resolver.
func TestTheFirstNameserverIsSilent(t *testing.T) {
	w := worldIn(t, shared)
	name := w.host("lb")
	zone.Add(name + ". A " + w.listening())
	w.backend("web", corev1.ServiceTypeLoadBalancer)
	w.Publish("web", name)
	c := w.cli(w.provider() + w.wait("web", `name = "web"; timeout = "0s"`))
	w.Check(testcluster.UseResolver(testcluster.SilentPrivateIP, testcluster.ResolverIP))
	defer func() { w.Check(testcluster.UseResolver(testcluster.ResolverIP)) }()
	c.apply()
	c.has("web", values{"url": "http://" + name})
}
