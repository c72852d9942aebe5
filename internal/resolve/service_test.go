package resolve

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const (
	httpPort  = "ports: [{name: http, port: 80, targetPort: 8080, nodePort: 30080}]"
	balancer  = "type: LoadBalancer, " + httpPort
	nodePorts = "type: NodePort, " + httpPort
	ip        = "{ip: 203.0.113.7}"
)

func TestPortAndScheme(t *testing.T) {
	const cert = "service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn"
	rows := map[string]row{}
	for i, c := range []struct {
		ports, annotations string
		query              query
		want               string
	}{
		{ports: "{port: 8889}", want: "tcp://203.0.113.7:8889"},
		{ports: "{port: 8889}", query: query{ProbeScheme: "http"}, want: "http://203.0.113.7:8889"},
		{ports: "{port: 5432}", query: query{Scheme: "postgres"}, want: "postgres://203.0.113.7:5432"},
		{ports: "{name: metrics, port: 9090}, {name: http, port: 80}, {name: https, port: 443}", want: "https://203.0.113.7"},
		{ports: "{name: metrics, port: 9090}, {name: http-web, port: 3000}", want: "http://203.0.113.7:3000"},
		{ports: "{name: quic, port: 443, protocol: UDP}, {name: a, port: 1}, {name: b, port: 2}", want: "tcp://203.0.113.7:1"},
		{ports: "{name: u, port: 53, protocol: UDP}, {name: t, port: 53}", query: query{ServicePort: "53"}, want: "tcp://203.0.113.7:53"},
		{ports: "{name: u, port: 53, protocol: UDP}, {name: t, port: 53}", query: query{ServicePort: "u"}, want: "udp://203.0.113.7:53"},
		{ports: "{name: http, port: 80}, {name: https, port: 443}", query: query{Scheme: "ws"}, want: "ws://203.0.113.7"},
		{ports: "{name: http, port: 443}", want: "http://203.0.113.7:443"},
		{ports: "{name: web, port: 443}", want: "https://203.0.113.7"},
		{ports: "{name: http, port: 9000, appProtocol: https}", want: "https://203.0.113.7:9000"},
		{ports: "{port: 9000, appProtocol: kubernetes.io/h2c}", want: "http://203.0.113.7:9000"},
		{ports: "{port: 443, appProtocol: kubernetes.io/wss}", want: "wss://203.0.113.7"},
		{ports: "{port: 8080, appProtocol: tcp}", want: "tcp://203.0.113.7:8080"},
		{ports: "{name: grpc, port: 8080}", want: "grpc://203.0.113.7:8080"},
		{ports: "{name: grpc-tls, port: 9000}", want: "grpcs://203.0.113.7:9000"},
		{ports: "{name: httpd-stats, port: 9000}", want: "tcp://203.0.113.7:9000"},
		{ports: "{name: http, port: 443}", annotations: cert, want: "https://203.0.113.7"},
		{ports: "{name: http, port: 80}, {name: app, port: 9443}", want: "https://203.0.113.7:9443",
			annotations: cert + ", service.beta.kubernetes.io/aws-load-balancer-ssl-ports: app, service.beta.kubernetes.io/aws-load-balancer-backend-protocol: http"},
		{ports: "{name: http, port: 80}", annotations: cert + `, service.beta.kubernetes.io/aws-load-balancer-ssl-ports: "443"`, want: "http://203.0.113.7"},
		{ports: "{name: mqtt, port: 8883}", annotations: cert, want: "tls://203.0.113.7:8883"},
		{ports: "{name: http, port: 443}", annotations: "service.beta.kubernetes.io/do-loadbalancer-certificate-id: x", want: "https://203.0.113.7"},
	} {
		rows[fmt.Sprint(i, " ", c.ports)] = row{
			objects: given(service("web, annotations: {"+c.annotations+"}", "type: LoadBalancer, ports: ["+c.ports+"]", ip)), query: c.query, want: "load_balancer " + c.want,
		}
	}
	rows["TLS ends at the balancer, not inside"] = row{
		objects: given(service("web, annotations: {"+cert+"}", balancer, ip)), query: query{From: endpoint.FromCluster},
		want: "cluster http://web.shop.svc.cluster.local at 10.96.0.10",
	}
	rows["no such port"] = row{objects: given(service("web", balancer)), query: query{ServicePort: "8080"}, want: `final: the Service has no port "8080"; its ports are http (80)`}
	check(t, "Service", rows)
}

func TestLoadBalancer(t *testing.T) {
	worker := node("a", "InternalIP=10.0.0.1")
	mixed := service("web", balancer, "{ip: 10.0.0.9}", `{ip: "2001:db8::1", hostname: lb.test}`, "{}", ip)
	check(t, "Service", map[string]row{
		"pending stays pending": {objects: given(service("web", balancer, "{}"), worker), want: "pending: the load balancer has no address yet"},
		"order":                 {objects: given(mixed), want: "load_balancer http://203.0.113.7 at 203.0.113.7,10.0.0.9,2001:db8::1,lb.test"},
		"family":                {objects: given(mixed), query: query{Family: endpoint.IPv6}, want: "load_balancer http://[2001:db8::1] at 2001:db8::1,lb.test"},
		"scope":                 {objects: given(mixed), query: query{Scope: endpoint.Internal}, want: "load_balancer http://10.0.0.9 at 10.0.0.9,lb.test"},
		"nothing in scope": {
			objects: given(service("web", balancer, ip)), query: query{Scope: endpoint.Internal},
			want: `pending: address_scope = "internal" leaves none of its addresses: 203.0.113.7`,
		},
		"link-local":            {objects: given(service("web", balancer, "{ip: 169.254.169.254}")), want: "pending: the load balancer publishes only 169.254.169.254..."},
		"port error":            {objects: given(service("web", balancer, "{ip: 203.0.113.7, ports: [{port: 80, error: Mixed}]}")), want: "pending: the load balancer reports Mixed for port 80"},
		"externalIPs":           {objects: given(service("web", balancer+", externalIPs: [203.0.113.8]")), want: "external_ip http://203.0.113.8"},
		"fallback":              {objects: given(service("web", balancer), worker), query: query{NodePortFallback: true}, want: "node_port http://10.0.0.1:30080"},
		"fallback is only that": {objects: given(service("web", balancer, ip), worker), query: query{NodePortFallback: true}, want: "load_balancer http://203.0.113.7"},
		"no node ports": {
			objects: given(service("web", "type: LoadBalancer, ports: [{port: 80}]"), worker), query: query{NodePortFallback: true},
			want: "pending: the load balancer has no address yet, and the Service has no node ports...",
		},
		"override":                            {objects: given(service("web", balancer)), query: query{ExternalAddress: address("nat.test"), ExternalPort: 81}, want: "override http://nat.test:81"},
		"a pod gets the public one":           {objects: given(service("web", balancer, ip)), site: pod, want: "load_balancer http://203.0.113.7"},
		"a pod may be told of a port-forward": {objects: given(service("web", balancer)), site: foreignPod, query: query{ExternalAddress: endpoint.Localhost}, want: "override http://localhost"},
		"a pod waits for it":                  {objects: given(service("web", balancer)), site: pod, want: "pending: the load balancer has no address yet"},
		"a pod gets no localhost":             {objects: given(service("web", balancer, "{hostname: localhost}")), site: pod, want: "cluster http://web.shop.svc.cluster.local at 10.96.0.10"},
		"nor does another cluster's":          {objects: given(service("web", balancer, "{ip: 127.0.0.1}")), site: foreignPod, want: "pending: its only address is on loopback..."},
	})
}

func TestNodePort(t *testing.T) {
	web, a, b := service("web", nodePorts), node("a", "InternalIP=10.0.0.1"), node("b", "InternalIP=10.0.0.2")
	local := service("web", nodePorts+", externalTrafficPolicy: Local")
	cordoned := strings.Replace(a, "status:", "spec: {unschedulable: true}, status:", 1)
	excluded := func(value string) string {
		return node(`a, labels: {node.kubernetes.io/exclude-from-external-load-balancers: "`+value+`"}`, "InternalIP=10.0.0.1")
	}
	public := node("c", "InternalIP=10.0.0.3", "ExternalIP=203.0.113.3", "Hostname=c")
	many := given(web)
	for i := range 20 {
		many = append(many, node(fmt.Sprint("n", i), fmt.Sprint("InternalIP=10.0.1.", i+1)))
	}
	const onB = "node_port http://10.0.0.2:30080"
	check(t, "Service", map[string]row{
		"not ready":          {objects: given(web, strings.Replace(a, "True", "Unknown", 1), b), want: onB},
		"none ready":         {objects: given(web, strings.Replace(a, "True", "False", 1)), want: "pending: no node is Ready (the cluster has 1)"},
		"cordoned":           {objects: given(web, cordoned, b), want: onB},
		"cordoned but alone": {objects: given(web, cordoned), want: "node_port http://10.0.0.1:30080"},
		"excluded":           {objects: given(web, excluded(""), b), want: onB},
		"not excluded":       {objects: given(web, excluded("false"), b), want: "node_port http://10.0.0.1:30080 at 10.0.0.1,10.0.0.2"},
		"single stack":       {objects: given(service("web", nodePorts+", ipFamilies: [IPv6]"), node("a", "InternalIP=10.0.0.1", "InternalIP=fd00::1")), want: "node_port http://[fd00::1]:30080"},
		"external first":     {objects: given(web, a, public), want: "node_port http://203.0.113.3:30080"},
		"internal on demand": {objects: given(web, public), query: query{Scope: endpoint.Internal}, want: "node_port http://10.0.0.3:30080"},
		"local": {
			objects: given(local, a, b, slice("web", "http", "{addresses: [10.1.0.1], nodeName: a, conditions: {ready: false}}", "{addresses: [10.1.0.2], nodeName: b}")), want: onB,
		},
		"local without a pod": {objects: given(local, a), want: "pending: no Ready node has a ready backend..."},
		"eight, with the old ones kept": {
			objects: many, keep: endpoint.ParseAddresses("10.0.1.20"),
			want: "node_port http://10.0.1.1:30080 at 10.0.1.1,10.0.1.2,10.0.1.3,10.0.1.4,10.0.1.5,10.0.1.6,10.0.1.7,10.0.1.20",
		},
	})
}

func TestInClusterServices(t *testing.T) {
	clusterIP, inside := service("web", httpPort), query{From: endpoint.FromCluster}
	alias := service("web", "type: ExternalName, externalName: db.example.com")
	check(t, "Service", map[string]row{
		"from outside":           {objects: given(clusterIP), want: "final: a Service of type ClusterIP has no address outside the cluster"},
		"from another's pod":     {objects: given(clusterIP), site: foreignPod, want: "final: a Service of type ClusterIP..."},
		"from a pod":             {objects: given(clusterIP), site: pod, want: "cluster http://web.shop.svc.cluster.local at 10.96.0.10"},
		"a pod asks for outside": {objects: given(clusterIP), site: pod, query: query{From: endpoint.FromOutside}, want: "final: a Service of type ClusterIP..."},
		"with externalIPs":       {objects: given(service("web", httpPort+", externalIPs: [203.0.113.8]")), want: "external_ip http://203.0.113.8"},
		"headless uses the pod's port": {
			objects: given(service("web", "clusterIP: None, ports: [{name: http, port: 80, targetPort: app}]"), slice("web", "http")), query: inside,
			want: "cluster http://web.shop.svc.cluster.local:8080 at 10.1.0.1",
		},
		"headless without pods": {objects: given(service("web", "clusterIP: None, "+httpPort)), query: inside, want: "pending: the headless Service shop/web has no ready endpoint"},
		"alias from outside":    {objects: given(alias), query: query{Scheme: "https", MinBackends: 1}, want: "object_url https://db.example.com"},
		"alias from inside":     {objects: given(alias), query: query{ServicePort: "5432", From: endpoint.FromCluster}, want: "cluster tcp://web.shop.svc.cluster.local:5432 at db.example.com"},
		"alias without a port":  {objects: given(alias), want: "final: the Service lists no ports"},
	})
}

func TestBackends(t *testing.T) {
	web, one, two := service("web", balancer, ip), query{MinBackends: 1}, query{MinBackends: 2}
	const ready, none = "load_balancer http://203.0.113.7", "pending: Service shop/web has no ready endpoint for port http"
	v6 := strings.NewReplacer("web-slice", "web-v6", "IPv4", "IPv6").Replace(slice("web", "http", `{addresses: ["fd00::1"]}`))
	inherited := strings.Replace(slice("web", "http"), "labels:", "ownerReferences: [{kind: Service, name: web, uid: earlier, controller: true}], labels:", 1)
	check(t, "Service", map[string]row{
		"unset means ready":    {objects: given(web, slice("web", "http")), query: one, want: ready},
		"no slice":             {objects: given(web), query: one, want: none},
		"not ready":            {objects: given(web, slice("web", "http", "{addresses: [10.1.0.1], conditions: {ready: false}}")), query: one, want: none},
		"another port":         {objects: given(web, slice("web", "metrics")), query: one, want: none},
		"an earlier Service's": {objects: given(web, inherited), query: one, want: none},
		"dual stack is one":    {objects: given(web, slice("web", "http"), v6), query: two, want: "pending: only 1 of the 2 backends..."},
		"two":                  {objects: given(web, slice("web", "http", "{addresses: [10.1.0.1]}", "{addresses: [10.1.0.2]}")), query: two, want: ready},
	})
	if got := (row{objects: given(web), query: one, hidden: "endpointslices"}).resolve("Service"); got.Unchecked == nil || got.NotReady != nil {
		t.Errorf("hidden slices give %+v", got)
	}
}

func TestServiceURLs(t *testing.T) {
	web := service("web", "type: LoadBalancer, ports: [{name: http, port: 80}, {name: db, port: 5432}]", ip)
	got := row{objects: given(web), query: query{ServicePort: "db", Scheme: "postgres"}}.resolve("Service")
	checkURLs(t, got, "db=postgres://203.0.113.7:5432", "http=http://203.0.113.7")
	checkURLs(t, row{objects: given(web), query: query{ExternalPort: 8080}}.resolve("Service"), "http=http://203.0.113.7:8080")
}

func checkURLs(t *testing.T, got Resolution, want ...string) {
	t.Helper()
	var urls []string
	for key, url := range got.Groups[0].At(got.Groups[0].Addresses[0]).URLs {
		urls = append(urls, key+"="+url.String())
	}
	if slices.Sort(urls); !slices.Equal(urls, want) {
		t.Errorf("got %v, want %v", urls, want)
	}
}
