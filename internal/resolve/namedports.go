package resolve

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// withNamedPorts numbers the listeners that an object only names, and drops the routes of those that are not exposed.
// Such routes all have one frontend.
func (in inputs) withNamedPorts(routes []kind.Route) ([]kind.Route, *endpoint.Problem) {
	if !slices.ContainsFunc(routes, func(r kind.Route) bool { return r.URL.Port == 0 && r.Listener != "" }) {
		return routes, nil
	}
	frontend := *routes[0].Frontend
	search, problem := in.findController(&frontend)
	if problem != nil {
		return nil, problem
	}
	number := func(name string, known int) int {
		if known != 0 || search.Service == nil {
			return known
		}
		for _, port := range kube.Filter(search.Service.Spec.Ports, kube.IsTCP) {
			if hasName(port, name) {
				return int(port.Port)
			}
		}
		return 0
	}
	frontend.Listeners = nil
	for _, l := range routes[0].Frontend.Listeners {
		l.Port = cmp.Or(number(l.Name, l.Port), in.query.ExternalPort)
		if l.Port != 0 {
			frontend.Listeners = append(frontend.Listeners, l)
		}
	}
	var numbered []kind.Route
	for _, route := range routes {
		route.Frontend = &frontend
		route.URL.Port = cmp.Or(number(route.Listener, route.URL.Port), in.query.ExternalPort)
		if route.URL.Port != 0 {
			numbered = append(numbered, route)
		}
	}
	switch {
	case len(numbered) > 0:
		return numbered, nil
	case search.Service == nil:
		return nil, notExposed(search)
	}
	return nil, endpoint.Problemf(endpoint.NoUsableAddress,
		"the controller's Service %s has no port named %s; its ports are %s",
		kube.NameOf(search.Service), routes[0].Listener, kube.ListPorts(search.Service)).
		Advise("Expose it there under that name, set {ingress_controller} to a Service that does, or set {external_port}.")
}

func hasName(port corev1.ServicePort, name string) bool {
	return port.Name == name || port.TargetPort.StrVal == name
}
