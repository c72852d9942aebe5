package resolve

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// parentRef is a route's parent with the defaults filled in.
type parentRef struct {
	group, kind, namespace, name, section string
	port                                  gatewayv1.PortNumber
}

func parentOf(route *gatewayv1.HTTPRoute, ref gatewayv1.ParentReference) parentRef {
	return parentRef{
		group:     string(ptr.Deref(ref.Group, gatewayv1.GroupName)),
		kind:      string(ptr.Deref(ref.Kind, "Gateway")),
		namespace: cmp.Or(string(ptr.Deref(ref.Namespace, "")), route.Namespace),
		name:      string(ref.Name),
		section:   string(ptr.Deref(ref.SectionName, "")),
		port:      ptr.Deref(ref.Port, 0),
	}
}

func (p parentRef) String() string {
	return fmt.Sprintf("%s %s/%s", p.kind, p.namespace, message.Printable(p.name, 253))
}

// attachedListeners returns the listeners that the route attaches to, or why the first parent has none.
func (r *resolver) attachedListeners(route *gatewayv1.HTTPRoute) ([]*listener, *endpoint.Problem) {
	var attached []*listener
	var first *endpoint.Problem
	for _, ref := range route.Spec.ParentRefs {
		parent := parentOf(route, ref)
		if parent.group != gatewayv1.GroupName || (parent.kind != "Gateway" && parent.kind != "ListenerSet") {
			continue
		}
		listeners, err := r.listenersOf(parent)
		if err != nil {
			return nil, err.Problem()
		}
		if len(listeners) == 0 {
			first = cmp.Or(first, endpoint.Pending(endpoint.NotAccepted, "the route's parent %s does not exist", parent).
				Advise("Create it, or correct the route's parentRefs. Without a namespace, a parent is looked for in the route's own."))
			continue
		}
		r.Parent = listeners[0].gateway
		listeners, problem := r.accepting(route, parent, listeners)
		attached, first = append(attached, listeners...), cmp.Or(first, problem)
	}
	if len(attached) > 0 {
		return attached, nil
	}
	return nil, cmp.Or(first, endpoint.Final(endpoint.NoSuchURL, "the route has no Gateway among its parentRefs").
		Advise("Add one. For a mesh route, wait for its Service instead."))
}

func (r *resolver) listenersOf(parent parentRef) ([]*listener, *kube.Error) {
	if parent.kind == "Gateway" {
		gateway, err := kube.Gateways.Get(r.reader, parent.namespace, parent.name)
		if gateway == nil || gateway.DeletionTimestamp != nil {
			return nil, err
		}
		return gatewayListeners(gateway), nil
	}
	set, err := kube.ListenerSets.Get(r.reader, parent.namespace, parent.name)
	if set == nil {
		return nil, err
	}
	ref := set.Spec.ParentRef
	gateway, err := kube.Gateways.Get(r.reader, cmp.Or(string(ptr.Deref(ref.Namespace, "")), set.Namespace), string(ref.Name))
	if gateway == nil {
		return nil, err
	}
	return listenerSetListeners(set, gateway), nil
}

// accepting narrows a parent's listeners as a controller does, with the reason it would give.
func (r *resolver) accepting(route *gatewayv1.HTTPRoute, parent parentRef, listeners []*listener) ([]*listener, *endpoint.Problem) {
	status := routeConditions(route, parent)
	for _, step := range []struct {
		reason gatewayv1.RouteConditionReason
		text   string
		keep   func(*listener) bool
	}{
		{gatewayv1.RouteReasonNoMatchingParent, "has the sectionName and port that the route asks for", func(l *listener) bool {
			return (parent.section == "" || parent.section == string(l.Name)) && (parent.port == 0 || parent.port == l.Port)
		}},
		{gatewayv1.RouteReasonNotAllowedByListeners, "allows HTTPRoutes from namespace " + route.Namespace, func(l *listener) bool {
			return allowsHTTPRoutes(l) && r.allowsNamespace(l, route.Namespace)
		}},
		{gatewayv1.RouteReasonNoMatchingListenerHostname, "shares a hostname with the route", func(l *listener) bool {
			return len(sharedHosts(l.host(), route.Spec.Hostnames)) > 0
		}},
	} {
		if listeners = filter(listeners, step.keep); len(listeners) == 0 {
			problem := endpoint.Pending(endpoint.NotAccepted, "no listener of %s %s (%s)", parent, step.text, step.reason)
			problem.Reason = string(step.reason)
			return nil, problem
		}
	}
	for _, l := range listeners {
		l.route = status
	}
	return listeners, nil
}

func allowsHTTPRoutes(l *listener) bool {
	if l.Protocol != gatewayv1.HTTPProtocolType && l.Protocol != gatewayv1.HTTPSProtocolType {
		return false
	}
	return l.AllowedRoutes == nil || len(l.AllowedRoutes.Kinds) == 0 ||
		slices.ContainsFunc(l.AllowedRoutes.Kinds, func(kind gatewayv1.RouteGroupKind) bool { return kind.Kind == "HTTPRoute" })
}

func (r *resolver) allowsNamespace(l *listener, name string) bool {
	allowed := ptr.Deref(ptr.Deref(l.AllowedRoutes, gatewayv1.AllowedRoutes{}).Namespaces, gatewayv1.RouteNamespaces{})
	switch ptr.Deref(allowed.From, gatewayv1.NamespacesFromSame) {
	case gatewayv1.NamespacesFromAll:
		return true
	case gatewayv1.NamespacesFromSelector:
		namespace, _ := kube.Namespaces.Get(r.reader, "", name)
		if namespace == nil {
			// Its labels are hidden, so the route's Accepted condition has to tell.
			return true
		}
		selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
		return err == nil && selector.Matches(labels.Set(namespace.Labels))
	default:
		return name == l.namespace
	}
}
