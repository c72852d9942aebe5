package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// listener is a listener of a Gateway or of one of its ListenerSets.
type listener struct {
	gatewayv1.Listener
	gateway *gatewayv1.Gateway
	// namespace is that of the object that declares the listener.
	namespace string
	status    conditions
	// route holds the conditions of a route under this listener's parent.
	route conditions
}

func gatewayListeners(gateway *gatewayv1.Gateway) []*listener {
	var listeners []*listener
	for _, spec := range gateway.Spec.Listeners {
		status := conditions{subject: fmt.Sprintf("listener %s of Gateway %s/%s", spec.Name, gateway.Namespace, gateway.Name), generation: gateway.Generation}
		if i := slices.IndexFunc(gateway.Status.Listeners, func(s gatewayv1.ListenerStatus) bool { return s.Name == spec.Name }); i >= 0 {
			status.list = gateway.Status.Listeners[i].Conditions
		}
		listeners = append(listeners, &listener{Listener: spec, gateway: gateway, namespace: gateway.Namespace, status: status})
	}
	return listeners
}

func listenerSetListeners(set *gatewayv1.ListenerSet, gateway *gatewayv1.Gateway) []*listener {
	var listeners []*listener
	for _, spec := range set.Spec.Listeners {
		status := conditions{subject: fmt.Sprintf("listener %s of ListenerSet %s/%s", spec.Name, set.Namespace, set.Name), generation: set.Generation}
		if i := slices.IndexFunc(set.Status.Listeners, func(s gatewayv1.ListenerEntryStatus) bool { return s.Name == spec.Name }); i >= 0 {
			status.list = set.Status.Listeners[i].Conditions
		}
		listeners = append(listeners, &listener{Listener: gatewayv1.Listener(spec), gateway: gateway, namespace: set.Namespace, status: status})
	}
	return listeners
}

func (l *listener) host() string { return string(ptr.Deref(l.Hostname, "")) }

func (l *listener) scheme() string {
	switch l.Protocol {
	case gatewayv1.HTTPProtocolType, gatewayv1.HTTPSProtocolType, gatewayv1.TLSProtocolType, gatewayv1.UDPProtocolType:
		return strings.ToLower(string(l.Protocol))
	default:
		return "tcp"
	}
}

// lacksCertificate is true while the listener's Secret is missing, which may last until DNS points at the Gateway.
func (l *listener) lacksCertificate() bool {
	refs := l.status.current("ResolvedRefs")
	return refs != nil && refs.Status == metav1.ConditionFalse && refs.Reason == string(gatewayv1.ListenerReasonInvalidCertificateRef)
}

func (l *listener) rejectsRoute() bool {
	return l.route.forbid("Accepted", metav1.ConditionFalse) != nil
}

// notReady checks the conditions of the listener and its Gateway.
func (l *listener) notReady() *endpoint.Problem {
	gateway := conditions{subject: fmt.Sprintf("Gateway %s/%s", l.gateway.Namespace, l.gateway.Name), list: l.gateway.Status.Conditions, generation: l.gateway.Generation}
	conflict := l.status.forbid("Conflicted", metav1.ConditionTrue)
	if l.lacksCertificate() {
		// Only what a bad listener explains is excused.
		badListener := []string{"ListenersNotValid", "Invalid", "Pending"}
		return cmp.Or(conflict, gateway.forbid("Accepted", metav1.ConditionFalse, badListener...), gateway.forbid("Programmed", metav1.ConditionFalse, badListener...))
	}
	own := cmp.Or(conflict, l.status.forbid("ResolvedRefs", metav1.ConditionFalse),
		l.status.forbid("Accepted", metav1.ConditionFalse), l.status.forbid("Programmed", metav1.ConditionFalse))
	// A Gateway is marked down for any one bad listener. If ours is programmed, the fault is another's.
	if programmed := l.status.current("Programmed"); own == nil && programmed != nil && programmed.Status == metav1.ConditionTrue {
		if accepted := gateway.current("Accepted"); accepted != nil && accepted.Reason == string(gatewayv1.GatewayReasonListenersNotValid) {
			return nil
		}
	}
	return cmp.Or(own, gateway.require("Accepted", "Programmed"))
}

// orderListeners applies the listener argument, and puts HTTPS before HTTP before the rest.
func (r *resolver) orderListeners(listeners []*listener) ([]*listener, *endpoint.Problem) {
	wanted := r.query.Listener
	chosen := filter(listeners, func(l *listener) bool {
		return wanted == "" || string(l.Name) == wanted || strconv.Itoa(int(l.Port)) == wanted
	})
	if len(chosen) == 0 {
		var have []string
		for _, l := range listeners {
			have = append(have, fmt.Sprintf("%s (%s %d)", l.Name, l.Protocol, l.Port))
		}
		return nil, endpoint.Final(endpoint.NoSuchURL, "there is no listener %q; the listeners are %s", wanted, endpoint.Enumerate(have)).
			Advise("Set listener to one of those names or ports.")
	}
	slices.SortStableFunc(chosen, func(a, b *listener) int { return cmp.Compare(r.listenerRank(a), r.listenerRank(b)) })
	return chosen, nil
}

func (r *resolver) listenerRank(l *listener) int {
	switch {
	case l.rejectsRoute() && !l.lacksCertificate():
		return 4
	case suits(r.query.Scheme, l.scheme()):
		return 0
	case l.scheme() == "https":
		return 1
	case l.scheme() == "http":
		return 2
	}
	return 3
}

// listenerRule returns a rule for a host under a listener.
func (r *resolver) listenerRule(l *listener, host string) rule {
	return rule{host: host, listener: l, url: endpoint.URL{Scheme: r.schemeOr(l.scheme()), Host: r.urlHost(host, coversLabels), Port: int(l.Port)}}
}

// withPlainPorts notes for each rule where its Gateway serves the same over HTTP.
func withPlainPorts(rules []rule) []rule {
	for i, u := range rules {
		for _, plain := range slices.Backward(rules) {
			if plain.listener.scheme() == "http" && plain.listener.gateway.UID == u.listener.gateway.UID &&
				plain.path == u.path && (plain.host == "" || plain.url.Host == u.url.Host) {
				rules[i].plainPort = plain.url.Port
			}
		}
	}
	return rules
}
