package resolve

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

func (in inputs) clusterName(service *corev1.Service) string {
	return service.Name + "." + service.Namespace + ".svc." + in.site.ClusterDomain
}

// inCluster gives a group the Service's in-cluster name, and the addresses behind that.
func (in inputs) inCluster(group endpoint.Group, service *corev1.Service, addresses []endpoint.Address) endpoint.Group {
	group, _ = group.Map(func(url endpoint.URL) (endpoint.URL, bool) {
		url.Host = in.clusterName(service)
		return url, true
	})
	return group.WithAddresses(endpoint.ViaCluster, addresses)
}

func (in inputs) controllerInside(port portOf, rules endpoint.Group) (endpoint.Group, *endpoint.Problem) {
	addresses, number, problem := in.clusterAddresses(port)
	group, ok := onService(port.Service, rules, number)
	if !ok {
		return endpoint.Group{}, problem
	}
	return in.inCluster(group, port.Service, addresses), problem
}

// ownInside is for an object that has a URL of its own for pods.
func (in inputs) ownInside(url endpoint.URL) (endpoint.Group, *endpoint.Problem) {
	addresses := slices.DeleteFunc(endpoint.ParseAddresses(url.Host), endpoint.Address.IsLoopback)
	if len(addresses) == 0 {
		return endpoint.Group{}, endpoint.Problemf(endpoint.NoStatus, "the %s has no in-cluster URL yet", in.query.Kind)
	}
	if scheme := in.query.Scheme; scheme != "" {
		if url.Port == endpoint.DefaultPort(url.Scheme) {
			url.Port = cmp.Or(endpoint.DefaultPort(scheme), url.Port)
		}
		url.Scheme = scheme
	}
	group := endpoint.Group{URL: url, URLs: map[string]endpoint.URL{url.Host + cmp.Or(url.Path, "/"): url}, PlainPort: 80}
	return group.WithAddresses(endpoint.ViaCluster, addresses), nil
}

// clusterAddresses returns what the Service's in-cluster name resolves to, and its ports there.
func (in inputs) clusterAddresses(port portOf) ([]endpoint.Address, portNumber, *endpoint.Problem) {
	if port.Spec.ClusterIP == corev1.ClusterIPNone {
		return in.headlessAddresses(port)
	}
	texts := append(kube.ClusterIPs(port.Service), port.Spec.ExternalName)
	addresses := slices.DeleteFunc(endpoint.ParseAddresses(texts...), endpoint.Address.IsLoopback)
	if len(addresses) == 0 {
		return nil, servicePort, endpoint.Problemf(endpoint.NoUsableAddress, "%s has no usable in-cluster address",
			port.backend())
	}
	return addresses, servicePort, nil
}

// headlessAddresses returns the ready pods. Nothing translates ports for them, so callers use the target port.
func (in inputs) headlessAddresses(port portOf) ([]endpoint.Address, portNumber, *endpoint.Problem) {
	ready, err := in.readyEndpoints(port)
	number := func(other corev1.ServicePort) int {
		if listed, _ := in.readyEndpoints(portOf{port.Service, other}); len(listed) > 0 {
			return listed[0].port
		}
		return other.TargetPort.IntValue()
	}
	if err.Has(endpoint.Forbidden) && number(port.ServicePort) != 0 {
		return endpoint.ParseAddresses(in.clusterName(port.Service)), number, nil
	}
	var texts []string
	for _, pod := range ready {
		if pod.port == ready[0].port {
			texts = append(texts, pod.address)
		}
	}
	if addresses := in.someOf(endpoint.ParseAddresses(texts...)); len(addresses) > 0 {
		return addresses, number, nil
	}
	return nil, number, cmp.Or(err.Problem(), lacking(port.backend(), "the headless %s has no ready endpoint",
		port.backend()))
}

// InClusterAdvice is the whole setting that gives a working in-cluster URL on this machine.
func InClusterAdvice(query endpoint.Query, site endpoint.Site) message.Text {
	var settings []message.Text
	if query.From != endpoint.FromAuto || site.InCluster {
		settings = append(settings, message.Textf(`{from="cluster"}`))
	}
	if !site.InCluster && !query.ThroughAPI {
		settings = append(settings, message.Textf(`{probe.through="api_server"}`))
	}
	return message.Textf("If the URL is for pods, set %s.",
		message.Or(message.Join(" and ", settings...), message.Textf(`{from="cluster"}`)))
}
