package resolve

import (
	"strings"
	"testing"
)

func TestKnativeService(t *testing.T) {
	ready := object("serving.knative.dev/v1", "Service", "web, generation: 2", `status: {observedGeneration: 2, url: "https://web.test",
  address: {url: "http://web.shop.svc.cluster.local"}, latestReadyRevisionName: web-1, conditions: [{type: Ready, status: "True"}]}`)
	with := func(old, replacement string) string { return strings.Replace(ready, old, replacement, 1) }
	gateway := func(id string, published ...string) string {
		return service(id, "type: LoadBalancer, ports: [{name: http2, port: 80}, {name: https, port: 443}]", published...)
	}
	kourier, istio := gateway("kourier-system/kourier", ip), gateway("istio-system/istio-ingressgateway", "{ip: 203.0.113.8}")
	const viaKourier, own = "load_balancer https://web.test at 203.0.113.7", "object_url https://web.test at web.test"
	local := with("https://web.test", "http://web.shop.svc.cluster.local")
	check(t, "KnativeService", map[string]row{
		"Kourier":         {objects: given(ready, kourier), want: viaKourier},
		"Istio":           {objects: given(ready, istio), want: "load_balancer https://web.test at 203.0.113.8"},
		"Contour":         {objects: given(ready, gateway("contour-external/envoy", ip)), want: viaKourier},
		"no gateway":      {objects: given(ready), want: own},
		"two gateways":    {objects: given(ready, kourier, istio), want: own},
		"pending gateway": {objects: given(ready, gateway("kourier-system/kourier")), want: "pending: the load balancer of the controller's Service kourier-system/kourier..."},
		"the configured layer": {
			objects: given(ready, kourier, istio, object("v1", "ConfigMap", "knative-serving/config-network", "data: {ingress-class: kourier.ingress.networking.knative.dev}")), want: viaKourier,
		},
		"not ready":                 {objects: given(with(`"True"`, `"False", reason: RevisionMissing`)), want: "pending: the KnativeService has Ready=False (RevisionMissing)"},
		"stale":                     {objects: given(with("generation: 2", "generation: 3")), want: "pending: the KnativeService is at generation 3..."},
		"default domain":            {objects: given(local, kourier), want: "pending: its URL has the cluster-local name..."},
		"from a pod":                {objects: given(local), site: pod, want: "cluster http://web.shop.svc.cluster.local at web.shop.svc.cluster.local"},
		"a pod gets the public one": {objects: given(ready, kourier), site: pod, want: viaKourier},
		"scaled to zero":            {objects: given(ready, service("web-1-private", httpPort)), query: query{MinBackends: 2}, want: own},
		"too few pods":              {objects: given(ready, service("web-1-private", httpPort), slice("web-1-private", "http")), query: query{MinBackends: 2}, want: "pending: only 1 of the 2..."},
		"a hostile URL":             {objects: given(with("https://web.test", "http://169.254.169.254")), want: "pending: the KnativeService has no URL yet"},
	})
}
