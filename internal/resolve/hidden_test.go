package resolve

import (
	"fmt"
	"strings"
	"testing"
)

const istioAPI = "networking.istio.io/v1"

func istioRule(match, backend string) string {
	return fmt.Sprintf("{match: [{%s}], route: [{destination: {host: %s.shop.svc.cluster.local}}]}", match, backend)
}

// routed writes a VirtualService for the Gateway that onIstio adds.
func routed(id, spec string, rules ...string) string {
	return object(istioAPI, "VirtualService", id,
		"spec: {hosts: [shop.test], gateways: [shop/edge], http: ["+strings.Join(rules, ", ")+"], "+spec+"}")
}

func onIstio(objects ...string) []string {
	return append(objects,
		object(istioAPI, "Gateway", "edge",
			`spec: {selector: {istio: edge}, servers: [{port: {number: 80, name: http, protocol: HTTP}, hosts: ["*"]}]}`),
		service("istio-system/gateway, labels: {istio: edge}", "type: LoadBalancer, selector: {istio: edge}, ports: [{port: 80}]", ip))
}

func TestAnEarlierRuleOnIstio(t *testing.T) {
	const api, docs = "uri: {prefix: /api}", "uri: {prefix: /apidocs}"
	own := routed("web, "+present, "", istioRule(docs, "web"))
	beside := func(id, match string) []string {
		return onIstio(own, routed(id, "", istioRule(match, "old")))
	}
	older := func(match string) []string { return beside("old, "+earlier, match) }
	alone := func(rules ...string) []string { return onIstio(routed("web", "", rules...)) }
	const hidden = "comes before shop.test/apidocs"
	atDocs := query{RulePath: "/apidocs"}
	checkTaken(t, "VirtualService", map[string]row{
		"an older, shorter prefix": {objects: older(api), want: "the rule shop.test/api of VirtualService shop/old comes before " +
			"shop.test/apidocs and matches all of its requests, so they go to Service shop/old"},
		"a regex for the same":    {objects: older(`uri: {regex: "/api.*"}`), want: hidden},
		"first by name":           {objects: beside("a, "+present, api), want: hidden},
		"in another namespace":    {objects: beside("team/old, "+earlier, api), want: hidden},
		"last by name":            {objects: beside("z, "+present, api)},
		"a newer one":             {objects: beside("new, "+later, api)},
		"a prefix with a slash":   {objects: older("uri: {prefix: /api/}")},
		"an exact path":           {objects: older("uri: {exact: /api}")},
		"a narrower regex":        {objects: older(`uri: {regex: "/api[0-9].*"}`)},
		"all requests go last":    {objects: older("uri: {prefix: /}")},
		"with a header":           {objects: older(api + ", headers: {beta: {exact: x}}")},
		"without a header":        {objects: older(api + ", withoutHeaders: {beta: {exact: x}}")},
		"only for GET":            {objects: older(api + ", method: {exact: GET}")},
		"for another method":      {objects: older(api + ", method: {exact: POST}")},
		"to the same backend":     {objects: onIstio(own, routed("old, "+earlier, "", istioRule(api, "web")))},
		"exported in another way": {objects: onIstio(own, routed("old, "+earlier, "exportTo: [.]", istioRule(api, "old")))},

		"its own wider rule":            {objects: alone(istioRule(api, "old"), istioRule(docs, "web")), query: atDocs, want: hidden},
		"its own rule for all requests": {objects: alone(istioRule("", "old"), istioRule(docs, "web")), query: atDocs, want: hidden},
		"the narrower one first":        {objects: alone(istioRule(docs, "web"), istioRule(api, "old"), istioRule("", "old")), query: atDocs},
	})
}

func TestAnEarlierRuleOnAnALB(t *testing.T) {
	path := func(path, pathType, backend string) string {
		return fmt.Sprintf("{path: %q, pathType: %s, backend: {service: {name: %s, port: {number: 80}}}}", path, pathType, backend)
	}
	member := func(name, annotations, host string, paths ...string) string {
		return object("networking.k8s.io/v1", "Ingress", name+", annotations: {"+annotations+"}",
			fmt.Sprintf("spec: {ingressClassName: main, rules: [{host: %q, http: {paths: [%s]}}]}, "+
				"status: {loadBalancer: {ingress: [%s]}}", host, strings.Join(paths, ", "), ip))
	}
	const glob, prefix = "ImplementationSpecific", "Prefix"
	const alb = "alb.ingress.kubernetes.io/"
	onALB := func(objects ...string) []string { return append(objects, class("ingress.k8s.aws/alb")) }
	api := path("/api/v1", prefix, "web")
	everything := path("/*", glob, "front")
	own := member("web", "", "shop.test", api)
	beside := func(name, annotations, host, path string) []string {
		return onALB(own, member(name, annotations, host, path))
	}
	first := func(path string) []string { return beside("front", "", "shop.test", path) }
	const hidden = "of Ingress shop/front comes before shop.test/api/v1"
	defaultBackend := object("networking.k8s.io/v1", "Ingress", "front", "spec: {ingressClassName: main, defaultBackend: "+
		"{service: {name: front, port: {number: 80}}}}, status: {loadBalancer: {ingress: ["+ip+"]}}")
	checkTaken(t, "Ingress", map[string]row{
		"a glob, first by name":  {objects: first(everything), want: hidden},
		"the root as a prefix":   {objects: first(path("/", prefix, "front")), want: hidden},
		"a shorter prefix":       {objects: first(path("/api/", prefix, "front")), want: hidden},
		"no path":                {objects: first(path("", glob, "front")), want: hidden},
		"no host":                {objects: beside("front", "", "", everything), want: hidden},
		"a wildcard host":        {objects: beside("front", "", "*.test", everything), want: hidden},
		"first by order":         {objects: beside("z", alb+`group.order: "-1"`, "shop.test", everything), want: "Ingress shop/z"},
		"last by name":           {objects: beside("z", "", "shop.test", everything)},
		"last by order":          {objects: beside("front", alb+`group.order: "10"`, "shop.test", everything)},
		"part of a segment":      {objects: first(path("/ap", prefix, "front"))},
		"a glob without a star":  {objects: first(path("/", glob, "front"))},
		"a star in the middle":   {objects: first(path("/*/docs/*", glob, "front"))},
		"another host":           {objects: beside("front", "", "blog.test", everything)},
		"for some clients":       {objects: beside("front", alb+`conditions.front: '[{"field":"source-ip"}]'`, "shop.test", everything)},
		"on the HTTPS listener":  {objects: beside("front", alb+"certificate-arn: x", "shop.test", everything)},
		"a default backend":      {objects: onALB(own, defaultBackend)},
		"another balancer":       {objects: onALB(own, strings.Replace(member("front", "", "shop.test", everything), "113.7", "113.8", 1))},
		"the closest match wins": {objects: given(own, member("front", "", "shop.test", everything), class(byNginx.controller))},

		"its own earlier glob": {objects: onALB(member("web", "", "shop.test", everything, path("/api/*", glob, "web"))),
			query: query{RulePath: "/api/*"}, want: "comes before shop.test/api/*"},
		"prefixes are sorted": {objects: onALB(member("web", "", "shop.test", everything, path("/", prefix, "front"), api)),
			query: query{RulePath: "/api/v1"}},
	})
}
