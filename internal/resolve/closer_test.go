package resolve

import (
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func TestAProbeThatGoesToACloserRule(t *testing.T) {
	site := ruled("web, "+present, "shop.test/=web")
	api := ruled("api, "+later, "shop.test/api=api")
	exact := func(rule string) string { return strings.Replace(ruled("api, "+later, rule), "Prefix", "Exact", 1) }
	health := query{ProbePath: "/api/health"}
	const priority = `annotations: {traefik.ingress.kubernetes.io/router.priority: "900"}`
	const closer = "the rule shop.test/api of Ingress shop/api, which leads to Service shop/api"
	checkCloser(t, "Ingress", map[string]row{
		"a longer prefix":      {objects: given(site, api), query: health, want: closer},
		"on Traefik":           {objects: given(site, api, class(byTraefik.controller)), query: health, want: closer},
		"the root exactly":     {objects: given(site, exact("shop.test/=api")), want: "the rule shop.test/ of Ingress shop/api"},
		"below our own prefix": {objects: given(ruled("web", "shop.test/api=web"), exact("shop.test/api/health=api")), query: query{ProbePath: "/health"}, want: "Ingress shop/api"},
		"without probe.path":   {objects: given(site, api)},
		"beside that prefix":   {objects: given(site, api), query: query{ProbePath: "/apidocs"}},
		"past the exact root":  {objects: given(site, exact("shop.test/=api")), query: health},
		"a slash apart":        {objects: given(site, exact("shop.test/api/=api")), query: query{ProbePath: "/api"}},
		"a wider rule":         {objects: given(ruled("web", "shop.test/api=web"), ruled("site", "shop.test/=site")), query: health},
		"the same backend":     {objects: given(site, ruled("api", "shop.test/api=web")), query: health},
		"another host":         {objects: given(site, ruled("api", "blog.test/api=api")), query: health},
		"its own other rule":   {objects: given(ruled("web", "shop.test/=web", "shop.test/api=api")), query: health},
		"ours is closer still": {objects: given(ruled("web", "shop.test/=web", "shop.test/api/health=web"), api), query: health},
		"we have priority":     {objects: given(ruled("web, "+priority, "shop.test/=web"), api, class(byTraefik.controller)), query: health},
	})

	const sourceIP = `api, annotations: {alb.ingress.kubernetes.io/conditions.api: '[{"field":"source-ip"}]'}`
	alb := class("ingress.k8s.aws/alb")
	checkCloser(t, "Ingress", map[string]row{
		"first on an ALB":  {objects: given(site, api, alb), query: health, want: closer},
		"last on an ALB":   {objects: given(site, ruled("z", "shop.test/api=api"), alb), query: health},
		"for some clients": {objects: given(site, ruled(sourceIP, "shop.test/api=api"), alb), query: health},
	})

	older := func(prefix string) []string {
		return onIstio(routed("web, "+earlier, "", istioRule("uri: {prefix: "+prefix+"}", "web")),
			routed("api, "+later, "", istioRule("uri: {prefix: /api/health}", "api")))
	}
	checkCloser(t, "VirtualService", map[string]row{
		"our rule for all requests goes last": {objects: older("/"), query: health, want: "VirtualService shop/api"},
		"our older prefix comes first":        {objects: older("/api"), query: query{ProbePath: "/health"}},
	})
}

func checkCloser(t *testing.T, kind endpoint.Kind, rows map[string]row) {
	t.Helper()
	for name, r := range rows {
		r.query.Neighbours = true
		got := ""
		for _, warning := range r.resolve(kind).Warnings {
			if warning.Code == endpoint.CloserRule {
				got = warning.String()
			}
		}
		if !strings.Contains(got, r.want) || (got == "") != (r.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, r.want)
		}
	}
}
