package resolve

import (
	"cmp"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// closerRule doubts a probe whose path lies within a rule, but belongs to a narrower rule of another object.
// It is no evidence, since one application may be spread over several objects.
func (n *neighbourhood) closerRule(route kind.Route, probePath string) Gates {
	if route.Answer != kind.FromOwnRoute || !isPlainPath(route) || controller.IsCanary(n.own.GetAnnotations()) {
		return Gates{}
	}
	asked := route.URL.Path
	if probePath != "" {
		asked = withoutSlash(asked) + probePath
	}
	for _, prefix := range pathsCovering(asked) {
		serving := kube.Filter(n.withRule(route, route.Host, prefix), func(other neighbour) bool {
			return n.getsRequest(other, route, asked)
		})
		if len(serving) == 0 {
			continue
		}
		isOwn := func(other neighbour) bool { return other.object == n.own }
		if slices.ContainsFunc(serving, isOwn) || !leadsElsewhere(serving[0].Route, route) {
			return Gates{}
		}
		other := serving[0]
		return Gates{Warnings: endpoint.Warnings{endpoint.Warningf(endpoint.CloserRule,
			"The probe's path belongs to the rule %s of %s %s, which leads to %s. "+
				"Set {probe.path} to a page outside that rule, or {probe.body_regex} to accept its answer.",
			other.Key, other.kind.Name, kube.NameOf(other.object), destinationOf(other.Route))}}
	}
	return Gates{}
}

// isPlainPath is false for a rule whose precedence differs from one controller to the next.
func isPlainPath(route kind.Route) bool {
	return route.Pattern == "" && route.Admits == nil && !route.Match.Inexact && !route.Order.HasCondition
}

// getsRequest reports whether the controller prefers another rule to a route, for a request that the route matches.
func (n *neighbourhood) getsRequest(other neighbour, route kind.Route, asked string) bool {
	theirs := other.object.GetAnnotations()
	isComparable := isPlainPath(other.Route) && meetsConditions(route, other) && !controller.IsCanary(theirs) &&
		controller.HaveSameConditions(n.own.GetAnnotations(), theirs)
	// Serves overlooks a slash at the end, which an exact rule does not.
	missesBySlash := other.IsExact && cmp.Or(other.URL.Path, "/") != cmp.Or(asked, "/")
	if !isComparable || missesBySlash || !other.Serves(route.URL.Host, asked) {
		return false
	}
	longer := len(withoutSlash(other.Path)) - len(withoutSlash(route.Path))
	isNarrower := longer > 0 || (longer == 0 && other.IsExact && !route.IsExact)
	switch {
	case !isNarrower:
		return false
	case route.Order.Objects != kind.Unordered:
		return n.comesFirst(other, route)
	case route.DefaultPriority != 0:
		return priorityOf(other.Route) > priorityOf(route)
	}
	return true
}
