package resolve

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// forward finds the pods to reach by port-forward: the Service's own, or the controller's.
// It is zero unless the query asks for them.
func (in inputs) forward(s selection, search controller.Search) (Forward, *endpoint.Problem) {
	if !in.query.ThroughAPI {
		return Forward{}, nil
	}
	if service := s.route.Frontend.Service; service != nil {
		return in.forwardTo(portOf{service, s.probed[0].Port}, in.portsGroup(s, servicePort, nil))
	}
	rules := in.group(s)
	port, problem := controllerPort(search, rules.URL)
	if problem != nil {
		return Forward{}, problem
	}
	group, _ := onService(port.Service, rules, servicePort)
	return in.forwardTo(port, group)
}

func (in inputs) forwardTo(port portOf, group endpoint.Group) (Forward, *endpoint.Problem) {
	backend := port.backend()
	if !kube.IsTCP(port.ServicePort) {
		return Forward{}, endpoint.Problemf(endpoint.NoSuchURL, "the port %s is %s, and a port-forward carries only TCP",
			kube.PortLabel(port.ServicePort), port.Protocol).Advise("Set {service_port} to a TCP port.")
	}
	ready, err := in.readyEndpoints(port)
	if err != nil {
		return Forward{}, err.Problem()
	}
	pods := kube.Filter(ready, func(e readyEndpoint) bool { return e.pod != "" })
	if port.Spec.Type == corev1.ServiceTypeExternalName || (len(pods) == 0 && len(ready) > 0) {
		return Forward{}, endpoint.Problemf(endpoint.NoSuchURL, "%s leads to no pods, and a port-forward reaches only pods",
			backend).
			Advise("Connect to what it stands for directly, or use a Service that selects a proxy's pods.")
	}

	forward := Forward{Group: group}
	for _, one := range pods {
		name := endpoint.ObjectName{Namespace: backend.Namespace, Name: one.pod}
		if one.serving && !slices.ContainsFunc(forward.Pods, func(pod Pod) bool { return pod.ObjectName == name }) {
			forward.Pods = append(forward.Pods, Pod{name, map[int]int{int(port.Port): one.port}})
		}
	}
	for _, other := range kube.Filter(port.Spec.Ports, kube.IsTCP) {
		listed, _ := in.readyEndpoints(portOf{port.Service, other})
		for _, one := range listed {
			if i := slices.IndexFunc(forward.Pods, func(pod Pod) bool { return pod.Name == one.pod }); i >= 0 {
				forward.Pods[i].Ports[int(other.Port)] = one.port
			}
		}
	}
	if len(forward.Pods) == 0 {
		return Forward{}, lacking(backend, "%s has no ready endpoint for port %s", backend, backend.Port)
	}
	return forward, nil
}

// PodsOf finds the ready pods behind a backend. The group has only the backend's port.
func PodsOf(reader kube.Reader, backend kind.Backend) (Forward, *endpoint.Problem) {
	service, err := kube.Services.Get(reader, backend.Namespace, backend.Name)
	if service == nil {
		return Forward{}, cmp.Or(err.Problem(), kind.MissingBackend(kube.Services.Kind, backend.ObjectName))
	}
	port, _ := kube.FindPort(service, backend.Port)
	return inputs{reader: reader}.forwardTo(portOf{service, port}, endpoint.Group{URL: endpoint.URL{Port: int(port.Port)}})
}
