package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func (r *resolver) httpRoute(route *gatewayv1.HTTPRoute) (ways, *endpoint.Problem) {
	r.Routed = true
	listeners, problem := r.attachedListeners(route)
	if problem == nil {
		listeners, problem = r.orderListeners(listeners)
	}
	if problem != nil {
		return ways{}, problem
	}

	var rules []rule
	for _, l := range listeners {
		for _, host := range sharedHosts(l.host(), route.Spec.Hostnames) {
			for _, written := range route.Spec.Rules {
				for _, match := range orElse(written.Matches, gatewayv1.HTTPRouteMatch{}) {
					u := r.listenerRule(l, host).matching(match)
					u.backends = routeBackends(route, written)
					rules = append(rules, u)
				}
			}
		}
	}
	// Conditional rules come last: a plain URL does not match them.
	rules = append(filter(rules, func(u rule) bool { return !u.conditional }), filter(rules, func(u rule) bool { return u.conditional })...)
	chosen, entrance, problem := r.pickRule(withPlainPorts(rules))
	if problem != nil {
		return ways{}, problem
	}
	r.Parent = chosen.listener.gateway
	r.NotReady = routeNotReady(chosen.listener)
	return r.behindGateway(chosen.listener, entrance)
}

func routeNotReady(l *listener) *endpoint.Problem {
	// Some controllers reject a route for as long as its listener has no certificate.
	if l.lacksCertificate() && l.rejectsRoute() {
		noListener := []string{"NoMatchingParent", "NotAllowedByListeners", "NoMatchingListenerHostname", "NoReadyListeners", "Pending"}
		return cmp.Or(l.route.forbid("Accepted", metav1.ConditionFalse, noListener...), l.route.forbid("ResolvedRefs", metav1.ConditionFalse))
	}
	return l.route.require("Accepted", "ResolvedRefs")
}

func orElse[T any](items []T, fallback T) []T {
	if len(items) == 0 {
		return []T{fallback}
	}
	return items
}

// sharedHosts intersects a listener's hostname with a route's. An empty one accepts the other.
func sharedHosts(listenerHost string, routeHosts []gatewayv1.Hostname) []string {
	var shared []string
	for _, name := range orElse(routeHosts, "") {
		switch host := string(name); {
		case host != "" && (listenerHost == "" || host == listenerHost || coversLabels(listenerHost, host)):
			shared = append(shared, host)
		case host == "" || coversLabels(host, listenerHost):
			shared = append(shared, listenerHost)
		}
	}
	return shared
}

func (u rule) matching(match gatewayv1.HTTPRouteMatch) rule {
	path := ptr.Deref(match.Path, gatewayv1.HTTPPathMatch{})
	u.path = ptr.Deref(path.Value, "/")
	literal := u.path
	if u.pattern = ptr.Deref(path.Type, "") == gatewayv1.PathMatchRegularExpression; u.pattern {
		literal = literalPrefix(literal)
	}
	u.url.Path = endpoint.EncodePath(literal)
	u.conditional = len(match.Headers)+len(match.QueryParams) > 0 || ptr.Deref(match.Method, "GET") != "GET"
	return u
}

// routeBackends returns the Services that get a share of the rule's traffic.
func routeBackends(route *gatewayv1.HTTPRoute, written gatewayv1.HTTPRouteRule) []Backend {
	var backends []Backend
	for _, ref := range written.BackendRefs {
		backend := Backend{
			Namespace: cmp.Or(string(ptr.Deref(ref.Namespace, "")), route.Namespace),
			Name:      string(ref.Name),
			Port:      strconv.Itoa(int(ptr.Deref(ref.Port, 0))),
		}
		isService := ptr.Deref(ref.Group, "") == "" && ptr.Deref(ref.Kind, "Service") == "Service"
		if isService && ptr.Deref(ref.Weight, 1) > 0 && !slices.Contains(backends, backend) {
			backends = append(backends, backend)
		}
	}
	return backends
}

// routeConditions returns what the controllers say of the route under one parent.
func routeConditions(route *gatewayv1.HTTPRoute, parent parentRef) conditions {
	found := conditions{subject: fmt.Sprintf("the route under %s", parent), generation: route.Generation}
	for _, status := range route.Status.Parents {
		// A controller that no longer serves the parent may have left an entry behind.
		if parentOf(route, status.ParentRef) == parent && found.current("Accepted") == nil {
			found.list = status.Conditions
		}
	}
	return found
}
