package kind

import (
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// plainKey is what a route over HTTP must share with another in order to stand for it.
type plainKey struct {
	// parent identifies the addresses where there is a parent, and frontend elsewhere. See Frontend.Same.
	parent     endpoint.ObjectName
	frontend   *Frontend
	host, path string
}

func (r Route) plainKey(host string) plainKey {
	key := plainKey{frontend: r.Frontend, host: strings.ToLower(host), path: r.Path}
	if r.Frontend.Parent != nil {
		key.parent = kube.NameOf(r.Frontend.Parent)
		key.frontend = nil
	}
	return key
}

// withPlainPorts notes for each route the first port on which its frontend serves the same over HTTP.
func withPlainPorts(routes []Route) []Route {
	hosts := newHostSet()
	firstPlain := map[plainKey]int{}
	for i, route := range slices.Backward(routes) {
		if route.URL.Scheme == "http" || route.URL.Scheme == "grpc" {
			hosts.add(route.Host)
			firstPlain[route.plainKey(route.Host)] = i
		}
	}
	for i, route := range routes {
		first := len(routes)
		consider := func(host string) {
			if plain, ok := firstPlain[route.plainKey(host)]; ok {
				first = min(first, plain)
			}
		}
		consider("")
		for host := range hosts.covering(route.Host, route.OneLabel) {
			consider(host)
		}
		if first < len(routes) {
			routes[i].PlainPort = routes[first].URL.Port
		}
	}
	return routes
}
