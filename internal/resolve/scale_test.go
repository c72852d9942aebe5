package resolve

import (
	"cmp"
	"fmt"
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
	q := query{Kind: kind, Namespace: "shop", Name: "web", From: endpoint.FromAuto, MinBackends: 1, AllRules: true}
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
