package resolve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func ingress(annotations, spec string, status ...string) string {
	return object("networking.k8s.io/v1", "Ingress", "web, annotations: {"+annotations+"}",
		fmt.Sprintf("spec: {%s}, status: {loadBalancer: {ingress: [%s]}}", spec, strings.Join(status, ", ")))
}

func ingressRule(host, path, port string) string {
	backend := "{service: {name: app, port: {" + port + "}}}"
	return fmt.Sprintf(`{host: %q, http: {paths: [{path: %q, pathType: ImplementationSpecific, backend: %s}]}}`, host, path, backend)
}

var shopRule = "rules: [" + ingressRule("shop.test", "/", "number: 80") + "]"

func TestIngressRules(t *testing.T) {
	web := ingress("", "defaultBackend: {resource: {kind: Bucket, name: b}}, rules: ["+strings.Join([]string{
		ingressRule("*.apps.test", "/", "number: 80"), ingressRule("shop.test", "/api", "number: 80"),
		ingressRule("shop.test", "/admin/*", "name: admin"), ingressRule("blue.apps.test", "/own", "number: 80"),
	}, ", ")+"]", ip)
	app := service("app", "ports: [{name: http, port: 80}, {name: admin, port: 9000}]")
	rows := map[string]row{
		"only a wildcard": {
			objects: given(ingress("", "rules: ["+ingressRule("*.apps.test", "/", "number: 80")+"]", ip)),
			want:    "final: its host is the wildcard *.apps.test...",
		},
		"backend missing": {
			objects: given(web), query: query{MinBackends: 1}, want: "pending: the backend Service shop/app does not exist",
		},
		"port missing": {
			objects: given(web, service("app", "ports: [{port: 81}]")), query: query{MinBackends: 1},
			want: "pending: the backend Service shop/app has no port 80; its ports are 81",
		},
		"ALB action": {
			objects: given(ingress("", "rules: ["+ingressRule("", "/", "name: use-annotation")+"]", ip)), query: query{MinBackends: 1},
			want: "load_balancer http://203.0.113.7",
		},
		"no such port": {
			objects: given(web, app), query: query{ServicePort: "81"},
			want: `final: no rule matches service_port = "81"; there are: *.apps.test/ (port 80), ...`,
		},
	}
	for want, q := range map[string][]query{
		"shop.test/api":         {{}, {RuleHost: "shop.test"}, {RulePath: "/api"}, {ServicePort: "http"}},
		"shop.test/admin/":      {{RulePath: "/admin/*"}, {RulePath: "/admin/"}, {ServicePort: "admin"}, {ServicePort: "9000"}},
		"shop.test/admin/users": {{RulePath: "/admin/users"}},
		"red.apps.test":         {{RuleHost: "red.apps.test"}},
		"blue.apps.test/own":    {{RuleHost: "blue.apps.test"}},
		"a.b.apps.test":         {{RuleHost: "a.b.apps.test", MinBackends: 1}}, // the default backend: no endpoints
	} {
		for _, one := range q {
			rows[fmt.Sprintf("%+v", one)] = row{
				objects: given(web, app), query: one, want: "load_balancer http://" + want + " at 203.0.113.7",
			}
		}
	}
	check(t, "Ingress", rows)
	checkURLs(t, row{objects: given(web)}.resolve("Ingress"),
		"/=http://203.0.113.7", "blue.apps.test/own=http://blue.apps.test/own", "shop.test/admin/*=http://shop.test/admin/",
		"shop.test/api=http://shop.test/api")
}

func TestIngressListeners(t *testing.T) {
	const alb, withTLS = "kubernetes.io/ingress.class: alb, ", "tls: [{hosts: [shop.test]}], "
	rows := map[string]row{}
	for _, c := range [][4]string{
		{"", withTLS, "", "https://shop.test"},
		{"", withTLS, "http", "http://shop.test"},
		{"", withTLS, "wss", "wss://shop.test"},
		{"", "", "https", "https://shop.test"},
		{"", "tls: [{secretName: any}], ", "", "https://shop.test"},
		{"", `tls: [{hosts: ["*.test"]}], `, "", "https://shop.test"},
		{"", "tls: [{hosts: [other.test]}], ", "", "http://shop.test"},
		{alb, withTLS, "", "http://shop.test"},
		{alb + "alb.ingress.kubernetes.io/certificate-arn: arn", "", "", "https://shop.test"},
		{
			alb + `alb.ingress.kubernetes.io/listen-ports: '[{"HTTP":8080}]', alb.ingress.kubernetes.io/certificate-arn: arn`, "", "",
			"http://shop.test:8080",
		},
		{alb + `alb.ingress.kubernetes.io/listen-ports: '[{"HTTP":80},{"HTTPS":8443}]'`, "", "", "https://shop.test:8443"},
		{
			alb + `alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS":443},{"HTTPS":8443}]', ` +
				`alb.ingress.kubernetes.io/ssl-redirect: "8443"`, "", "", "https://shop.test:8443",
		},
		{"networking.gke.io/managed-certificates: shop", "", "", "https://shop.test"},
		{"ingress.gcp.kubernetes.io/pre-shared-cert: shop", "", "", "https://shop.test"},
		{`traefik.ingress.kubernetes.io/router.tls: "true"`, "", "", "https://shop.test"},
		{"traefik.ingress.kubernetes.io/router.entrypoints: websecure", "", "", "https://shop.test"},
		{"traefik.ingress.kubernetes.io/router.entrypoints: web", withTLS, "", "http://shop.test"},
	} {
		rows[fmt.Sprint(c)] = row{
			objects: given(ingress(c[0], c[1]+shopRule, ip)), query: query{Scheme: c[2]},
			want: "load_balancer " + c[3] + " at 203.0.113.7",
		}
	}
	rows["bad listen-ports"] = row{
		objects: given(ingress(alb+"alb.ingress.kubernetes.io/listen-ports: eighty", shopRule, ip)),
		want:    "final: the annotation alb.ingress...",
	}
	check(t, "Ingress", rows)

	managed := row{objects: given(ingress("networking.gke.io/managed-certificates: shop", shopRule, ip))}.resolve("Ingress")
	if managed.Rules[0].Certificate != controller.CertificateManagedByCloud || managed.Groups[0].PlainPort != 80 {
		t.Errorf("a managed certificate gives %+v", managed.Target)
	}
}

const webPortsOfAChart = "ports: [{name: http, port: 80, nodePort: 30100}, {name: https, port: 443, nodePort: 30101}]"

func class(controller string) string {
	return object("networking.k8s.io/v1", "IngressClass", "/main, labels: {app.kubernetes.io/instance: main}",
		"spec: {controller: "+controller+"}")
}

func TestIngressFallbacks(t *testing.T) {
	cluster := func(status, annotations, spec string, published ...string) []string {
		return given(
			ingress("", "ingressClassName: main, rules: ["+ingressRule("", "/app", "number: 80")+"]", status),
			class("k8s.io/ingress-nginx"), node("a", "InternalIP=10.0.0.1"),
			service("nginx/controller, labels: {app.kubernetes.io/name: ingress-nginx}, annotations: {"+annotations+"}",
				spec+", "+webPortsOfAChart, published...))
	}
	const nodes, localhost = "node_port http://10.0.0.1:30100/app", "localhost http://localhost:30100/app"
	const inside = "cluster http://controller.nginx.svc.cluster.local/app at 10.96.0.10"
	const pending = "pending: the load balancer of the controller's Service nginx/controller has no address yet"
	check(t, "Ingress", map[string]row{
		"a good status is all": {
			objects: cluster(ip, "", "type: NodePort"), site: workstation, want: "load_balancer http://203.0.113.7/app",
		},
		"the whole order": {
			objects: cluster("{hostname: localhost}", "skypilot.co/external-ip: 203.0.113.9",
				"type: NodePort, externalIPs: [203.0.113.8]"), site: workstation,
			want: "load_balancer http://localhost/app; external_ip http://203.0.113.8/app; " +
				"annotation http://203.0.113.9:30100/app; " + nodes + "; " + localhost,
		},
		"no localhost for a remote cluster": {objects: cluster("", "", "type: NodePort"), want: nodes},
		"a node's address": {
			objects: cluster("{ip: 10.0.0.1}", "", "type: NodePort"), want: "load_balancer http://10.0.0.1/app; " + nodes,
		},
		"the cluster IP is dropped": {objects: cluster("{ip: 10.96.0.10}", "", "type: NodePort"), want: nodes},
		"the controller's balancer": {
			objects: cluster("", "", "type: LoadBalancer", ip), query: query{NodePortFallback: true},
			want: "load_balancer http://203.0.113.7/app",
		},
		"a pending balancer":             {objects: cluster("", "", "type: LoadBalancer"), site: workstation, want: pending},
		"a pending balancer, from a pod": {objects: cluster("", "", "type: LoadBalancer"), site: pod, want: pending},
		"fallback": {
			objects: cluster("", "", "type: LoadBalancer"), query: query{NodePortFallback: true}, want: nodes,
		},
		"from a pod, empty":     {objects: cluster("", "", "type: NodePort"), site: pod, want: inside},
		"from a pod, localhost": {objects: cluster("{hostname: localhost}", "", "type: NodePort"), site: pod, want: inside},
		"from a pod, public": {
			objects: cluster(ip, "", "type: LoadBalancer", ip), site: pod, want: "load_balancer http://203.0.113.7/app",
		},
		"for pods": {
			objects: cluster(ip, "", "type: LoadBalancer", ip), query: query{From: endpoint.FromCluster}, want: inside,
		},
		"override": {
			objects: cluster("", "", "type: NodePort"), query: query{ExternalAddress: address("nat.test")},
			want: "override http://nat.test:30100/app; override http://nat.test/app",
		},
		"override with a port": {
			objects: cluster("", "", "type: NodePort"), query: query{ExternalAddress: address("nat.test"), ExternalPort: 81},
			want: "override http://nat.test:81/app",
		},
		"TLS at the balancer": {
			objects: cluster(ip, "service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn", "type: LoadBalancer", ip),
			want:    "load_balancer https://203.0.113.7/app",
		},
		"Services are hidden": {
			objects: cluster(ip, "", "type: LoadBalancer", ip), hidden: "services", want: "load_balancer http://203.0.113.7/app",
		},
		"named but missing": {
			objects: cluster(ip, "", "type: NodePort"), query: query{Controller: endpoint.ObjectName{Namespace: "a", Name: "b"}},
			want: "pending: the Service a/b that ingress_controller names...",
		},
	})
}

func TestFindingTheController(t *testing.T) {
	chart := func(name, labels string) string {
		return service("edge/"+name+", labels: {app.kubernetes.io/name: "+labels+"}", webPortsOfAChart)
	}
	const envoy = "contour, app.kubernetes.io/component: envoy"
	for _, c := range []struct {
		controller, want string
		services         []string
	}{
		{
			"k8s.io/ingress-nginx", "c",
			given(chart("c-admission", "ingress-nginx"), chart("c-internal", "ingress-nginx"), chart("c", "ingress-nginx"),
				chart("c-metrics", "ingress-nginx")),
		},
		{
			"k8s.io/ingress-nginx", "b",
			given(chart("a", "ingress-nginx, app.kubernetes.io/instance: other"),
				chart("b", "ingress-nginx, app.kubernetes.io/instance: main")),
		},
		{"k8s.io/ingress-nginx", "", given(chart("a", "ingress-nginx, app.kubernetes.io/instance: other"))},
		{"k8s.io/ingress-nginx", "", given(chart("a", "ingress-nginx"), chart("b", "ingress-nginx"))},
		{"traefik.io/ingress-controller", "t", given(chart("t", "traefik"), chart("x", "ingress-nginx"))},
		{"haproxy.org/ingress-controller/haproxy", "h", given(chart("h", "kubernetes-ingress"))},
		{"haproxy-ingress.github.io/controller", "h", given(chart("h", "haproxy-ingress"))},
		{
			"ingress-controllers.konghq.com/kong", "k-proxy",
			given(chart("k-portal", "kong"), chart("k-proxy", "gateway"), chart("k-validation-webhook", "kong")),
		},
		{
			"projectcontour.io/edge/contour", "c-envoy",
			given(chart("c", "contour"), chart("c-envoy", envoy), chart("c-envoy-metrics", envoy)),
		},
		{"ingress.k8s.aws/alb", "", given(chart("x", "ingress-nginx"))},
	} {
		got := row{objects: append(c.services, class(c.controller), ingress("", "ingressClassName: main, "+shopRule))}.resolve("Ingress")
		name := ""
		if got.Controller.Service != nil {
			name = got.Controller.Service.Name
		}
		if name != c.want {
			t.Errorf("%s: found %q (%s), want %q", c.controller, name, got.Controller.Missing, c.want)
		}
	}
}
