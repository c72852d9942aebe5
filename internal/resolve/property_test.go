package resolve

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"pgregory.net/rapid"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// A fixed seed keeps runs repeatable; -rapid.seed and -rapid.checks still override it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "100")
	os.Exit(m.Run())
}

var (
	hostnames = rapid.OneOf(rapid.StringMatching(`[a-z0-9]([a-z0-9-]{0,8}[a-z0-9])?(\.[a-z0-9]{1,6}){0,3}`), rapid.SampledFrom([]string{"localhost", "a.b.svc"}))
	ips       = rapid.OneOf(
		rapid.SampledFrom([]string{"10.0.0.1", "10.96.0.10", "127.0.0.1", "0.0.0.0", "169.254.169.254", "::1", "fd00::1", "::ffff:10.0.0.2", "010.0.0.1"}),
		rapid.Custom(func(t *rapid.T) string {
			size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
			ip, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "bytes"))
			return ip.String()
		}))
	ruleHosts = rapid.OneOf(rapid.Just(""), hostnames, rapid.Map(hostnames, func(host string) string { return "*." + host }))
	paths     = rapid.Map(rapid.OneOf(rapid.StringMatching(`[ -~]{0,12}`), rapid.StringMatching(`[a/%2é?#\r\n]{0,8}`)), func(rest string) string { return "/" + rest })
	ports     = rapid.OneOf(rapid.SampledFrom([]int{80, 443, 8080}), rapid.IntRange(1, 65535))
)

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// scene is a cluster with one object of each kind. Its lists can be shuffled.
type scene struct {
	addresses, nodeIPs []string
	build              func(addresses, nodeIPs []string) []string
}

func drawScene(t *rapid.T) scene {
	port, host, path := ports.Draw(t, "port"), ruleHosts.Draw(t, "host"), paths.Draw(t, "path")
	serviceType := rapid.SampledFrom([]string{"LoadBalancer", "NodePort", "ClusterIP"}).Draw(t, "type")
	pathType := rapid.SampledFrom([]string{"Prefix", "ImplementationSpecific"}).Draw(t, "pathType")
	tls, hasStatus := rapid.SampledFrom([]string{"", "{}"}).Draw(t, "tls"), rapid.Bool().Draw(t, "hasStatus")
	return scene{
		addresses: rapid.SliceOfN(rapid.OneOf(ips, hostnames), 0, 5).Draw(t, "addresses"),
		nodeIPs:   rapid.SliceOfN(ips, 0, 10).Draw(t, "nodes"),
		build: func(addresses, nodeIPs []string) []string {
			var entries, values []string
			for _, address := range addresses {
				entries, values = append(entries, "{hostname: "+quoted(address)+"}"), append(values, "{value: "+quoted(address)+"}")
			}
			objects := given(
				class("k8s.io/ingress-nginx"),
				service("web, labels: {app.kubernetes.io/name: ingress-nginx}",
					fmt.Sprintf("type: %s, ports: [{name: http, port: %d, nodePort: 30080}, {name: websecure, port: 4443, nodePort: 30443}]", serviceType, port), entries...),
				gateway("web", fmt.Sprintf("{name: a, protocol: HTTP, port: %d, hostname: %s}", port, quoted(host)), "addresses: ["+strings.Join(values, ", ")+"]"),
				route("", "{matches: [{path: {value: "+quoted(path)+"}}]}", "{name: web}"),
				object("serving.knative.dev/v1", "Service", "web", "status: {url: "+quoted("http://"+host+path)+"}"))
			if !hasStatus {
				entries = nil
			}
			objects = append(objects, ingress("", fmt.Sprintf("ingressClassName: main, tls: [%s], rules: [{host: %s, http: {paths: [{path: %s, pathType: %s}]}}]",
				tls, quoted(host), quoted(path), pathType), entries...))
			for i, ip := range nodeIPs {
				objects = append(objects, node(fmt.Sprint("node", i), "InternalIP="+ip))
			}
			return objects
		},
	}
}

func TestAnyClusterGivesSoundResults(t *testing.T) {
	results := 0
	rapid.Check(t, func(t *rapid.T) {
		s := drawScene(t)
		r := row{
			site: rapid.SampledFrom([]endpoint.Site{{}, workstation, pod, foreignPod}).Draw(t, "site"),
			query: query{
				From:             rapid.SampledFrom([]endpoint.From{endpoint.FromAuto, endpoint.FromOutside, endpoint.FromCluster}).Draw(t, "from"),
				Family:           rapid.SampledFrom([]endpoint.Family{"", "", endpoint.IPv4, endpoint.IPv6}).Draw(t, "family"),
				NodePortFallback: rapid.Bool().Draw(t, "fallback"),
			},
			objects: s.build(s.addresses, s.nodeIPs),
		}
		shuffled := r
		shuffled.objects = s.build(rapid.Permutation(s.addresses).Draw(t, "order"), rapid.Permutation(s.nodeIPs).Draw(t, "nodeOrder"))

		for _, kind := range []endpoint.Kind{"Service", "Ingress", "Gateway", "HTTPRoute", "KnativeService"} {
			got := r.resolve(kind)
			if (got.NoAddress == nil) == (len(got.Groups) == 0) {
				t.Fatalf("%s: %d groups with the problem %v", kind, len(got.Groups), got.NoAddress)
			}
			if other := shuffled.resolve(kind); !reflect.DeepEqual(got.Target, other.Target) {
				t.Fatalf("%s depends on list order:\n%s\n%s", kind, summary(got), summary(other))
			}
			for _, group := range got.Groups {
				for _, address := range group.Addresses {
					results++
					checkEndpoint(t, r, got.Endpoint(group, address))
				}
			}
		}
	})
	if results < 100 {
		t.Errorf("only %d endpoints were generated", results)
	}
}

func checkEndpoint(t *rapid.T, r row, e endpoint.Endpoint) {
	text := e.URL.String()
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != e.URL.Scheme || parsed.Hostname() != e.URL.Host || parsed.EscapedPath() != e.URL.Path ||
		parsed.RawQuery != "" || parsed.Fragment != "" || parsed.User != nil || endpoint.ParseURL(text) != e.URL ||
		(parsed.Port() != "" && parsed.Port() != strconv.Itoa(e.URL.Port)) || strings.ContainsAny(text, " \r\n\"`|<>\\") {
		t.Fatalf("%q does not parse back to %#v: %v", text, e.URL, err)
	}
	if !e.Address.Dialable() || (r.site.InPod && e.Address.IsLoopback()) || (r.query.From == endpoint.FromOutside && e.Via == endpoint.ViaCluster) {
		t.Fatalf("%s via %s is wrong for %+v from %+v", e.Address, e.Via, r.query, r.site)
	}

	records, ok := e.Records()
	if !ok {
		return
	}
	values := endpoint.ParseAddresses(records.Values...)
	if len(values) == 0 || len(values) != len(records.Values) || (records.Type == "CNAME" && len(values) != 1) ||
		slices.ContainsFunc(values, func(a endpoint.Address) bool { return a.IsLoopback() || a.Exposure() != values[0].Exposure() }) {
		t.Fatalf("%+v is no valid record set", records)
	}
	for _, data := range records.RData {
		if _, err := dns.NewRR("example.com. 60 " + records.Type + " " + data); err != nil {
			t.Fatalf("%+v: %v", records, err)
		}
	}
}
