package resolve

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// maxRulesPerKey bounds how many rules of one object, with one host and the same start of a path, are compared.
const maxRulesPerKey = 64

// neighbourhood finds the rules that share a controller with an object's own: its other rules, and other objects'.
// It describes each object once, so its cost is linear in the rules that it is asked about.
type neighbourhood struct {
	reader kube.Reader
	kind   *kind.Kind
	own    kube.Object
	// namespace is empty while all namespaces can be listed.
	namespace string
	// unread is why other objects, or those of other namespaces, are not known. It may be nil.
	unread *kube.Error
	// isClosed is true if no other object can be read.
	isClosed bool
	rules    map[endpoint.ObjectName]rulesByKey
	// found remembers each search, since the rules of one object have most of their siblings in common.
	found map[hostAndPath][]neighbour
}

type hostAndPath struct{ host, path string }

// rulesByKey has the routes of one object by kind.RuleKey.
type rulesByKey map[string][]kind.Route

// neighbour is a rule, and the object that has it.
type neighbour struct {
	kind.Route
	object kube.Object
}

func (in inputs) prefetchNeighbours(k *kind.Kind) {
	if in.query.Neighbours && k.Neighbours != nil {
		in.reader.Prefetch(kube.Ref{Resource: k.Neighbours})
	}
}

func (in inputs) neighbourhood(k *kind.Kind, own kube.Object, routes []kind.Route) *neighbourhood {
	n := &neighbourhood{
		reader:   in.reader,
		kind:     k,
		own:      own,
		isClosed: k.Neighbours == nil,
		rules:    map[endpoint.ObjectName]rulesByKey{kube.NameOf(own): indexRules(routes)},
		found:    map[hostAndPath][]neighbour{},
	}
	if n.isClosed {
		return n
	}
	// Any key shows whether the list can be read.
	ref := kube.Ref{Resource: k.Neighbours, Key: kind.RuleKey("", "")}
	_, n.unread = in.reader.Read(ref)
	if !n.unread.Has(endpoint.Forbidden) {
		n.isClosed = n.unread != nil
		return n
	}
	n.namespace = own.GetNamespace()
	ref.Namespace = n.namespace
	_, err := in.reader.Read(ref)
	n.isClosed = err != nil
	// A user whom RBAC keeps to one namespace has seen all that there is for them to see.
	if err != nil || !n.unread.TooMany {
		n.unread = err
	}
	return n
}

func indexRules(routes []kind.Route) rulesByKey {
	index := rulesByKey{}
	for _, route := range routes {
		key := kind.RuleKey(route.Host, route.Path)
		index[key] = append(index[key], route)
	}
	return index
}

// withRule returns the rules at a route's listener that have a host and whose paths start as path does, its own too.
func (n *neighbourhood) withRule(beside kind.Route, host, path string) []neighbour {
	at := hostAndPath{host, path}
	if _, known := n.found[at]; !known {
		n.found[at] = n.atAnyListener(host, path)
	}
	return kube.Filter(n.found[at], func(other neighbour) bool { return shareListener(beside, other.Route) })
}

func (n *neighbourhood) atAnyListener(host, path string) []neighbour {
	var found []neighbour
	for _, object := range n.objectsWithRule(host, path) {
		routes := n.rulesOf(object)[kind.RuleKey(host, path)]
		for _, route := range routes[:min(len(routes), maxRulesPerKey)] {
			if route.Answer == kind.FromOwnRoute {
				found = append(found, neighbour{Route: route, object: object})
			}
		}
	}
	return found
}

func (n *neighbourhood) objectsWithRule(host, path string) []kube.Object {
	objects := []kube.Object{n.own}
	if n.isClosed {
		return objects
	}
	// A route may get its host from a listener, and write a wider one or none.
	for _, written := range hostsCovering(host) {
		for _, key := range []string{kind.RuleKey(written, path), kind.RuleKey(written, kind.EveryPath)} {
			listed, _ := n.reader.Read(kube.Ref{Resource: n.kind.Neighbours, Namespace: n.namespace, Key: key})
			objects = append(objects, kube.Filter(listed, n.isOther)...)
		}
	}
	return objects
}

func (n *neighbourhood) isOther(object kube.Object) bool {
	return kube.NameOf(object) != kube.NameOf(n.own) && object.GetDeletionTimestamp() == nil
}

func (n *neighbourhood) rulesOf(object kube.Object) rulesByKey {
	name := kube.NameOf(object)
	if _, known := n.rules[name]; !known {
		n.rules[name] = indexRules(n.kind.Describe(n.reader, object).AllRoutes())
	}
	return n.rules[name]
}

// hostsCovering returns a host and all that may be written for it, the most specific first.
func hostsCovering(host string) []string {
	hosts := []string{host}
	for _, domain, found := strings.Cut(host, "."); found; _, domain, found = strings.Cut(domain, ".") {
		hosts = append(hosts, "*."+domain)
	}
	return slices.Compact(append(hosts, ""))
}

// shareListener reports whether two routes get their requests from the same listener of the same controller.
func shareListener(a, b kind.Route) bool {
	return a.Listener == b.Listener && shareController(a.Frontend, b.Frontend)
}

func shareController(a, b *kind.Frontend) bool {
	if a.Same(b) {
		return true
	}
	if a.Parent != nil || a.Class != b.Class {
		return false
	}
	// One class may give each object a balancer of its own, and its controller may not watch every namespace.
	ours := endpoint.ParseAddresses(a.Published...)
	theirs := endpoint.ParseAddresses(b.Published...)
	if len(ours) == 0 {
		return !a.Profile.IsCloudBalancer() && a.Profile.IngressService == nil
	}
	return slices.ContainsFunc(ours, func(address endpoint.Address) bool { return slices.Contains(theirs, address) })
}

// leadsOnlyTo reports whether a route has backends, and all of them are another route's too.
func leadsOnlyTo(route, other kind.Route) bool {
	isForeign := func(backend kind.Backend) bool {
		return !slices.ContainsFunc(other.Backends, func(b kind.Backend) bool { return mayBeSameBackend(backend, b) })
	}
	return len(route.Backends) > 0 && !slices.ContainsFunc(route.Backends, isForeign)
}

// mayBeSameBackend takes a port's name and a port's number to be the same, which saves reading the Service.
func mayBeSameBackend(a, b kind.Backend) bool {
	areComparable := intstr.Parse(a.Port).Type == intstr.Parse(b.Port).Type
	return a.ObjectName == b.ObjectName && (a.Port == b.Port || !areComparable)
}

// withNeighbours returns the rules with what their neighbours mean for them. routes are the rules' own.
func (n *neighbourhood) withNeighbours(rules []Rule, routes []kind.Route) []Rule {
	rules = slices.Clone(rules)
	for i, route := range routes {
		if route.Answer == kind.FromOwnRoute && rules[i].Stream == "" {
			rules[i].Taken = n.takenFrom(route)
			rules[i].Siblings = n.siblingsOf(route)
		}
	}
	return rules
}

// gates says what it means that other objects could not be read.
func (n *neighbourhood) gates() Gates {
	const consequence = "so another with the same host and path may have answered."
	switch {
	case n.unread == nil:
		return Gates{}
	case n.unread.TooMany:
		return Gates{Warnings: endpoint.Warnings{endpoint.Warningf(endpoint.NeighboursUnread,
			"There are more than %d objects of the kind %s, "+consequence+" Set {probe.body_regex} to tell them apart.",
			kube.IndexLimit, n.kind.Name)}}
	case n.unread.Has(endpoint.Forbidden):
		return Gates{Warnings: endpoint.Warnings{endpoint.Warningf(endpoint.NeighboursUnread,
			"RBAC does not allow this user to %s, "+consequence+" Grant that, or set {probe.body_regex}.",
			n.unread.Request())}}
	}
	return Gates{NotReady: n.unread.Problem()}
}
