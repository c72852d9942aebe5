package resolve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// routeOf is route for another kind of the Gateway API.
func routeOf(kind, hostnames, rules string) string {
	return strings.Replace(route(hostnames, rules, "{name: edge}"), "HTTPRoute", kind, 1)
}

func TestGRPCRoute(t *testing.T) {
	edge := gateway("edge", plain+", "+secure, published+programmed)
	web := routeOf("GRPCRoute", "api.test", "{backendRefs: [{name: a, port: 80}]}")
	check(t, "GRPCRoute", map[string]row{
		"TLS first":   {objects: given(web, edge), want: "load_balancer grpcs://api.test:443 at 203.0.113.7"},
		"by scheme":   {objects: given(web, edge), query: query{Scheme: "grpc"}, want: "load_balancer grpc://api.test:80 at 203.0.113.7"},
		"as https":    {objects: given(web, edge), query: query{Scheme: "https"}, want: "load_balancer https://api.test at 203.0.113.7"},
		"its backend": {objects: given(web, edge), query: query{MinBackends: 1}, want: "pending: the backend Service shop/a does not exist"},
	})
	for matches, want := range map[string]string{
		"{}": "", "{method: {service: grpc.health.v1.Health}}": "", "{method: {service: shop.Cart}}, {}": "",
		"{method: {service: shop.Cart}}":                           "/shop.Cart/NoSuchMethod",
		"{method: {service: shop.Cart, method: Add}}":              "/shop.Cart/Add",
		"{method: {method: Add}}":                                  "/NoSuchService/Add",
		`{method: {type: RegularExpression, service: 'shop\..*'}}`: "/shop.NoSuchService/NoSuchMethod",
		"{method: {type: RegularExpression, service: '.*'}}":       "",
		"{method: {type: RegularExpression, service: 'v[0-9]'}}":   "inexact",
	} {
		match := row{objects: given(routeOf("GRPCRoute", "api.test", "{matches: ["+matches+"]}"), edge)}.resolve("GRPCRoute").Rules[0].Match
		if got := match.Call + map[bool]string{true: "inexact"}[match.Inexact]; got != want {
			t.Errorf("%s is probed with %q, want %q", matches, got, want)
		}
	}
}

func TestTLSAndTCPRoute(t *testing.T) {
	const tls, tcp = `{name: sni, protocol: TLS, port: 443, hostname: "*.test"}`, "{name: db, protocol: TCP, port: 5432}"
	edge := gateway("edge", plain+", "+tcp+", "+tls, published+programmed)
	check(t, "TLSRoute", map[string]row{
		"its host":        {objects: given(routeOf("TLSRoute", "db.test", "{}"), edge), want: "load_balancer tls://db.test:443 at 203.0.113.7"},
		"a wildcard":      {objects: given(routeOf("TLSRoute", "", "{}"), edge), want: "final: its host is the wildcard *.test..."},
		"no TLS listener": {objects: given(routeOf("TLSRoute", "", "{}"), gateway("edge", secure, published)), want: "pending: no listener of Gateway shop/edge allows TLSRoutes..."},
	})
	web := routeOf("TCPRoute", "", "{}")
	check(t, "TCPRoute", map[string]row{
		"its port":   {objects: given(web, edge), want: "load_balancer tcp://203.0.113.7:5432"},
		"a database": {objects: given(web, edge), query: query{Scheme: "postgres"}, want: "load_balancer postgres://203.0.113.7:5432"},
		"behind TLS": {objects: given(web, edge), query: query{Listener: "sni"}, want: "load_balancer tls://203.0.113.7:443"},
	})
}

func TestIngressRoute(t *testing.T) {
	const ports = "ports: [{name: web, port: 80, targetPort: web}, {name: websecure, port: 443, targetPort: websecure}, {name: admin, port: 9443, targetPort: admin}]"
	chart := func(id, release, spec string, status ...string) string {
		return service(id+", labels: {app.kubernetes.io/name: traefik, app.kubernetes.io/instance: "+release+"}", spec+", "+ports, status...)
	}
	traefik := chart("edge/traefik", "a", "type: LoadBalancer", ip)
	web := func(more string, matches ...string) string {
		for i, match := range matches {
			matches[i] = fmt.Sprintf("{match: %q, services: [{name: app, port: 80}, {name: idle, port: 80, weight: 0}, {kind: TraefikService, name: split@file}]}", strings.ReplaceAll(match, "'", "`"))
		}
		return object("traefik.io/v1alpha1", "IngressRoute", "web", "spec: {routes: ["+strings.Join(matches, ", ")+"], "+more+"}")
	}
	const shop = "Host('shop.test')"
	at := func(url string) string { return "load_balancer " + url + " at 203.0.113.7" }
	tenants, versions := web("", `HostRegexp('^t[0-9]\.test$')`), web("", shop+" && PathRegexp('^/v[0-9]')")
	check(t, "IngressRoute", map[string]row{
		"plain":               {objects: given(web("", shop), traefik), want: at("http://shop.test")},
		"tls":                 {objects: given(web("tls: {}, entryPoints: [web, websecure]", shop), traefik), want: at("https://shop.test")},
		"tls on web":          {objects: given(web("tls: {}, entryPoints: [web]", shop), traefik), want: at("https://shop.test:80")},
		"websecure alone":     {objects: given(web("entryPoints: [websecure]", shop), traefik), want: at("https://shop.test")},
		"by scheme":           {objects: given(web("", shop), traefik), query: query{Scheme: "https"}, want: at("https://shop.test")},
		"another entry point": {objects: given(web("tls: {}, entryPoints: [hidden, admin]", shop), traefik), want: at("https://shop.test:9443")},
		"by listener":         {objects: given(web("entryPoints: [web, admin]", shop), traefik), query: query{Listener: "9443"}, want: at("http://shop.test:9443")},
		"not exposed":         {objects: given(web("entryPoints: [hidden]", shop), traefik), want: "pending: the controller's Service edge/traefik has no port named hidden..."},
		"no host":             {objects: given(web("", "PathPrefix('/api')"), traefik), want: "load_balancer http://203.0.113.7/api"},
		"a host regex":        {objects: given(tenants, traefik), want: "final: no URL follows from the rule HostRegexp..."},
		"filled in":           {objects: given(tenants, traefik), query: query{RuleHost: "t1.test"}, want: at("http://t1.test")},
		"filled in wrongly":   {objects: given(tenants, traefik), query: query{RuleHost: "x.test"}, want: "final: the rule HostRegexp(`^t[0-9]\\.test$`) does not match x.test/"},
		"a path regex":        {objects: given(versions, traefik), want: "final: no URL follows from the rule..."},
		"with its path":       {objects: given(versions, traefik), query: query{RulePath: "/v1"}, want: at("http://shop.test/v1")},
		"not the root":        {objects: given(web("", shop+" && !Path('/')", shop+" && Path('/b')"), traefik), want: at("http://shop.test/b")},
		"one bad rule":        {objects: given(web("", "Host(", shop), traefik), want: at("http://shop.test")},
		"only a bad rule":     {objects: given(web("", "Host(shop)"), traefik), want: "final: spec.routes[0].match is unusable..."},
		"a child":             {objects: given(web("parentRefs: [{name: root}]", shop), traefik), want: "final: it gets its requests from the IngressRoute shop/root..."},
		"Services with a share": {
			objects: given(web("", shop), traefik, service("app", httpPort), slice("app", "http")), query: query{MinBackends: 1}, want: at("http://shop.test"),
		},
		"no Traefik":  {objects: given(web("", shop)), want: "pending: the controller's Service was not found..."},
		"hidden":      {objects: given(web("", shop)), hidden: "services", want: `pending: RBAC does not allow user "ci" to list services in all namespaces`},
		"but given":   {objects: given(web("", shop)), query: query{ExternalAddress: address("203.0.113.9")}, want: "override http://shop.test at 203.0.113.9"},
		"no balancer": {objects: given(web("", shop), chart("edge/traefik", "a", "type: ClusterIP")), want: "pending: the controller's Service edge/traefik, of type ClusterIP..."},
		"one of two by its class": {
			objects: given(web("ingressClassName: inner", shop), traefik, chart("edge/inner", "b", "type: LoadBalancer", "{ip: 10.0.0.7}"),
				object("networking.k8s.io/v1", "IngressClass", "/inner, labels: {app.kubernetes.io/instance: b}", "spec: {controller: traefik.io/ingress-controller}")),
			want: "load_balancer http://shop.test at 10.0.0.7",
		},
	})
}

func TestTraefikServices(t *testing.T) {
	traefikService := func(name, spec string) string {
		return object("traefik.io/v1alpha1", "TraefikService", name, "spec: {"+spec+"}")
	}
	route := object("traefik.io/v1alpha1", "IngressRoute", "web",
		"spec: {routes: [{match: \"Host(`shop.test`)\", services: [{kind: TraefikService, name: split}]}]}")
	split := traefikService("split", `weighted: {services: [{name: blue, port: 80}, {name: idle, port: 80, weight: 0},
  {kind: TraefikService, name: copied, namespace: team}, {kind: TraefikService, name: split}, {name: blue, port: 80}]}`)
	copied := traefikService("team/copied", "mirroring: {name: green, port: http, mirrors: [{name: shadow, port: 80}]}")
	for name, r := range map[string]struct {
		objects      []string
		hidden, want string
	}{
		"nested":  {objects: given(route, split, copied), want: "[Service shop/blue Service team/green] "},
		"missing": {objects: given(route, split), want: "[Service shop/blue] the backend TraefikService team/copied does not exist"},
		"hidden":  {objects: given(route), hidden: "traefikservices", want: "[] "},
	} {
		found := row{objects: r.objects, hidden: r.hidden, query: query{ExternalAddress: address("203.0.113.9")}}.resolve("IngressRoute")
		got := fmt.Sprint(found.Route.Backends, " ")
		if found.NotReady != nil {
			got += found.NotReady.Text.String()
		}
		if got != r.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, r.want)
		}
	}
}

func TestVirtualService(t *testing.T) {
	const istio = "networking.istio.io/v1"
	const ports = "type: LoadBalancer, ports: [{name: status-port, port: 15021}, {name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}, {name: tcp, port: 31400}]"
	balancer := service("istio-system/gateway, labels: {istio: ingressgateway}", ports+", selector: {app: gateway, istio: ingressgateway}", ip)
	edge := func(id string, servers ...string) string {
		return object(istio, "Gateway", id, "spec: {selector: {istio: ingressgateway}, servers: ["+strings.Join(servers, ", ")+"]}")
	}
	server := func(protocol string, port int, hosts, tls string) string {
		return fmt.Sprintf("{port: {number: %d, name: p%[1]d, protocol: %s}, hosts: [%q], tls: {%s}}", port, protocol, hosts, tls)
	}
	web := func(gateways, rules string) string {
		return object(istio, "VirtualService", "web", "spec: {hosts: [web, web.shop.svc.cluster.local, shop.test], gateways: ["+gateways+"], "+rules+"}")
	}
	const to = "route: [{destination: {host: app}}]"
	const toApp = "http: [{" + to + "}]"
	http, https := server("HTTP", 80, "*", "httpsRedirect: true"), server("HTTPS", 8443, "*.test", "mode: SIMPLE")
	both := edge("edge", http, https)
	at := func(url string) string { return "load_balancer " + url + " at 203.0.113.7" }
	delegating := web("edge", "http: [{match: [{uri: {prefix: /api}}], delegate: {name: api, namespace: team}}]")
	check(t, "VirtualService", map[string]row{
		"HTTPS first":          {objects: given(web("mesh, edge", toApp), both, balancer), want: at("https://shop.test")},
		"by listener":          {objects: given(web("edge", toApp), both, balancer), query: query{Listener: "p80"}, want: at("http://shop.test")},
		"mesh by default":      {objects: given(web("", toApp)), want: "final: the VirtualService names no Gateway, so it is mesh-only"},
		"mesh":                 {objects: given(web("mesh", toApp)), want: "final: the VirtualService names no Gateway, so it is mesh-only"},
		"no Gateway":           {objects: given(web("infra/edge", toApp), both), want: "pending: the Istio Gateway infra/edge does not exist"},
		"the older name":       {objects: given(web("edge.infra.svc.cluster.local, gone", toApp), edge("infra/edge", https), balancer), want: at("https://shop.test")},
		"the first is missing": {objects: given(web("gone, edge", toApp), both, balancer), want: "pending: the Istio Gateway shop/gone does not exist"},
		"the second is named":  {objects: given(web("gone, edge", toApp), both, balancer), query: query{Gateway: endpoint.ObjectName{Name: "edge"}}, want: at("https://shop.test")},
		"its own namespace":    {objects: given(web("infra/edge", toApp), edge("infra/edge", server("HTTP", 80, "./*", "")), balancer), want: "pending: no server of the Istio Gateway infra/edge shares a host..."},
		"ours":                 {objects: given(web("infra/edge", toApp), edge("infra/edge", server("HTTP", 80, "shop/shop.test", "")), balancer), want: at("http://shop.test")},
		"matches for others": {
			objects: given(web("edge", `http: [{match: [{gateways: [mesh]}, {port: 81}, {authority: {exact: b.test}}, {uri: {prefix: /post}, method: {exact: POST}}, {uri: {regex: "/v1/.*"}}], `+to+"}]"), both, balancer),
			want:    at("https://shop.test/v1/"),
		},
		"passthrough": {
			objects: given(web("edge", "tls: [{match: [{sniHosts: [shop.test]}], "+to+"}]"), edge("edge", server("TLS", 443, "*", "mode: PASSTHROUGH")), balancer), want: at("tls://shop.test:443"),
		},
		"which has no HTTP": {objects: given(web("edge", toApp), edge("edge", server("HTTPS", 443, "*", "mode: PASSTHROUGH")), balancer), want: "final: none of its rules applies..."},
		"TCP":               {objects: given(web("edge", "tcp: [{"+to+"}]"), edge("edge", http, server("TCP", 31400, "*", "")), balancer), want: "load_balancer tcp://203.0.113.7:31400"},
		"a short name without a port": {
			objects: given(web("edge", toApp), both, balancer, service("app", httpPort)), query: query{MinBackends: 1}, want: "pending: Service shop/app has no ready endpoint",
		},
		"weights and other hosts": {
			objects: given(web("edge", "http: [{route: [{destination: {host: idle}}, {destination: {host: example.com}, weight: 1}, {destination: {host: app.shop.svc.cluster.local}, weight: 1}]}]"),
				both, balancer, service("app", httpPort), slice("app", "http")),
			query: query{MinBackends: 1}, want: at("https://shop.test"),
		},
		"no delegate": {objects: given(delegating, both, balancer), want: "pending: its delegate, the VirtualService team/api, does not exist"},
		"a delegate": {
			objects: given(delegating, both, balancer, object(istio, "VirtualService", "team/api", "spec: {http: [{match: [{uri: {prefix: /api/v2}}], "+to+"}]}")),
			query:   query{MinBackends: 1, RulePath: "/api/v2"}, want: "pending: the backend Service team/app does not exist",
		},
		"found by its pods": {
			objects: given(web("edge", toApp), both, service("edge/lb", ports+", selector: {app: gateway}", ip), service("edge/other", ports+", selector: {app: other}"),
				object("v1", "Pod", "edge/gateway, labels: {app: gateway, istio: ingressgateway}", "")),
			want: at("https://shop.test"),
		},
		"no pods": {objects: given(web("edge", toApp), both), want: "pending: the controller's Service was not found: no Service leads to pods with the labels istio=ingressgateway..."},
	})
}

func TestOpenShiftRoute(t *testing.T) {
	web := func(spec string, routers ...string) string {
		return object("route.openshift.io/v1", "Route", "web", "spec: {to: {kind: Service, name: app, weight: 100}, "+spec+"}, status: {ingress: ["+strings.Join(routers, ", ")+"]}")
	}
	router := func(name, host, more string) string {
		return fmt.Sprintf(`{routerName: %s, host: %s, conditions: [{type: Admitted, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}], %s}`, name, host, more)
	}
	standard := router("default", "web.apps.test", "routerCanonicalHostname: router-default.apps.test")
	shard := router("a", "web.inner.test", "routerCanonicalHostname: router-a.inner.test")
	const rejected = `{routerName: b, host: web.apps.test, conditions: [{type: Admitted, status: "False", reason: HostAlreadyClaimed}]}`
	at := func(url string) string { return "load_balancer " + url + " at router-default.apps.test" }
	check(t, "OpenShiftRoute", map[string]row{
		"the admitted host": {objects: given(web("subdomain: web, path: /api", shard, rejected, standard)), want: at("http://web.apps.test/api")},
		"another router":    {objects: given(web("", shard, standard)), query: query{RuleHost: "web.inner.test"}, want: "load_balancer http://web.inner.test at router-a.inner.test"},
		"tls":               {objects: given(web("tls: {termination: passthrough}", standard)), want: at("https://web.apps.test")},
		"HTTP allowed":      {objects: given(web("tls: {termination: edge, insecureEdgeTerminationPolicy: Allow}", standard)), query: query{Scheme: "http"}, want: at("http://web.apps.test")},
		"the host itself":   {objects: given(web("", router("default", "web.apps.test", ""))), want: "object_url http://web.apps.test at web.apps.test"},
		"a wildcard":        {objects: given(web("", strings.Replace(standard, "{", "{wildcardPolicy: Subdomain, ", 1))), query: query{RuleHost: "x.apps.test"}, want: at("http://x.apps.test")},
		"not yet":           {objects: given(web("host: web.apps.test")), want: "pending: no router has admitted the Route yet"},
		"an earlier host":   {objects: given(web("host: new.apps.test", standard)), want: "pending: no router has admitted the Route yet"},
		"rejected":          {objects: given(web("", rejected)), want: "pending: the Route under the router b has Admitted=False (HostAlreadyClaimed)"},
		"the pods' port": {
			objects: given(web("port: {targetPort: 8080}, alternateBackends: [{name: idle, weight: 0}]", standard), service("app", httpPort), slice("app", "http")),
			query:   query{MinBackends: 1}, want: at("http://web.apps.test"),
		},
		"a port's name": {
			objects: given(web("port: {targetPort: web}", standard), service("app", httpPort)), query: query{MinBackends: 1}, want: "pending: the backend Service shop/app has no port web...",
		},
		"the Service's number": {
			objects: given(web("port: {targetPort: 80}", standard), service("app", httpPort), slice("app", "http")),
			query:   query{MinBackends: 1}, want: "pending: its targetPort 80 must be a port of the pods, but Service shop/app leads to their port 8080",
		},
		"a number in quotes": {
			objects: given(web(`port: {targetPort: "80"}`, standard), service("app", httpPort), slice("app", "http")),
			query:   query{MinBackends: 1}, want: "pending: its targetPort 80 must be a port of the pods...",
		},
		"no pod yet": {
			objects: given(web("port: {targetPort: 8080}", standard), service("app", httpPort)),
			query:   query{MinBackends: 1}, want: "pending: Service shop/app has no ready endpoint",
		},
	})

	twoPorts := service("app", "ports: [{name: http, port: 80}, {name: second, port: 81}]")
	leadingTo := func(second int) string {
		return strings.Replace(slice("app", "http"), "port: 8080}", fmt.Sprintf("port: 8080}, {name: second, port: %d}", second), 1)
	}
	for name, c := range map[string]struct {
		spec      string
		second    int
		isDoubted bool
	}{
		"no port, and two in the pods": {second: 9191, isDoubted: true},
		"both lead to one":             {second: 8080},
		"chosen by name":               {spec: "port: {targetPort: http}", second: 9191},
		"chosen by number":             {spec: "port: {targetPort: 9191}", second: 9191},
	} {
		got := row{objects: given(web(c.spec, standard), twoPorts, leadingTo(c.second)), query: query{MinBackends: 1}}.resolve("OpenShiftRoute")
		if got.NotReady != nil || got.Warnings.Has(endpoint.AnotherPort) != c.isDoubted {
			t.Errorf("%s: got the problem %v and the warnings %v", name, got.NotReady, got.Warnings)
		}
	}
}
