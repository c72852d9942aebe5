package kind

import (
	"cmp"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Most controllers give a request to the rule that matches it most closely. A few give it to the first rule that
// matches, so a wide rule can hide a later one. This file describes a route's place in such a list.

// ObjectOrder is how a controller orders the rules of several objects.
type ObjectOrder int

// The orders.
const (
	// Unordered is for a controller that prefers the closest match.
	Unordered ObjectOrder = iota
	// ByAge keeps a list for each host, with the oldest object first. Rules for all requests go to the end.
	ByAge
	// ByName keeps one list for all hosts, in the order of the objects' priorities and then of their names.
	ByName
)

// Order is a route's place among the rules that a controller tries in turn.
type Order struct {
	Objects ObjectOrder
	// Group is the same for objects whose order is known.
	Group string
	// Rank orders the rules of one object. The lowest comes first.
	Rank [3]int
	// Start is how all the paths start that the rule takes. It is empty if the rule is narrower than any such text.
	Start string
	// WholeSegments is true if Start must be followed by a slash or by nothing.
	WholeSegments bool
	// HasCondition is true if the rule asks more of a request than its Match shows.
	HasCondition bool
}

// TakesAllBelow reports whether the rule matches an encoded path, and every path below it.
func (o Order) TakesAllBelow(path string) bool {
	if o.Start == "" || o.HasCondition {
		return false
	}
	start := endpoint.EncodePath(o.Start)
	if o.WholeSegments {
		return strings.HasPrefix(path+"/", strings.TrimRight(start, "/")+"/")
	}
	return strings.HasPrefix(cmp.Or(path, "/"), start)
}

// startOf returns the text before the wildcard that ends a pattern, or nothing if the pattern is of another form.
func startOf(pattern, wildcard string) string {
	start, found := strings.CutSuffix(pattern, wildcard)
	if !found || literalPrefix(start) != start {
		return ""
	}
	return cmp.Or(start, "/")
}
