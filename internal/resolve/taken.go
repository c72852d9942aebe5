package resolve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// takenFrom returns the problem of a rule whose requests go to another object's backend, or nil.
func (n *neighbourhood) takenFrom(route kind.Route) *endpoint.Problem {
	if controller.IsCanary(n.own.GetAnnotations()) {
		return nil
	}
	for _, other := range n.withRule(route, route.Host, route.Path) {
		if other.object == n.own || !n.isSameRule(route, other) || !leadsElsewhere(other.Route, route) {
			continue
		}
		if why, wins := n.precedence(route, other); wins {
			return endpoint.Problemf(endpoint.RuleTaken, "%s %s, %s, has the rule %s too, and sends it to %s",
				other.kind.Name, kube.NameOf(other.object), why, route.Key, destinationOf(other.Route)).
				Advise("Remove the rule from one of them.")
		}
	}
	return nil
}

func destinationOf(route kind.Route) message.Text {
	if route.Action == controller.Redirect {
		return message.Textf("another URL")
	}
	return message.List(route.Backends)
}

// isSameRule is false where a condition cannot be compared, since only evidence counts against a rule.
func (n *neighbourhood) isSameRule(route kind.Route, other neighbour) bool {
	ours := n.own.GetAnnotations()
	theirs := other.object.GetAnnotations()
	if other.kind != n.kind {
		// The entry points have been compared already, since an IngressRoute has them in its spec.
		ours = controller.WithoutEntryPoints(ours)
		theirs = controller.WithoutEntryPoints(theirs)
	}
	if controller.IsCanary(theirs) || !controller.HaveSameConditions(ours, theirs) {
		return false
	}
	samePattern := route.Pattern == other.Pattern && route.Expression == other.Expression
	samePath := samePattern && withoutSlash(route.Path) == withoutSlash(other.Path)
	// Traefik does not prefer an exact path to a prefix. It goes by priority alone.
	winsWhateverItsType := other.DefaultPriority != 0 && priorityOf(other.Route) > priorityOf(route)
	sameType := route.IsExact == other.IsExact || winsWhateverItsType
	return samePath && sameType && isSameMatch(route.Match, other.Match)
}

func priorityOf(route kind.Route) int { return cmp.Or(route.Priority, route.DefaultPriority) }

func withoutSlash(path string) string { return strings.TrimRight(path, "/") }

func isSameMatch(a, b kind.Match) bool {
	if a.Inexact || b.Inexact {
		return false
	}
	return a.Call == b.Call && maps.Equal(a.Headers, b.Headers) && maps.Equal(a.Query, b.Query)
}

// leadsElsewhere reports whether a rule is served, and not by own's backends.
func leadsElsewhere(other, own kind.Route) bool {
	isBlocked := slices.ContainsFunc(other.Blockers, func(p *endpoint.Problem) bool { return p != nil })
	forwards := other.Action == controller.Forward && len(other.Backends) > 0
	redirectsInstead := other.Action == controller.Redirect && own.Action == controller.Forward
	return !isBlocked && (redirectsInstead || (forwards && !leadsOnlyTo(other, own)))
}

// precedence reports whether the other rule may win, and says why.
func (n *neighbourhood) precedence(route kind.Route, other neighbour) (why string, wins bool) {
	ours := priorityOf(route)
	theirs := priorityOf(other.Route)
	// If our rule wins only by its length, an older object still counts against it. That object answers until Traefik
	// has loaded ours, and nothing shows that the user knows of it.
	isMeant := route.Priority != 0 || other.Priority != 0 || theirs < 0
	switch {
	case theirs > ours && other.Priority == 0 && other.DefaultPriority != 0:
		return "which has a higher priority by the length of its rule", true
	case theirs > ours:
		return "which has a higher priority", true
	case theirs < ours && isMeant:
		return "", false
	}
	age := other.object.GetCreationTimestamp().Compare(n.own.GetCreationTimestamp().Time)
	if age != 0 {
		return "which is older", age < 0
	}
	// The Gateway API and Istio then go by name. Other controllers differ, so neither object is known to win.
	byName := cmp.Compare(kube.NameOf(other.object).String(), kube.NameOf(n.own).String())
	return "which is just as old", route.Frontend.Parent == nil || byName < 0
}
