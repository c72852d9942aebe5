package resolve

import "testing"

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
