package resolve

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func (r *resolver) serviceInside(s servicePorts) (endpoint.Entrance, *endpoint.Problem) {
	addresses, number, problem := r.clusterAddresses(s)
	if number(s.chosen) == 0 {
		return endpoint.Entrance{}, problem
	}
	entrance, _ := remap(r.serviceEntrance(s, number, false), r.inCluster(s.Service))
	return through(entrance, endpoint.ViaCluster, addresses), problem
}

// inCluster gives URLs the Service's in-cluster name.
func (r *resolver) inCluster(service *corev1.Service) func(endpoint.URL) (endpoint.URL, bool) {
	return func(url endpoint.URL) (endpoint.URL, bool) {
		url.Host = service.Name + "." + service.Namespace + ".svc." + r.site.ClusterDomain
		return url, true
	}
}

// clusterAddresses returns what the Service's in-cluster name resolves to, and its ports there.
func (r *resolver) clusterAddresses(s servicePorts) ([]endpoint.Address, portNumber, *endpoint.Problem) {
	if s.Spec.ClusterIP == corev1.ClusterIPNone {
		return r.headlessAddresses(s)
	}
	texts := append(clusterIPs(s.Service), s.Spec.ExternalName)
	addresses := slices.DeleteFunc(endpoint.ParseAddresses(texts...), endpoint.Address.IsLoopback)
	if len(addresses) == 0 {
		return nil, servicePort, endpoint.Pending(endpoint.NoUsableAddress, "Service %s/%s has no usable in-cluster address", s.Namespace, s.Name)
	}
	return addresses, servicePort, nil
}

// headlessAddresses returns the ready pods. Nothing translates ports for them, so callers use the target port.
func (r *resolver) headlessAddresses(s servicePorts) ([]endpoint.Address, portNumber, *endpoint.Problem) {
	ready, err := r.readyEndpoints(s)
	number := func(port corev1.ServicePort) int {
		if port.Name == s.chosen.Name && len(ready) > 0 {
			return ready[0].port
		}
		return port.TargetPort.IntValue()
	}
	if err != nil {
		if err.Has(endpoint.Forbidden) && number(s.chosen) != 0 {
			name, _ := r.inCluster(s.Service)(endpoint.URL{})
			return endpoint.ParseAddresses(name.Host), number, nil
		}
		return nil, number, err.Problem()
	}
	var texts []string
	for _, pod := range ready {
		if pod.port == ready[0].port {
			texts = append(texts, pod.address)
		}
	}
	if addresses := r.someOf(endpoint.ParseAddresses(texts...)); len(addresses) > 0 {
		return addresses, number, nil
	}
	return nil, number, s.backend().lacks("the headless %s has no ready endpoint", s.backend())
}
