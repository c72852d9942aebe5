package resolve

import (
	"cmp"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
)

// guardedReader fails the reads that refuse names, and notes those of middlewares and plugins.
type guardedReader struct {
	kube.Reader
	refuse func(kube.Ref) endpoint.Code
	reads  []kube.Ref
}

func (r *guardedReader) Read(ref kube.Ref) ([]kube.Object, *kube.Error) {
	if ref.Resource.Plural != "middlewares" && !strings.HasSuffix(ref.Resource.Plural, "plugins") {
		return r.Reader.Read(ref)
	}
	r.reads = append(r.reads, ref)
	if r.refuse != nil && r.refuse(ref) != "" {
		return nil, &kube.Error{Code: r.refuse(ref), Verb: "list", Ref: ref}
	}
	return r.Reader.Read(ref)
}

// withMiddlewares resolves an object whose backends are ready, and returns what keeps it from being ready itself.
func withMiddlewares(t *testing.T, kind endpoint.Kind, minBackends int, objects []string, refuse func(kube.Ref) endpoint.Code) (string, []kube.Ref) {
	t.Helper()
	objects = append(objects, service("app", httpPort), slice("app", "http"), traefikChart)
	reader := &guardedReader{Reader: kubetest.New(objects...), refuse: refuse}
	got := Resolve(reader, query{Kind: kind, Namespace: "shop", Name: "web", From: endpoint.FromAuto, MinBackends: minBackends}, workstation)
	if got.NoAddress != nil {
		t.Fatal(got.NoAddress.Text)
	}
	if got.NotReady == nil {
		return "", reader.reads
	}
	return got.NotReady.Text.String(), reader.reads
}

const appRule = "rules: [{host: shop.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]"

func middleware(id, chain string) string {
	return object(traefikAPI, "Middleware", id, "spec: {chain: {middlewares: ["+chain+"]}}")
}

func namingMiddlewares(names string, more ...string) []string {
	ingress := ingress(`traefik.ingress.kubernetes.io/router.middlewares: "`+names+`"`, "ingressClassName: main, "+appRule, ip)
	return append(more, ingress, class(byTraefik.controller))
}

func TestMissingMiddlewares(t *testing.T) {
	always := func(code endpoint.Code) func(kube.Ref) endpoint.Code {
		return func(kube.Ref) endpoint.Code { return code }
	}
	when := func(code endpoint.Code, holds func(kube.Ref) bool) func(kube.Ref) endpoint.Code {
		return func(ref kube.Ref) endpoint.Code { return map[bool]endpoint.Code{true: code}[holds(ref)] }
	}
	onlyOwnNamespace := when(endpoint.Forbidden, func(ref kube.Ref) bool { return ref.Namespace != "shop" })
	isOld := func(ref kube.Ref) bool { return ref.Resource.Group == "traefik.containo.us" }
	plugins := func(by installed, names string, more ...string) []string {
		return append(more, by.serving(`konghq.com/plugins: "`+names+`"`, appRule)...)
	}
	plugin := func(kind, id string) string { return object("configuration.konghq.com/v1", kind, id, "") }
	extension := func(group, kind string, more ...string) []string {
		rule := "{filters: [{type: ExtensionRef, extensionRef: {group: " + group + ", kind: " + kind + ", name: auth}}]}"
		return append(more, route("shop.test", rule, "{name: edge}"), gateway("edge", plain, published+programmed))
	}
	const auth = "shop-auth@kubernetescrd"
	for name, c := range map[string]struct {
		kind    endpoint.Kind
		objects []string
		refuse  func(kube.Ref) endpoint.Code
		want    string
	}{
		"missing":                {objects: namingMiddlewares("gzip@file, " + auth), want: "the route names the Middleware " + auth + ", which does not exist"},
		"there":                  {objects: namingMiddlewares(auth, middleware("auth", ""))},
		"another provider's":     {objects: namingMiddlewares("auth@file")},
		"no provider":            {objects: namingMiddlewares("auth", middleware("auth", "")), want: `names "auth" without a provider`},
		"no namespace":           {objects: namingMiddlewares("auth@kubernetescrd", middleware("auth", "")), want: "does not exist"},
		"a longer namespace":     {objects: namingMiddlewares("shop-eu-auth@kubernetescrd", middleware("shop-eu/auth", ""))},
		"dots and two hyphens":   {objects: namingMiddlewares("a-b-c-d@kubernetescrd", middleware("a--b/c.d", ""))},
		"the old group":          {objects: namingMiddlewares(auth, object("traefik.containo.us/v1alpha1", "Middleware", "auth", ""))},
		"no CRD of that":         {objects: namingMiddlewares(auth), refuse: when(endpoint.KindMissing, isOld), want: "does not exist"},
		"which may be hidden":    {objects: namingMiddlewares(auth), refuse: when(endpoint.Forbidden, isOld)},
		"no CRD at all":          {objects: namingMiddlewares(auth), refuse: always(endpoint.KindMissing)},
		"forbidden":              {objects: namingMiddlewares(auth), refuse: always(endpoint.Forbidden)},
		"the API is down":        {objects: namingMiddlewares(auth), refuse: always(endpoint.APIUnavailable), want: "cannot list middlewares"},
		"only one place to be":   {objects: namingMiddlewares(auth), refuse: onlyOwnNamespace, want: "does not exist"},
		"or in a hidden one":     {objects: namingMiddlewares("shop-eu-auth@kubernetescrd"), refuse: onlyOwnNamespace},
		"a chain":                {objects: namingMiddlewares(auth, middleware("auth", "{name: b, namespace: team}"), middleware("team/b", "{name: c}")), want: "the chain team/b names the Middleware team/c"},
		"a circle":               {objects: namingMiddlewares(auth, middleware("auth", "{name: b}"), middleware("b", "{name: auth}"))},
		"another controller":     {objects: byNginx.serving("traefik.ingress.kubernetes.io/router.middlewares: auth", appRule)},
		"an unknown controller":  {objects: byOther.serving("traefik.ingress.kubernetes.io/router.middlewares: auth", appRule)},
		"an IngressRoute":        {kind: "IngressRoute", objects: given(ingressRoute("", "middlewares: [{name: auth}]")), want: "the Middleware shop/auth, which"},
		"whose middleware is":    {kind: "IngressRoute", objects: given(ingressRoute("", "middlewares: [{name: auth}]"), middleware("auth", ""))},
		"on its service":         {kind: "IngressRoute", objects: given(ingressRoute("", "services: [{name: app, port: 80, middlewares: [{name: auth}]}]")), want: "shop/auth"},
		"an ExtensionRef":        {kind: "HTTPRoute", objects: extension("traefik.io", "Middleware"), want: "the Middleware shop/auth, which"},
		"that resolves":          {kind: "HTTPRoute", objects: extension("traefik.io", "Middleware", middleware("auth", ""))},
		"of an unknown kind":     {kind: "HTTPRoute", objects: extension("example.com", "Middleware")},
		"to a KongPlugin":        {kind: "HTTPRoute", objects: extension("configuration.konghq.com", "KongPlugin"), want: "the plugin shop/auth"},
		"Kong's annotation":      {objects: plugins(byKong, "cors, auth", plugin("KongPlugin", "cors")), want: "the plugin shop/auth, which exists neither"},
		"each kind of plugin":    {objects: plugins(byKong, "a,team:b, c,", plugin("KongPlugin", "a"), plugin("KongPlugin", "team/b"), plugin("KongClusterPlugin", "/c"))},
		"hidden cluster plugins": {objects: plugins(byKong, "auth"), refuse: onlyOwnNamespace},
		"left over from Kong":    {objects: plugins(byOther, "auth")},
	} {
		got, _ := withMiddlewares(t, cmp.Or(c.kind, "Ingress"), 1, c.objects, c.refuse)
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatMiddlewaresCost(t *testing.T) {
	named := namingMiddlewares("shop-a@kubernetescrd,shop-b@kubernetescrd", middleware("a", ""), middleware("b", ""))
	for name, c := range map[string]struct {
		objects           []string
		minBackends, want int
	}{
		"none":               {byTraefik.serving("", appRule), 1, 0},
		"another provider's": {namingMiddlewares("auth@file"), 1, 0},
		"two":                {named, 1, 1},
		"a refresh":          {named, 0, 0},
	} {
		if _, reads := withMiddlewares(t, "Ingress", c.minBackends, c.objects, nil); len(reads) != c.want {
			t.Errorf("%s: %d reads, want %d", name, len(reads), c.want)
		}
	}
}
