package resolve

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// servicePorts is a Service with the port that the query chose.
type servicePorts struct {
	*corev1.Service
	chosen corev1.ServicePort
}

// portNumber gives the number by which a port is reached, or 0 if it is not.
type portNumber func(corev1.ServicePort) int

func servicePort(port corev1.ServicePort) int { return int(port.Port) }
func nodePort(port corev1.ServicePort) int    { return int(port.NodePort) }

func (r *resolver) service(service *corev1.Service) (ways, *endpoint.Problem) {
	r.Settings = ServiceSettings(service)
	chosen, problem := r.choosePort(service)
	if problem != nil {
		return ways{}, problem
	}
	s := servicePorts{service, chosen}
	r.Backends = []Backend{s.backend()}
	r.H2C = ptr.Deref(chosen.AppProtocol, "") == "kubernetes.io/h2c"
	r.PortByDefault = r.query.ServicePort == "" && len(service.Spec.Ports) > 1
	if !isTCP(chosen) {
		r.Unprobeable = string(chosen.Protocol)
	}

	var w ways
	w.inside, w.noInside = r.serviceInside(s)
	direct := r.serviceEntrance(s, servicePort, false)
	externalIPs := through(direct, endpoint.ViaExternalIP, r.published(service.Spec.ExternalIPs...))

	switch service.Spec.Type {
	case corev1.ServiceTypeLoadBalancer:
		r.loadBalancer(s, externalIPs, &w)
	case corev1.ServiceTypeNodePort:
		w.ports = []endpoint.Entrance{r.serviceEntrance(s, nodePort, false)}
		w.outside, w.noOutside = r.onNodes(s, w.ports[0])
		if len(externalIPs.Addresses) > 0 {
			w.outside = append(w.outside, externalIPs)
		}
	case corev1.ServiceTypeExternalName:
		w.ports = []endpoint.Entrance{direct}
		r.onlyIfAddressed(through(direct, endpoint.ViaObjectURL, r.published(service.Spec.ExternalName)),
			"its externalName has no meaning outside the cluster", &w)
	default:
		w.ports = []endpoint.Entrance{direct}
		r.onlyIfAddressed(externalIPs, "a Service of type ClusterIP has no address outside the cluster", &w)
	}
	return w, nil
}

// ServiceSettings returns what a Service asks of a cloud.
func ServiceSettings(service *corev1.Service) endpoint.Settings {
	return settingsOf(service.Annotations, ptr.Deref(service.Spec.LoadBalancerClass, ""))
}

func (r *resolver) onlyIfAddressed(entrance endpoint.Entrance, otherwise string, w *ways) {
	if len(entrance.Addresses) > 0 {
		w.outside = []endpoint.Entrance{entrance}
		return
	}
	w.nothingPublished = true
	w.noOutside = endpoint.Final(endpoint.NoSuchURL, "%s", otherwise).
		Advise(`Set from = "cluster" if the URL is for pods. Otherwise make it a LoadBalancer or NodePort, or wait for its Ingress or route.`)
}

func (r *resolver) loadBalancer(s servicePorts, externalIPs endpoint.Entrance, w *ways) {
	balancer := r.serviceEntrance(s, servicePort, true)
	w.ports = []endpoint.Entrance{balancer}
	texts, portError := balancerStatus(s.Service, s.chosen)
	addresses := r.published(texts...)
	r.StatusEmpty = len(addresses) == 0
	w.noOutside = unpublished(endpoint.BalancerPending, "the load balancer", texts)

	switch {
	case len(addresses) > 0:
		w.outside = []endpoint.Entrance{through(balancer, endpoint.ViaLoadBalancer, addresses)}
	case portError != "":
		w.noOutside = endpoint.Pending(endpoint.BalancerPending, "the load balancer reports %s for port %d", message.Printable(portError, 100), s.chosen.Port)
	case len(externalIPs.Addresses) > 0:
		w.outside = []endpoint.Entrance{externalIPs}
	case r.query.NodePortFallback && s.chosen.NodePort == 0:
		w.noOutside.Text += ", and the Service has no node ports to fall back on (allocateLoadBalancerNodePorts is false)"
	case r.query.NodePortFallback:
		w.ports = []endpoint.Entrance{r.serviceEntrance(s, nodePort, false), balancer}
		w.outside, w.noOutside = r.onNodes(s, w.ports[0])
	}
}

// balancerStatus returns the published addresses, less those that report an error for the port.
func balancerStatus(service *corev1.Service, port corev1.ServicePort) (texts []string, portError string) {
	for _, entry := range service.Status.LoadBalancer.Ingress {
		failed := slices.IndexFunc(entry.Ports, func(status corev1.PortStatus) bool {
			return status.Port == port.Port && status.Protocol == port.Protocol && ptr.Deref(status.Error, "") != ""
		})
		if failed >= 0 {
			portError = max(portError, *entry.Ports[failed].Error)
		} else {
			texts = append(texts, entry.IP, entry.Hostname)
		}
	}
	return texts, portError
}

func (r *resolver) onNodes(s servicePorts, entrance endpoint.Entrance) ([]endpoint.Entrance, *endpoint.Problem) {
	addresses, problem := r.nodeAddresses(s)
	if problem != nil {
		return nil, problem
	}
	return []endpoint.Entrance{through(entrance, endpoint.ViaNodePort, addresses)}, nil
}

// serviceEntrance gives the URLs of all ports. Only at the balancer do a cloud's TLS annotations count.
func (r *resolver) serviceEntrance(s servicePorts, number portNumber, atBalancer bool) endpoint.Entrance {
	urlOf := func(port corev1.ServicePort, fallback string) endpoint.URL {
		scheme := portScheme(port, fallback)
		if atBalancer {
			scheme = withCloudTLS(s.Annotations, port, scheme)
		}
		return endpoint.URL{Scheme: scheme, Port: number(port)}
	}
	entrance := endpoint.Entrance{URL: urlOf(s.chosen, r.query.ProbeScheme), URLs: map[string]endpoint.URL{}}
	entrance.URL.Scheme = r.schemeOr(entrance.URL.Scheme)
	for _, port := range s.Spec.Ports {
		if number(port) != 0 {
			entrance.URLs[portKey(port)] = urlOf(port, "")
		}
	}
	entrance.URLs[portKey(s.chosen)] = entrance.URL
	return entrance
}
