package resolve

import (
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func TestARouteUsesItsFirstParent(t *testing.T) {
	const private = "addresses: [{value: 10.0.0.7}], "
	const viaPublic = "load_balancer http://shop.test at 203.0.113.7"
	const viaInternal = "load_balancer https://shop.test at 10.0.0.7"
	web := route("shop.test", "{}", "{name: public}", "{name: internal}")
	public := gateway("public", plain, published+programmed)
	internal := gateway("internal", secure, private+programmed)
	named := func(namespace, name string) query {
		return query{Gateway: endpoint.ObjectName{Namespace: namespace, Name: name}}
	}
	otherHost := gateway("public", "{name: plain, protocol: HTTP, port: 80, hostname: other.test}", published+programmed)
	set := object(gatewayAPI, "ListenerSet", "extra, generation: 2", "spec: {parentRef: {name: public}, listeners: ["+secure+"]}")
	withSet := route("shop.test", "{}", "{name: public}", "{name: internal}", "{kind: ListenerSet, name: extra}")

	check(t, "HTTPRoute", map[string]row{
		"even if the second has HTTPS": {objects: given(web, public, internal), want: viaPublic},
		"the first is missing":         {objects: given(web, internal), want: "pending: the route's parent Gateway shop/public does not exist"},
		"the first has no address":     {objects: given(web, gateway("public", plain, programmed), internal), want: "pending: Gateway shop/public has no address yet"},
		"the first is not programmed":  {objects: given(web, gateway("public", plain, published), internal), want: "pending: no controller has set Accepted on Gateway shop/public yet"},
		"the first does not admit it":  {objects: given(web, otherHost, internal), want: "pending: no listener of Gateway shop/public shares a hostname..."},
		"the first rejects it": {
			objects: given(strings.Replace(web, `status: "True"`, `status: "False"`, 1), public, internal),
			want:    "pending: the route under Gateway shop/public has Accepted=False",
		},
		"the second is missing": {objects: given(web, public), want: viaPublic},

		"gateway by name":            {objects: given(web, internal), query: named("", "internal"), want: viaInternal},
		"gateway with a namespace":   {objects: given(web, public, internal), query: named("shop", "internal"), want: viaInternal},
		"gateway of another":         {objects: given(web, public, internal), query: named("infra", "internal"), want: `final: gateway = "infra/internal" is not among its parents, which are shop/public, shop/internal`},
		"listener rules it out":      {objects: given(web, public, internal), query: query{Listener: "secure"}, want: viaInternal},
		"url_scheme rules it out":    {objects: given(web, public, internal), query: query{Scheme: "https"}, want: viaInternal},
		"address_scope rules it out": {objects: given(web, public, internal), query: query{Scope: endpoint.Internal}, want: viaInternal},
		"nothing fits":               {objects: given(web, public, internal), query: query{Listener: "x"}, want: `final: there is no listener "x"...`},

		"a ListenerSet counts as its Gateway": {objects: given(withSet, public, internal, set), want: "load_balancer https://shop.test at 203.0.113.7"},
		"and can be named":                    {objects: given(withSet, public, internal, set), query: named("", "extra"), want: "load_balancer https://shop.test at 203.0.113.7"},
		"RBAC hides the first": {
			objects: given(route("shop.test", "{}", "{kind: ListenerSet, name: extra}", "{name: internal}"), internal),
			hidden:  "listenersets", want: viaInternal,
		},
	})
}
