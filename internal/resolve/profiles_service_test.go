package resolve

import (
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func controllerServiceOf(kind endpoint.Kind, objects ...string) string {
	if found := (row{objects: objects}).resolve(kind).Controller.Service; found != nil {
		return found.Name
	}
	return ""
}

func webService(id, labels string, status ...string) string {
	return service(id+", labels: {"+labels+"}", "type: LoadBalancer, "+webPortsOfAChart, status...)
}

func TestProfilesFindAnIngressService(t *testing.T) {
	const routing = "app.kubernetes.io/managed-by: aks-app-routing-operator, app.kubernetes.io/component: ingress-controller"
	const router, cilium = "ingresscontroller.operator.openshift.io/owning-ingresscontroller: ", `cilium.io/ingress: "true"`
	const elsewhere = "{ip: 203.0.113.8}"
	shared, others := webService("kube-system/cilium-ingress", cilium, ip), webService("blog/cilium-ingress-blog", cilium, elsewhere)
	for _, c := range []struct {
		by                installed
		annotations, want string
		services          []string
	}{
		{byF5, "", "f5", given(
			webService("a/f5", "app.kubernetes.io/name: nginx-ingress"), webService("a/other", "app.kubernetes.io/name: ingress-nginx"))},
		{installed{"istio.io/ingress-controller", "", ip}, "", "in", given(
			webService("a/in", "istio: ingressgateway"), webService("a/out", "istio: egressgateway"))},
		{byRouting, "", "nginx", given(webService("a/a-0", routing, elsewhere), webService("a/nginx", routing, ip))},
		{byOpenShift, "", "router-main", given(
			webService("a/router-default", router+"default"), webService("a/router-internal-main", router+"main"),
			webService("a/router-main", router+"main"))},
		{byCilium, "", "cilium-ingress-web", given(shared, webService("cilium-ingress-web", cilium))},
		{byCilium, "", "cilium-ingress", given(shared, others)},
		{byCilium.writing(""), "@loadbalancer-mode: shared", "cilium-ingress", given(shared, others)},
		{byCilium.writing(""), "", "", given(shared, others)},
		{
			byOther, `nginx.ingress.kubernetes.io/use-regex: "true"`, "",
			given(webService("a/nginx", "app.kubernetes.io/name: ingress-nginx")),
		},
	} {
		if got := controllerServiceOf("Ingress", append(c.services, c.by.serving(c.annotations, shopRule)...)...); got != c.want {
			t.Errorf("%s %s: found %q, want %q", c.by.controller, c.annotations, got, c.want)
		}
	}
}

func TestProfilesFindAGatewayService(t *testing.T) {
	const envoy, owning = "gateway.envoyproxy.io/gatewayclass-controller", "gateway.envoyproxy.io/owning-"
	const standard = "gateway.networking.k8s.io/gateway-name: web"
	for _, c := range []struct{ controller, service, want string }{
		{"gateway.nginx.org/nginx-gateway-controller", webService("web-nginx", standard), "web-nginx"},
		{"istio.io/gateway-controller", webService("web-istio", standard), "web-istio"},
		{"istio.io/gateway-controller", webService("istio-system/istio-ingressgateway", "istio: ingressgateway"), ""},
		{"io.cilium/gateway-controller", webService("cilium-gateway-web", "io.cilium.gateway/owning-gateway: web"), "cilium-gateway-web"},
		{"io.cilium/gateway-controller", webService("kube-system/cilium-ingress", `cilium.io/ingress: "true"`), ""},
		{envoy, webService("system/own", owning+"gateway-name: web, "+owning+"gateway-namespace: shop"), "own"},
		{envoy, webService("system/merged", owning+"gatewayclass: main"), "merged"},
		{envoy, webService("system/merged", owning+"gatewayclass: other"), ""},
	} {
		gatewayClass := object(gatewayAPI, "GatewayClass", "/main", "spec: {controllerName: "+c.controller+"}")
		if got := controllerServiceOf("Gateway", gateway("web", plain, published+programmed), gatewayClass, c.service); got != c.want {
			t.Errorf("%s: found %q, want %q", c.controller, got, c.want)
		}
	}
}
