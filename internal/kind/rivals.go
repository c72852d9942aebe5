package kind

import (
	"cmp"
	"slices"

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

// ShareEntryPoint reports whether Traefik serves a route of the rival kind at the entry point of an object's own route.
func ShareEntryPoint(own, rival Route) bool {
	if own.URL.Scheme != rival.URL.Scheme || rival.Frontend.Profile != controller.Traefik {
		return false
	}
	if own.Listener != "" {
		return ingressIsAt(rival, entryPoint(own.Listener, false))
	}
	// Our own route is an Ingress's. Its listener has a name only if it is not on a usual port.
	theirs := entryPoint(rival.Listener, false)
	return slices.ContainsFunc(own.Frontend.Listeners, func(ours Listener) bool {
		isInUse := ours.Scheme == own.URL.Scheme && ours.Port == own.URL.Port
		if ours.Name != "" {
			ours = entryPoint(ours.Name, false)
		}
		return isInUse && isSameEntryPoint(ours, theirs)
	})
}

// ingressIsAt reports whether Traefik serves an Ingress's route at an entry point, with the route's scheme.
func ingressIsAt(route Route, point Listener) bool {
	names := route.Frontend.ListenerNames
	if len(names) == 0 {
		// Whether other entry points serve such an Ingress depends on Traefik's own settings.
		names = []string{"web", "websecure"}
	}
	isNamed := slices.ContainsFunc(names, func(name string) bool {
		return isSameEntryPoint(point, entryPoint(name, false))
	})
	if route.URL.Scheme == "http" {
		return isNamed && route.PlainPort != 0
	}
	return isNamed && (point.Scheme == "https" || route.IsKnownFor(route.Host))
}

// isSameEntryPoint allows for all spellings of a name.
func isSameEntryPoint(a, b Listener) bool {
	if cmp.Or(a.Port, b.Port) != 0 {
		return a.Port == b.Port
	}
	return controller.Traefik.PortNameOf(a.Name) == controller.Traefik.PortNameOf(b.Name)
}
