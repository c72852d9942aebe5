package kind

import (
	"cmp"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
)

// Traefik makes routers of both Ingresses and IngressRoutes, so one of each may have the same rule.
// That happens when an application moves from one kind to the other.

// Rival returns the other kind whose objects can take the requests of a frontend's routes, or nil.
func (k *Kind) Rival(frontend *Frontend) *Kind {
	switch {
	case k == ingressRoute:
		return ingress
	case k == ingress && frontend.Profile == controller.Traefik && frontend.IsProfileNamed:
		return ingressRoute
	}
	return nil
}

// ShareEntryPoint reports whether Traefik serves two routes at one entry point, where one is an Ingress's and the
// other an IngressRoute's.
func ShareEntryPoint(a, b Route) bool {
	areServed := isServedByTraefik(a) && isServedByTraefik(b)
	return areServed && a.URL.Scheme == b.URL.Scheme && entryPointOf(a) == entryPointOf(b)
}

// isServedByTraefik is false for those of an Ingress's routes that are there only in case url_scheme asks for them.
func isServedByTraefik(route Route) bool {
	switch {
	case route.Frontend.Profile != controller.Traefik:
		return false
	case route.Listener != "":
		return true
	case route.URL.Scheme == "http":
		return route.PlainPort != 0
	}
	return route.IsKnownFor(route.Host)
}

// entryPointOf is the same for all spellings of an entry point's name. Where a route names none, it is the usual one.
func entryPointOf(route Route) Listener {
	name := cmp.Or(route.Listener, route.Frontend.ListenerName)
	if name == "" {
		return Listener{Port: route.URL.Port}
	}
	if usual := entryPoint(name, false).Port; usual != 0 {
		return Listener{Port: usual}
	}
	return Listener{Name: controller.Traefik.PortNameOf(name)}
}
