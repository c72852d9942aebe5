package diagnose

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// examinedRoutes bounds how many objects of a namespace are described in search of a redirect.
const examinedRoutes = 20

// redirectOnHTTPSListener finds a Gateway's redirect to HTTPS that also gets the requests that have followed it.
func redirectOnHTTPSListener(d *diagnosis) *finding {
	if !d.is(endpoint.RedirectLoop) || d.Parent == nil {
		return nil
	}
	k := kind.Find(d.Query.Kind)
	loops := func(route kind.Route) bool {
		isOnHTTPS := route.URL.Scheme == "https" && route.Frontend.Same(d.Route.Frontend)
		// A rule with a wider host or path than ours does not get the request.
		isSameRule := route.Key == d.Route.Key && route.Match.IsZero()
		return route.Action == controller.RedirectToHTTPS && isOnHTTPS && isSameRule
	}
	return firstOf(d.routesFor(k, d.Route.URL.Host), func(object kube.Object) *finding {
		routes := k.Describe(d, object).AllRoutes()
		i := slices.IndexFunc(routes, loops)
		if i < 0 {
			return nil
		}
		return &finding{
			cause: say("%s %s redirects to HTTPS on the listener %s, which is HTTPS already.",
				k.Name, kube.NameOf(object), routes[i].Listener),
			next: say("Put the redirect into a route of its own, whose parentRefs name the HTTP listener in sectionName."),
		}
	})
}

// routesFor returns the object itself, and then others that may serve a host, from its namespace and its Gateway's.
func (d *diagnosis) routesFor(k *kind.Kind, host string) []kube.Object {
	found := []kube.Object{d.Object}
	for _, namespace := range slices.Compact([]string{d.Object.GetNamespace(), d.Parent.GetNamespace()}) {
		listed, _ := d.Read(kube.Ref{Resource: k.Resource, Namespace: namespace})
		found = append(found, kube.Filter(listed, func(object kube.Object) bool {
			written := k.WrittenHosts(object)
			return len(written) == 0 || slices.ContainsFunc(written, func(one string) bool { return d.Route.Covers(one, host) })
		})...)
	}
	return found[:min(len(found), examinedRoutes)]
}
