package resolve

import (
	"cmp"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// maxWiderPath bounds the length of the wider paths that are looked for, since each length costs a search.
const maxWiderPath = 100

// hiddenByEarlierRule returns the problem of a rule that never gets a request, because a wider one comes first.
func (n *neighbourhood) hiddenByEarlierRule(route kind.Route) *endpoint.Problem {
	if route.Order.Objects == kind.Unordered || route.Match.Inexact {
		return nil
	}
	hosts := []string{route.Host}
	if route.Order.Objects == kind.ByName {
		hosts = hostsCovering(route.URL.Host)
	}
	path := kind.Prefix(route.Path)
	for _, host := range hosts {
		for length := range min(len(path), maxWiderPath) + 1 {
			for _, other := range n.withRule(route, host, path[:length]) {
				if n.covers(other, route) && n.comesFirst(other, route) && leadsElsewhere(other.Route, route) {
					return n.hiddenProblem(route, other)
				}
			}
		}
	}
	return nil
}

// covers reports whether the other rule matches every request that the route does.
func (n *neighbourhood) covers(other neighbour, route kind.Route) bool {
	samePorts := other.URL.Port == route.URL.Port && other.PlainPort == route.PlainPort
	sameListener := samePorts && other.IsKnownFor(route.URL.Host) &&
		controller.HaveSameConditions(n.own.GetAnnotations(), other.object.GetAnnotations())
	return sameListener && meetsConditions(route, other) && other.Order.TakesAllBelow(route.URL.Path)
}

// comesFirst is false where the order is not known, since only evidence counts against a rule.
func (n *neighbourhood) comesFirst(other neighbour, route kind.Route) bool {
	switch {
	case other.object == n.own:
		return slices.Compare(other.Order.Rank[:], route.Order.Rank[:]) < 0
	case other.Order.Group != route.Order.Group:
		return false
	case route.Order.Objects == kind.ByName:
		byName := cmp.Compare(kube.NameOf(other.object).String(), kube.NameOf(n.own).String())
		return cmp.Or(cmp.Compare(route.Priority, other.Priority), byName) < 0
	}
	if isForAllRequests(route) != isForAllRequests(other.Route) {
		return isForAllRequests(route)
	}
	byAge := other.object.GetCreationTimestamp().Compare(n.own.GetCreationTimestamp().Time)
	return cmp.Or(byAge, cmp.Compare(other.object.GetName(), n.own.GetName())) < 0
}

func isForAllRequests(route kind.Route) bool {
	return route.Order.TakesAllBelow("/") && route.Match.IsZero()
}

func (n *neighbourhood) hiddenProblem(route kind.Route, other neighbour) *endpoint.Problem {
	problem := endpoint.Problemf(endpoint.RuleHidden,
		"the rule %s of %s %s comes before %s and matches all of its requests, so they go to %s",
		other.Key, other.kind.Name, kube.NameOf(other.object), route.Key, destinationOf(other.Route))
	switch {
	case other.object == n.own:
		return problem.Advise("The first rule that matches wins, so put the narrower rule first.")
	case route.Order.Objects == kind.ByName:
		return problem.Advise("The first rule that matches wins, so give this object a lower %s than that one.",
			controller.GroupOrder)
	}
	return problem.Advise("The older object's rules come first. Narrow that rule, " +
		"or put both rules into one object, with the narrower one first.")
}
