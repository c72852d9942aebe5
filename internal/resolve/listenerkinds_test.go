package resolve

import (
	"strings"
	"testing"
)

// listenerStatus is programmed. more are further conditions.
func listenerStatus(name, kinds, more string) string {
	return "{name: " + name + ", supportedKinds: [" + kinds + `], conditions: [{type: Programmed, status: "True", observedGeneration: 2}, ` + more + "]}"
}

func TestSupportedKinds(t *testing.T) {
	edge := func(onTLS, onTCP string) string {
		return gateway("edge", "{name: sni, protocol: TLS, port: 443}, {name: db, protocol: TCP, port: 5432}",
			published+programmed+", listeners: ["+listenerStatus("sni", onTLS, "")+", "+listenerStatus("db", onTCP, "")+"]")
	}
	const tlsKind, tcpKind = "{kind: TLSRoute}", "{kind: TCPRoute}"
	const overTLS, overTCP = "load_balancer tls://203.0.113.7:443", "load_balancer tcp://203.0.113.7:5432"
	web := routeOf("TCPRoute", "", "{}")
	check(t, "TCPRoute", map[string]row{
		"only one takes it":   {objects: given(web, edge(tlsKind, tcpKind)), want: overTCP},
		"one takes nothing":   {objects: given(web, edge("", tcpKind)), want: overTCP},
		"both take it":        {objects: given(web, edge(tlsKind+", "+tcpKind, tcpKind)), want: overTLS},
		"the lists are empty": {objects: given(web, edge("", "")), want: overTLS},
		"asking for the other": {
			objects: given(web, edge(tlsKind, tcpKind)), query: query{Listener: "sni"},
			want: `final: the route is not attached to the listener "sni", only to db (TCP 5432)`,
		},
	})
	mixed := gateway("edge", secure+", "+plain, published+programmed+", listeners: ["+
		listenerStatus("secure", "{kind: HTTPRoute}", "")+", "+listenerStatus("plain", "{kind: HTTPRoute}, {kind: GRPCRoute}", "")+"]")
	check(t, "GRPCRoute", map[string]row{
		"another kind": {objects: given(routeOf("GRPCRoute", "api.test", "{}"), mixed), want: "load_balancer grpc://api.test:80 at 203.0.113.7"},
	})
}

func TestInvalidRouteKinds(t *testing.T) {
	edge := func(id, kinds, reason string) string {
		unresolved := `{type: ResolvedRefs, status: "False", observedGeneration: 2, reason: ` + reason + "}"
		return gateway(id, plain, published+programmed+", listeners: ["+listenerStatus("plain", kinds, unresolved)+"]")
	}
	const ours, invalid = "{kind: HTTPRoute}", "InvalidRouteKinds"
	const blocked = "pending: listener plain of Gateway shop/edge has ResolvedRefs=False..."
	unprogrammed := strings.Replace(edge("edge", ours, invalid), `[{type: Programmed, status: "True"`, `[{type: Programmed, status: "False"`, 1)
	web := route("shop.test", "{}", "{name: edge}")
	check(t, "HTTPRoute", map[string]row{
		"ours is supported": {objects: given(web, edge("edge", ours, invalid)), want: "load_balancer http://shop.test at 203.0.113.7"},
		"ours is not":       {objects: given(web, edge("edge", "{kind: GRPCRoute}", invalid)), want: blocked},
		"another reason":    {objects: given(web, edge("edge", ours, "RefNotPermitted")), want: blocked},
		"not programmed":    {objects: given(web, unprogrammed), want: blocked},
	})
	check(t, "Gateway", map[string]row{
		"some kind is supported": {objects: given(edge("web", ours, invalid)), want: "load_balancer http://203.0.113.7"},
		"none is":                {objects: given(edge("web", "", invalid)), want: "pending: listener plain of Gateway shop/web has ResolvedRefs=False..."},
	})
}

func TestXListenerSet(t *testing.T) {
	web := route("shop.test", "{}", "{group: gateway.networking.x-k8s.io, kind: XListenerSet, name: extra}")
	edge := gateway("edge", plain, published+programmed)
	set := func(status string) string {
		return object("gateway.networking.x-k8s.io/v1alpha1", "XListenerSet", "extra, generation: 2",
			"spec: {parentRef: {name: edge}, listeners: [{name: x, protocol: HTTPS, port: 8443}]}, status: {listeners: ["+status+"]}")
	}
	conflicted := `{name: x, port: 8443, conditions: [{type: Conflicted, status: "True", observedGeneration: 2}]}`
	check(t, "HTTPRoute", map[string]row{
		"its listener": {objects: given(web, edge, set("")), want: "load_balancer https://shop.test:8443 at 203.0.113.7"},
		"its status":   {objects: given(web, edge, set(conflicted)), want: "pending: listener x of XListenerSet shop/extra has Conflicted=True"},
		"missing":      {objects: given(web, edge), want: "pending: the route's parent XListenerSet shop/extra does not exist"},
	})
}
