package resolve

import (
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
