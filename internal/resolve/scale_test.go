package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
)

// decodedOnce keeps what it has read, as the cluster's cache does, so that a benchmark does not measure the decoding.
type decodedOnce struct {
	kube.Reader
	read map[kube.Ref][]kube.Object
}

func (r decodedOnce) Read(ref kube.Ref) ([]kube.Object, *kube.Error) {
	if _, ok := r.read[ref]; !ok {
		r.read[ref], _ = r.Reader.Read(ref)
	}
	return r.read[ref], nil
}

// numbered joins n copies of a text, in which # stands for the copy's number.
func numbered(n int, text string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(text, "#", strconv.Itoa(i))
	}
	return strings.Join(items, ", ")
}

const toApp = "route: [{destination: {host: app}}]"

func largeIngress(n int) []string {
	rule := "{host: h#.test, http: {paths: [{path: /p#, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}"
	return byNginx.serving("", "tls: [{hosts: ["+numbered(n, "h#.test")+"]}], rules: ["+numbered(n, rule)+"]")
}

// largeVirtualService is on an HTTP and an HTTPS server, which both list all of its hosts.
func largeVirtualService(hosts int, rules string, more ...string) []string {
	names := "hosts: [" + numbered(hosts, "h#.test") + "]"
	return append(more,
		object("networking.istio.io/v1", "VirtualService", "web", "spec: {gateways: [edge], "+names+", http: ["+rules+"]}"),
		object("networking.istio.io/v1", "Gateway", "edge", "spec: {selector: {istio: edge}, servers: [{port: {number: 80, protocol: HTTP}, "+names+"}, "+
			"{port: {number: 443, protocol: HTTPS}, tls: {mode: SIMPLE}, "+names+"}]}"),
		service("istio/edge, labels: {istio: edge}", "type: LoadBalancer, selector: {istio: edge}, ports: [{name: http, port: 80}, {name: https, port: 443}]", ip))
}

func prefixes(n int) string { return numbered(n, "{match: [{uri: {prefix: /p#}}], "+toApp+"}") }

func largeIngressRoute(n int, match string) []string {
	rules := numbered(n, "{match: '"+match+"', services: [{name: app, port: 80}], middlewares: [{name: auth}]}")
	return given(object(traefikAPI, "IngressRoute", "web", "spec: {routes: ["+rules+"]}"), traefikChart, middleware("auth", ""))
}

func largeHTTPRoute(listeners, matches int) []string {
	rule := "{matches: [" + numbered(matches, "{path: {value: /p#}}") + "], backendRefs: [{name: app, port: 80}]}"
	return given(route(numbered(16, "h#.test"), rule, "{name: edge}"),
		gateway("edge", numbered(listeners, "{name: l#, protocol: HTTP, port: 80#}"), published+programmed))
}

func manyAddresses(n int) []string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf("{ip: 198.18.%d.%d}", i/250, i%250+1)
	}
	return entries
}

// resolver returns a function that resolves shop/web with all of its rules.
func resolver(kind endpoint.Kind, objects []string) func() Resolution {
	objects = append(objects, service("app", httpPort), slice("app", "http"))
	reader := decodedOnce{kubetest.New(objects...), map[kube.Ref][]kube.Object{}}
	q := query{Kind: kind, Namespace: "shop", Name: "web", From: endpoint.FromAuto, MinBackends: 1, AllRules: true, Neighbours: true}
	return func() Resolution { return Resolve(reader, q, workstation) }
}

func BenchmarkResolve(b *testing.B) {
	for _, c := range []struct {
		name    string
		kind    endpoint.Kind
		size    int
		objects func(n int) []string
	}{
		{"rules", "Ingress", 500, largeIngress},
		{"rules", "IngressRoute", 500, func(n int) []string { return largeIngressRoute(n, "Host(`h#.test`) && PathPrefix(`/p#`)") }},
		{"hosts-with-200-paths", "VirtualService", 10, func(n int) []string { return largeVirtualService(n, prefixes(200)) }},
		{"hosts", "VirtualService", 500, func(n int) []string { return largeVirtualService(n, prefixes(1)) }},
		{"matches", "HTTPRoute", 12, func(n int) []string { return largeHTTPRoute(2, n) }},
		{"addresses", "Service", 100, func(n int) []string {
			return given(service("web", balancer, manyAddresses(n)...), slice("web", "http"))
		}},
	} {
		for _, n := range []int{c.size, 10 * c.size} {
			b.Run(fmt.Sprintf("%s/%d-%s", c.kind, n, c.name), func(b *testing.B) {
				resolve := resolver(c.kind, c.objects(n))
				if got := resolve(); cmp.Or(got.NoAddress, got.NotReady) != nil {
					b.Fatal(summary(got))
				}
				b.ReportAllocs()
				for b.Loop() {
					resolve()
				}
			})
		}
	}
}

// oversized are objects just past each limit, or far past it.
func oversized() map[string]row {
	const combinations = "final: its hosts, rules and listeners make more than 100000 combinations, which is the limit"
	const steps = "final: its regular expressions have more than 1000000 steps in all, which is the limit"
	delegate := object("networking.istio.io/v1", "VirtualService", "inner", "spec: {http: ["+prefixes(1500)+"]}")
	repeats := strings.Repeat("x{1000}", 100)
	regexPath := "{host: h.test, http: {paths: [{path: '/#" + repeats + "', backend: {service: {name: app, port: {number: 80}}}}]}}"
	alternatives := "(" + strings.ReplaceAll(numbered(16, "Host(`h#.test`)"), ",", " ||") + ") && (" + strings.ReplaceAll(numbered(16, "Path(`/p#`)"), ",", " ||") + ")"
	calls := "{matches: [" + numbered(64, "{method: {type: RegularExpression, service: '#"+repeats+"'}}") + "]}"
	return map[string]row{
		"VirtualService hosts":     {objects: largeVirtualService(1500, prefixes(1500)), want: combinations},
		"VirtualService delegates": {objects: largeVirtualService(1, numbered(1500, "{match: [{uri: {prefix: /p#}}], delegate: {name: inner}}"), delegate), want: combinations},
		"VirtualService regex":     {objects: largeVirtualService(100, "{match: [{authority: {regex: '"+repeats+"'}}], "+toApp+"}"), want: steps},
		"HTTPRoute listeners":      {objects: largeHTTPRoute(64, 128), want: combinations},
		"GRPCRoute regex":          {objects: given(routeOf("GRPCRoute", "api.test", calls), gateway("edge", plain, published+programmed)), want: steps},
		"IngressRoute products":    {objects: largeIngressRoute(300, alternatives), want: combinations},
		"IngressRoute regex":       {objects: largeIngressRoute(100, "PathRegexp(`"+repeats+"`)"), want: steps},
		"Ingress regex":            {objects: byNginx.serving("", "rules: ["+numbered(100, regexPath)+"]"), want: steps},
		"Ingress addresses":        {objects: byNginx.writing(strings.Join(manyAddresses(1001), ", ")).serving("", appRule), want: "final: it publishes 1001 addresses, and the limit is 1000"},
		"Service addresses":        {objects: given(service("web", balancer, manyAddresses(3000)...)), want: "final: it publishes 3000 addresses, and the limit is 1000"},
	}
}

func kindOf(name string) endpoint.Kind { return endpoint.Kind(strings.Fields(name)[0]) }

func TestLimits(t *testing.T) {
	for name, r := range oversized() {
		if got := summary(resolver(kindOf(name), r.objects)()); got != r.want {
			t.Errorf("%s:\n got %.200s\nwant %s", name, got, r.want)
		}
	}
	if got := resolver("VirtualService", largeVirtualService(100, prefixes(200)))(); len(got.Rules) != 100*200 {
		t.Errorf("100 hosts with 200 paths have %d rules: %.200s", len(got.Rules), summary(got))
	}
	if got := resolver("Service", given(service("web", balancer, manyAddresses(1000)...)))(); got.NoAddress != nil {
		t.Error(got.NoAddress.Text)
	}
	check(t, "Service", map[string]row{"the advice works": {
		objects: given(service("web", balancer, manyAddresses(3000)...)), query: query{ExternalAddress: address("198.18.0.1")}, want: "override http://198.18.0.1",
	}})
}

func BenchmarkRefusal(b *testing.B) {
	rows := oversized()
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		b.Run(name, func(b *testing.B) {
			resolve := resolver(kindOf(name), rows[name].objects)
			resolve()
			b.ReportAllocs()
			for b.Loop() {
				resolve()
			}
		})
	}
}
