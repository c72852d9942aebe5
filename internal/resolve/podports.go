package resolve

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// endpointsByPodPort returns the ready endpoints of a backend that does not go by one of the Service's ports.
func (in inputs) endpointsByPodPort(backend kind.Backend, service *corev1.Service) ([]readyEndpoint, Gates) {
	var ready []readyEndpoint
	var ports []int
	var first corev1.ServicePort
	for _, port := range kube.Filter(service.Spec.Ports, kube.IsTCP) {
		all, err := in.readyEndpoints(portOf{service, port})
		if err != nil {
			return nil, unreadable(err)
		}
		for _, one := range all {
			ports = withPorts(ports, one.port)
		}
		used := kube.Filter(all, func(one readyEndpoint) bool { return backend.PodPort == 0 || one.port == backend.PodPort })
		// Each port lists the same pods, which must count only once.
		if len(ready) == 0 {
			ready = used
			first = port
		}
	}
	switch {
	case backend.PodPort != 0 && len(ports) > 0 && !slices.Contains(ports, backend.PodPort):
		problem := endpoint.Problemf(endpoint.BackendMissing,
			"its targetPort %d must be a port of the pods, but %s leads to their %s",
			backend.PodPort, backend, portsText(ports)).
			Advise("Set spec.port.targetPort to that number, or to the name of the Service's port.")
		return nil, Gates{NotReady: problem}
	case backend.PodPort == 0 && len(ports) > 1 && len(service.Spec.Ports) > 1:
		return ready, Gates{Warnings: endpoint.Warnings{endpoint.Warningf(endpoint.AnotherPort,
			"It names no port, so requests go to any of the %s behind %s, and the answer may have come from the wrong one. "+
				"Set spec.port.targetPort, for example to %s.", portsText(ports), backend, first.Name)}}
	}
	return ready, Gates{}
}

// withoutPortsOf leaves out the ports that the controller's Service has too. That Service may be nil.
func withoutPortsOf(controller *corev1.Service, ports []int) []int {
	if controller == nil {
		return ports
	}
	return kube.Filter(ports, func(port int) bool {
		_, isOffered := kube.FindPort(controller, strconv.Itoa(port))
		return !isOffered
	})
}

func portsText(ports []int) message.Text {
	if len(ports) == 1 {
		return message.Textf("port %d", ports[0])
	}
	return message.Textf("ports %s", message.List(ports))
}
