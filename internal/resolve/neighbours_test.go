package resolve

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
)

const (
	earlier = `creationTimestamp: "2026-01-01T00:00:00Z"`
	present = `creationTimestamp: "2026-01-02T00:00:00Z"`
	later   = `creationTimestamp: "2026-01-03T00:00:00Z"`
)

// ruled writes an Ingress. Each rule is "host/path=service".
func ruled(id string, rules ...string) string {
	for i, rule := range rules {
		where, backend, _ := strings.Cut(rule, "=")
		host, path, _ := strings.Cut(where, "/")
		rules[i] = fmt.Sprintf(`{host: %q, http: {paths: [{path: "/%s", pathType: Prefix,
  backend: {service: {name: %s, port: {number: 80}}}}]}}`, host, path, backend)
	}
	return object("networking.k8s.io/v1", "Ingress", id, "spec: {ingressClassName: main, rules: ["+strings.Join(rules, ", ")+
		"]}, status: {loadBalancer: {ingress: [{ip: 203.0.113.7}]}}")
}

func firstRule(t *testing.T, kind endpoint.Kind, r row) Rule {
	t.Helper()
	r.query.Neighbours = true
	got := r.resolve(kind)
	if problem := cmp.Or(got.NoAddress, got.NotReady); problem != nil {
		t.Fatal(problem.Text)
	}
	return got.Rules[0]
}

func checkTaken(t *testing.T, kind endpoint.Kind, rows map[string]row) {
	t.Helper()
	for name, r := range rows {
		got := ""
		if taken := firstRule(t, kind, r).Taken; taken != nil {
			got = taken.Text.String()
		}
		if !strings.Contains(got, r.want) || (got == "") != (r.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, r.want)
		}
	}
}

func TestAnIngressWhoseRuleIsTaken(t *testing.T) {
	const rule = "shop.example.test/api"
	own := func(metadata string) string { return ruled("web, "+present+", "+metadata, rule+"=web") }
	old := func(metadata string) string { return ruled("old, "+earlier+", "+metadata, rule+"=old") }
	changed := func(from, to string) []string { return given(own(""), strings.Replace(old(""), from, to, 1)) }
	const (
		canary   = `annotations: {nginx.ingress.kubernetes.io/canary: "true"}`
		priority = `annotations: {traefik.ingress.kubernetes.io/router.priority: "900"}`
	)
	checkTaken(t, "Ingress", map[string]row{
		"by an older one": {objects: given(own(""), old("")),
			want: "Ingress shop/old, which is older, has the rule shop.example.test/api too, and sends it to Service shop/old"},
		"in another namespace": {objects: given(own(""), ruled("team/old, "+earlier, rule+"=web")), want: "Ingress team/old"},
		"with a slash":         {objects: changed("/api", "/api/"), want: "older"},
		"at another port":      {objects: changed("name: old, port: {number: 80}", "name: web, port: {number: 81}"), want: "older"},
		"the port by its name": {objects: changed("name: old, port: {number: 80}", "name: web, port: {name: http}")},
		"not served":           {objects: changed("{ip: 203.0.113.7}", "")},
		"of the same second":   {objects: changed(earlier, present), want: "just as old"},
		"by priority":          {objects: given(own(""), ruled("new, "+later+", "+priority, rule+"=new")), want: "higher priority"},
		"a newer one":          {objects: changed(earlier, later)},
		"the same backend":     {objects: changed("name: old, port", "name: web, port")},
		"another path":         {objects: changed("/api", "/api/v1")},
		"another host":         {objects: changed("shop.example.test", "*.example.test")},
		"an exact path":        {objects: changed("Prefix", "Exact")},
		"another class":        {objects: changed("main", "other")},
		"another balancer":     {objects: changed("203.0.113.7", "203.0.113.8")},
		"being deleted":        {objects: given(own(""), old(`deletionTimestamp: "2026-01-03T00:00:00Z"`))},
		"we are its canary":    {objects: given(own(canary), old(""))},
		"it is our canary":     {objects: given(own(""), old(canary))},
		"we have priority":     {objects: given(own(priority), old(""))},
		"another entry point":  {objects: given(own(""), old("annotations: {traefik.ingress.kubernetes.io/router.entrypoints: admin}"))},
	})
}

func TestOtherKindsWhoseRuleIsTaken(t *testing.T) {
	edge := gateway("edge", plain+", "+secure, published+programmed)
	httpRoute := func(id, match, backend, parent string) string {
		written := route("shop.test", "{matches: [{"+match+"}], backendRefs: [{name: "+backend+", port: 80}]}", parent)
		return strings.Replace(written, "name: web, uid: HTTPRoute-web,", "name: "+id+",", 1)
	}
	own := httpRoute("web, "+present, "", "web", "{name: edge}")
	checkTaken(t, "HTTPRoute", map[string]row{
		"by an older one":  {objects: given(edge, own, httpRoute("old, "+earlier, "", "old", "{name: edge}")), want: "HTTPRoute shop/old"},
		"first by name":    {objects: given(edge, own, httpRoute("a, "+present, "", "old", "{name: edge}")), want: "just as old"},
		"last by name":     {objects: given(edge, own, httpRoute("z, "+present, "", "old", "{name: edge}"))},
		"with a header":    {objects: given(edge, own, httpRoute("old, "+earlier, "headers: [{name: a, value: b}]", "old", "{name: edge}"))},
		"an exact path":    {objects: given(edge, own, httpRoute("old, "+earlier, "path: {type: Exact, value: /}", "old", "{name: edge}"))},
		"another listener": {objects: given(edge, own, httpRoute("old, "+earlier, "", "old", "{name: edge, port: 80}"))},
		"another Gateway": {objects: given(edge, own, gateway("inner", plain+", "+secure, published+programmed),
			httpRoute("old, "+earlier, "", "old", "{name: inner}"))},
	})

	asGRPC := func(route string) string { return strings.Replace(route, "HTTPRoute", "GRPCRoute", 1) }
	checkTaken(t, "GRPCRoute", map[string]row{
		"by an older one": {objects: given(edge, asGRPC(own), asGRPC(httpRoute("old, "+earlier, "", "old", "{name: edge}"))), want: "GRPCRoute shop/old"},
		"another service": {objects: given(edge, asGRPC(own), asGRPC(httpRoute("old, "+earlier, "method: {service: a.B}", "old", "{name: edge}")))},
	})

	traefik := service("edge/traefik, labels: {app.kubernetes.io/name: traefik}", "type: LoadBalancer, ports: [{name: web, port: 80}]", ip)
	ingressRoute := func(id, more, backend string) string {
		return object("traefik.io/v1alpha1", "IngressRoute", id,
			"spec: {routes: [{match: \"Host(`shop.test`)\", "+more+" services: [{name: "+backend+", port: 80}]}]}")
	}
	old := ingressRoute("old, "+earlier, "", "old")
	checkTaken(t, "IngressRoute", map[string]row{
		"by an older one":  {objects: given(traefik, old, ingressRoute("web, "+present, "", "web")), want: "IngressRoute shop/old"},
		"we have priority": {objects: given(traefik, old, ingressRoute("web, "+present, "priority: 900,", "web"))},
	})
}

// routedBy writes an IngressRoute with one rule, whose backend has the route's name.
func routedBy(id, match, rule, spec string) string {
	name, _, _ := strings.Cut(id, ",")
	return object(traefikAPI, "IngressRoute", id,
		fmt.Sprintf("spec: {routes: [{match: %q, services: [{name: %s, port: 80}], %s}], %s}", match, name, rule, spec))
}

func TestTraefiksPrecedence(t *testing.T) {
	const (
		short = "Host(`shop.test`)"
		long  = "Host(`shop.test`) && PathPrefix(`/`)"
		exact = "Host(`shop.test`) && Path(`/`)"
	)
	pair := func(ourMatch, ourRule, theirAge, theirMatch, theirRule string) []string {
		ours := routedBy("web, "+present, ourMatch, ourRule, "")
		return given(traefikChart, ours, routedBy("other, "+theirAge, theirMatch, theirRule, ""))
	}
	checkTaken(t, "IngressRoute", map[string]row{
		"our priority is below its length": {objects: pair(short, "priority: 10", earlier, short, ""), want: "by the length of its rule"},
		"its priority is below our length": {objects: pair(short, "", earlier, short, "priority: 10")},
		"a newer one is longer":            {objects: pair(short, "", later, long, ""), want: "by the length of its rule"},
		"an older one is shorter":          {objects: pair(long, "", earlier, short, ""), want: "which is older"},
		"a newer one is shorter":           {objects: pair(long, "", later, short, "")},
		"an older one is exact":            {objects: pair(long, "", earlier, exact, "")},
		"and longer":                       {objects: pair(short, "", earlier, exact, ""), want: "by the length of its rule"},
		"a prefix beside our exact path":   {objects: pair(exact, "", earlier, long, ""), want: "by the length of its rule"},
	})

	prioritized := func(priority int) []string {
		own := fmt.Sprintf(`web, %s, annotations: {traefik.ingress.kubernetes.io/router.priority: "%d"}`, present, priority)
		return given(class(byTraefik.controller), ruled(own, "shop.test/=web"), ruled("old, "+earlier, "shop.test/=old"))
	}
	catchAll := func(name, age string) string {
		return ruled(name+", "+age+`, annotations: {traefik.ingress.kubernetes.io/router.priority: "1"}`, "/="+name)
	}
	defaultBackend := func(name, age string) string {
		return object("networking.k8s.io/v1", "Ingress", name+", "+age, "spec: {ingressClassName: main, defaultBackend: "+
			"{service: {name: "+name+", port: {number: 80}}}}, status: {loadBalancer: {ingress: ["+ip+"]}}")
	}
	traefik := class(byTraefik.controller)
	checkTaken(t, "Ingress", map[string]row{
		"beside a default backend":   {objects: given(traefik, catchAll("web", present), defaultBackend("old", earlier))},
		"without a priority":         {objects: given(traefik, ruled("web, "+present, "/=web"), defaultBackend("old", earlier))},
		"we are the default backend": {objects: given(traefik, defaultBackend("web", earlier), catchAll("new", later)), want: "higher priority"},
		"below its length":           {objects: prioritized(len(long) - 1), want: "by the length of its rule"},
		"its length":                 {objects: prioritized(len(long)), want: "which is older"},
		"above its length":           {objects: prioritized(len(long) + 1)},
	})
}

func TestAnIngressAndAnIngressRouteWithOneRule(t *testing.T) {
	const match = "Host(`shop.test`) && PathPrefix(`/`)"
	const router = "traefik.ingress.kubernetes.io/router."
	installed := func(objects ...string) []string { return append(objects, class(byTraefik.controller), traefikChart) }
	oldIngress := func(annotations string) string {
		return ruled("old, "+earlier+", annotations: {"+annotations+"}", "shop.test/=old")
	}
	newRoute := func(spec string) string { return routedBy("web, "+present, match, "", spec) }
	const taken = "Ingress shop/old, which is older, has the rule shop.test/ too"
	checkTaken(t, "IngressRoute", map[string]row{
		"by an older Ingress": {objects: installed(newRoute(""), oldIngress("")), want: taken},
		"of the same name":    {objects: installed(newRoute(""), ruled("web, "+earlier, "shop.test/=old")), want: "Ingress shop/web"},
		"both with TLS":       {objects: installed(newRoute("tls: {}"), oldIngress(router+`tls: "true"`)), want: taken},
		"on one entry point":  {objects: installed(newRoute("entryPoints: [webInternal]"), oldIngress(router+"entrypoints: webInternal")), want: taken},
		"a newer but longer one": {want: "by the length of its rule",
			objects: installed(routedBy("web, "+present, "Host(`shop.test`)", "", ""), ruled("new, "+later, "shop.test/=new"))},
		"the same backend":          {objects: installed(newRoute(""), ruled("old, "+earlier, "shop.test/=web"))},
		"we have priority":          {objects: installed(routedBy("web, "+present, match, "priority: 900", ""), oldIngress(""))},
		"only it has TLS":           {objects: installed(newRoute("entryPoints: [web]"), oldIngress(router+`tls: "true"`))},
		"websecure has TLS for all": {objects: installed(newRoute("tls: {}"), oldIngress("")), want: taken},
		"it names both usual ones":  {objects: installed(newRoute("entryPoints: [websecure]"), oldIngress(router+`entrypoints: "web,websecure"`)), want: taken},
		"ours is its second":        {objects: installed(newRoute("entryPoints: [webInternal]"), oldIngress(router+`entrypoints: "web,webInternal"`)), want: taken},
		"only we have TLS":          {objects: installed(newRoute("entryPoints: [webInternal], tls: {}"), oldIngress(router+"entrypoints: webInternal"))},
		"it is only on web":         {objects: installed(newRoute("tls: {}"), oldIngress(router+"entrypoints: web"))},
		"another entry point":       {objects: installed(newRoute(""), oldIngress(router+"entrypoints: webInternal"))},
		"another class":             {objects: installed(newRoute("ingressClassName: inner"), oldIngress(""))},
		"another controller":        {objects: given(newRoute(""), oldIngress(""), class(byNginx.controller), traefikChart)},
	})

	newIngress := ruled("web, "+present, "shop.test/=web")
	oldRoute := routedBy("old, "+earlier, match, "", "")
	internalIngress := ruled("web, "+present+", annotations: {"+router+"entrypoints: webInternal}", "shop.test/=web")
	internalRoute := routedBy("old, "+earlier, match, "", "entryPoints: [webInternal]")
	secondTraefik := strings.NewReplacer("edge", "inner", "203.0.113.7", "10.0.0.7").Replace(traefikChart)
	checkTaken(t, "Ingress", map[string]row{
		"by an older IngressRoute":  {objects: installed(newIngress, oldRoute), want: "IngressRoute shop/old, which is older"},
		"a newer one":               {objects: installed(newIngress, routedBy("new, "+later, match, "", ""))},
		"on an entry point of ours": {objects: installed(internalIngress, internalRoute), want: "IngressRoute shop/old"},
		"only we are there":         {objects: installed(internalIngress, oldRoute)},
		"only it is there":          {objects: installed(newIngress, internalRoute)},
		"one of two Traefiks":       {objects: installed(newIngress, oldRoute, secondTraefik)},
		"we are not on Traefik":     {objects: given(newIngress, oldRoute, class(byNginx.controller), traefikChart)},
	})
}

// failingRival fails the index of IngressRoutes in all namespaces.
type failingRival struct {
	kube.Reader
	err kube.Error
}

func (r failingRival) Read(ref kube.Ref) ([]kube.Object, *kube.Error) {
	if ref.Resource.Kind != "IngressRoute" || ref.Namespace != "" {
		return r.Reader.Read(ref)
	}
	r.err.Ref = ref
	return nil, &r.err
}

func TestWhenTheOtherKindCannotBeListed(t *testing.T) {
	objects := kubetest.New(ruled("web", "shop.test/=web"), class(byTraefik.controller), traefikChart)
	asked := query{Kind: "Ingress", Namespace: "shop", Name: "web", From: endpoint.FromAuto, Neighbours: true}
	for name, c := range map[string]struct {
		err             kube.Error
		doubt, notReady bool
	}{
		"not installed":   {err: kube.Error{Code: endpoint.KindMissing}},
		"forbidden":       {err: kube.Error{Code: endpoint.Forbidden}},
		"too many":        {err: kube.Error{Code: endpoint.Forbidden, TooMany: true}, doubt: true},
		"the API is down": {err: kube.Error{Code: endpoint.APIUnavailable}, notReady: true},
	} {
		got := Resolve(failingRival{objects, c.err}, asked, endpoint.Site{})
		hasDoubt := strings.Contains(fmt.Sprint(got.Warnings), "objects of the kind IngressRoute")
		if hasDoubt != c.doubt || (got.NotReady != nil) != c.notReady {
			t.Errorf("%s: got the warnings %v and the problem %v", name, got.Warnings, got.NotReady)
		}
	}
}

func TestSiblings(t *testing.T) {
	const (
		path = "/k8sreach-no-such-path"
		host = "k8sreach-no-such-host.example.test"
	)
	for name, r := range map[string]row{
		"a host":        {objects: given(ruled("web", "shop.example.test/=web")), want: host},
		"a short host":  {objects: given(ruled("web", "shop.test/=web")), want: endpoint.UnroutedHost},
		"a wildcard":    {objects: given(ruled("web", "*.example.test/=web")), query: query{RuleHost: "a.example.test"}, want: endpoint.UnroutedHost},
		"a path":        {objects: given(ruled("web", "/api/v1=web")), want: "/api" + path},
		"both":          {objects: given(ruled("web", "shop.example.test/api=web")), want: path + "; " + host},
		"everything":    {objects: given(ruled("web", "/=web"))},
		"a neighbour":   {objects: given(ruled("web", "/api=web"), ruled("old", "/=old")), want: path + " by the rule / of Ingress shop/old"},
		"our own root":  {objects: given(ruled("web", "/api=web", "/=web"))},
		"our backend":   {objects: given(ruled("web", "/api=web"), ruled("root", "/=web"))},
		"our wildcard":  {objects: given(ruled("web", "shop.example.test/=web"), ruled("all", "*.example.test/=web"))},
		"a closer rule": {objects: given(ruled("web", "/api/v2=web", "/=web"), ruled("old", "/api=old")), want: "/api" + path + " by the rule /api of Ingress shop/old"},
	} {
		var got []string
		for _, sibling := range firstRule(t, "Ingress", r).Siblings {
			got = append(got, strings.TrimSuffix(sibling.Host+sibling.Path+" by "+sibling.ServedBy.String(), " by "))
		}
		if strings.Join(got, "; ") != r.want {
			t.Errorf("%s: got %q, want %q", name, got, r.want)
		}
	}
}
