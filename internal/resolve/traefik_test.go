package resolve

import (
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const traefikAPI = "traefik.io/v1alpha1"

var traefikChart = service("edge/traefik, labels: {app.kubernetes.io/name: traefik}", `type: LoadBalancer, ports: [
  {name: web, port: 80}, {name: websecure, port: 443}, {name: webinternal, port: 8080}, {name: websecure-inter, port: 8443},
  {name: for-our-offices, port: 8081}, {name: for-our-vendor, port: 8082}]`, ip)

// ingressRoute has one rule, for shop.test.
func ingressRoute(spec, rule string) string {
	return object(traefikAPI, "IngressRoute", "web", "spec: {routes: [{match: \"Host(`shop.test`)\", "+rule+"}], "+spec+"}")
}

func TestEntryPointsAsTheChartNamesThem(t *testing.T) {
	on := func(spec, url string) row {
		return row{objects: given(ingressRoute(spec, ""), traefikChart), want: "load_balancer " + url + " at 203.0.113.7"}
	}
	check(t, "IngressRoute", map[string]row{
		"lower case":      on("entryPoints: [webInternal]", "http://shop.test:8080"),
		"shortened":       on("entryPoints: [websecure-internal], tls: {}", "https://shop.test:8443"),
		"just fits":       on("entryPoints: [for-our-offices]", "http://shop.test:8081"),
		"cut at a hyphen": on("entryPoints: [for-our-vendor-apps]", "http://shop.test:8082"),
		"a usual one":     on("entryPoints: [webSecure]", "https://shop.test"),
	})
}

func TestAnIngressOnAnEntryPointOfItsOwn(t *testing.T) {
	withPorts := byTraefik.writing("{ip: 203.0.113.7, ports: [{port: 443}, {port: 8081}]}")
	for _, c := range []struct {
		by                installed
		annotations, want string
	}{
		{byTraefik, "@router.entrypoints: webInternal", "http://shop.test:8080"},
		{byTraefik, `@router.entrypoints: websecure-internal, @router.tls: "true"`, "https://shop.test:8443"},
		{byTraefik, `@router.entrypoints: "for-our-offices, webInternal"`, "http://shop.test:8081"},
		{byTraefik, `@router.entrypoints: "webInternal, web"`, "http://shop.test"},
		{byTraefik, "@router.entrypoints: not-in-the-service", "http://shop.test"},
		{withPorts, "@router.entrypoints: for-our-offices", "http://shop.test:8081"},
	} {
		objects := append(c.by.serving(c.annotations, shopRule), traefikChart)
		if got := urlOf(row{objects: objects}); got != c.want {
			t.Errorf("%s: got %s, want %s", c.annotations, got, c.want)
		}
	}
}

func TestSeveralEntryPointsOfAnIngress(t *testing.T) {
	for _, c := range []struct{ entryPoints, tls, want string }{
		{"webInternal,websecure-internal", shopTLS, "https://shop.test:8443"},
		{"websecure-internal,webInternal", "", "http://shop.test:8080"},
		{"not-in-the-service,webInternal", "", "http://shop.test:8080"},
		{"webInternal,https", shopTLS, "https://shop.test"},
	} {
		objects := append(byTraefik.serving(`@router.entrypoints: "`+c.entryPoints+`"`, c.tls+shopRule), traefikChart)
		if got := urlOf(row{objects: objects}); got != c.want {
			t.Errorf("%s: got %s, want %s", c.entryPoints, got, c.want)
		}
	}
}

func TestABalancerEndsTLSOnlyForItsOwnEntryPoint(t *testing.T) {
	const aws = "service.beta.kubernetes.io/aws-load-balancer-"
	for _, c := range []struct{ entryPoint, sslPorts, want string }{
		{"web", "443", "https://shop.test"},
		{"webInternal", "443", "http://shop.test:8080"},
		{"webInternal", "443,8080", "https://shop.test:8080"},
	} {
		annotations := "annotations: {" + aws + "ssl-cert: arn, " + aws + `ssl-ports: "` + c.sslPorts + `"}, labels:`
		traefik := strings.Replace(traefikChart, "labels:", annotations, 1)
		objects := append(byTraefik.serving("@router.entrypoints: "+c.entryPoint, shopRule), traefik)
		if got := urlOf(row{objects: objects}); got != c.want {
			t.Errorf("%s with TLS on %s: got %s, want %s", c.entryPoint, c.sslPorts, got, c.want)
		}
	}
}

func TestAnswersDecideWhereNoEntryPointIsNamed(t *testing.T) {
	mayMove := func(r row, kind endpoint.Kind) bool {
		got := r.resolve(kind)
		return got.Route.Frontend.Unprofiled && got.HTTPS.Groups[0].URL.Scheme == "https"
	}
	for entryPoints, want := range map[string]bool{"": true, "web": false, "web,websecure": false} {
		route := row{objects: given(ingressRoute("entryPoints: ["+entryPoints+"]", ""), traefikChart)}
		if got := mayMove(route, "IngressRoute"); got != want {
			t.Errorf("an IngressRoute on %q may move to HTTPS: %t, want %t", entryPoints, got, want)
		}
		ingress := row{objects: byTraefik.serving(`@router.entrypoints: "`+entryPoints+`"`, shopRule)}
		if got := mayMove(ingress, "Ingress"); got != want {
			t.Errorf("an Ingress on %q may move to HTTPS: %t, want %t", entryPoints, got, want)
		}
	}
}

func TestEveryFormOfTraefikServiceIsCounted(t *testing.T) {
	const hashed = "highestRandomWeight: {services: [{name: a, port: 80}, {name: b, port: 80}]}"
	const failover = "failover: {service: {name: a, port: 80}, fallback: {name: b, port: 80}}"
	const passes = "load_balancer http://shop.test at 203.0.113.7"
	behind := func(spec string, ready []string, want string) row {
		objects := given(
			ingressRoute("", "services: [{kind: TraefikService, name: split}]"), traefikChart,
			route("shop.test", "{backendRefs: [{group: traefik.io, kind: TraefikService, name: split}]}", "{name: edge}"),
			gateway("edge", plain, published+programmed),
			object(traefikAPI, "TraefikService", "split", "spec: {"+spec+"}"), service("a", httpPort), service("b", httpPort))
		for _, name := range ready {
			objects = append(objects, slice(name, "http"))
		}
		return row{objects: objects, query: query{MinBackends: 1}, want: want}
	}
	for _, kind := range []endpoint.Kind{"IngressRoute", "HTTPRoute"} {
		check(t, kind, map[string]row{
			"every share":           behind(hashed, given("a", "b"), passes),
			"an empty share":        behind(hashed, given("a"), "pending: Service shop/b has no ready endpoint for port 80"),
			"a fallback may idle":   behind(failover, given("a"), passes),
			"only the fallback has": behind(failover, given("b"), "pending: Service shop/a has no ready endpoint for port 80"),
		})
	}
}
