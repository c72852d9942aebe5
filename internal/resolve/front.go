package resolve

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// behindFront returns the ways to rules that a controller serves: by the
// object's own status, and where that is of no use, by the controller's Service.
func (r *resolver) behindFront(rules endpoint.Entrance, subject string, status []string) ways {
	addresses := r.published(status...)
	w := ways{ports: []endpoint.Entrance{rules}, noOutside: unpublished(endpoint.NoStatus, subject, status)}
	if r.Front == nil {
		r.StatusEmpty = len(addresses) == 0
		w.outside = addressed(through(rules, endpoint.ViaLoadBalancer, addresses))
		w.noInside = endpoint.Pending(endpoint.NoStatus, "the controller's Service was not found: %s", r.FrontMissing).
			Advise(`Set ingress_controller to its "namespace/name".`)
		return w
	}

	inCluster := endpoint.ParseAddresses(clusterIPs(r.Front)...)
	addresses = filter(addresses, func(a endpoint.Address) bool { return !slices.Contains(inCluster, a) })
	r.StatusEmpty = len(addresses) == 0
	port, exposed := frontPort(r.Front, rules.URL.Port)
	if !exposed {
		w.outside = addressed(through(rules, endpoint.ViaLoadBalancer, addresses))
		w.noInside = endpoint.Pending(endpoint.NoUsableAddress, "the controller's Service %s/%s has no port for %d; its ports are %s",
			r.Front.Namespace, r.Front.Name, rules.URL.Port, listPorts(r.Front)).Advise("Expose that port on the controller's Service.")
		w.noOutside = w.noInside
		return w
	}

	front := servicePorts{r.Front, port}
	w.inside, w.noInside = r.frontInside(front, rules)
	fromStatus := through(rules, endpoint.ViaLoadBalancer, addresses)
	if overlap(addresses, ownAddresses(r.Front)) {
		fromStatus = through(r.atBalancer(rules), endpoint.ViaLoadBalancer, addresses)
	}
	w.outside = addressed(fromStatus)
	if onNodePorts, ok := r.onNodePorts(rules); ok {
		w.ports = []endpoint.Entrance{onNodePorts, rules}
	}
	doubtful, problem := r.isDoubtful(addresses)
	if !doubtful && problem == nil {
		return w
	}

	var fallbacks []endpoint.Entrance
	if problem == nil {
		fallbacks, problem = r.frontOutside(front, rules)
	}
	w.noOutside = cmp.Or(problem, w.noOutside)
	// With part of the order unknown, a later candidate must not pass for the best.
	if problem != nil && problem.Code.IsAccess() && problem.Code != endpoint.Forbidden {
		w.outside = nil
		return w
	}
	for _, fallback := range fallbacks {
		if fallback.URL != fromStatus.URL || !slices.Equal(fallback.Addresses, addresses) {
			w.outside = append(w.outside, fallback)
		}
	}
	balancerPending := problem != nil && problem.Code == endpoint.BalancerPending
	w.nothingPublished = !balancerPending && len(addresses) == 0 && !slices.ContainsFunc(fallbacks, isPublished)
	return w
}

func addressed(entrance endpoint.Entrance) []endpoint.Entrance {
	if len(entrance.Addresses) == 0 {
		return nil
	}
	return []endpoint.Entrance{entrance}
}

// isPublished is false for the last resorts, which are worse for a pod than the in-cluster name.
func isPublished(entrance endpoint.Entrance) bool {
	isLastResort := entrance.Via == endpoint.ViaNodePort || entrance.Via == endpoint.ViaLocalhost
	return !isLastResort || endpoint.ExposureOf(entrance.Addresses) == endpoint.Public
}

// isDoubtful reports a status that may not be where the controller listens: empty, loopback or a node's address.
func (r *resolver) isDoubtful(status []endpoint.Address) (bool, *endpoint.Problem) {
	if len(status) == 0 || slices.ContainsFunc(status, endpoint.Address.IsLoopback) {
		return true, nil
	}
	hasFallbacks := r.Front.Spec.Type != corev1.ServiceTypeClusterIP || len(r.Front.Spec.ExternalIPs) > 0
	if !hasFallbacks || !status[0].IsIP() || overlap(status, ownAddresses(r.Front)) {
		return false, nil
	}
	nodes, err := NodeIPs(r.reader)
	return overlap(status, nodes), unlessForbidden(err)
}

// frontOutside lists the ways in through the controller's Service, best first.
func (r *resolver) frontOutside(front servicePorts, rules endpoint.Entrance) ([]endpoint.Entrance, *endpoint.Problem) {
	var problem *endpoint.Problem
	texts, _ := balancerStatus(front.Service, front.chosen)
	entrances := addressed(through(r.atBalancer(rules), endpoint.ViaLoadBalancer, r.published(texts...)))
	if len(entrances) == 0 && front.Spec.Type == corev1.ServiceTypeLoadBalancer {
		problem = unpublished(endpoint.BalancerPending, "the load balancer of the controller's Service "+front.Namespace+"/"+front.Name, texts)
	}
	direct, _ := r.onFront(rules, servicePort)
	entrances = append(entrances, addressed(through(direct, endpoint.ViaExternalIP, r.published(front.Spec.ExternalIPs...)))...)

	onNodePorts, ok := r.onNodePorts(rules)
	if !ok {
		return entrances, problem
	}
	entrances = append(entrances, addressed(through(onNodePorts, endpoint.ViaAnnotation, r.published(front.Annotations["skypilot.co/external-ip"])))...)
	nodes, problem := r.onNodes(front, onNodePorts)
	entrances = append(entrances, nodes...)
	if r.site.APIOnLoopback && !r.site.InPod {
		entrances = append(entrances, through(onNodePorts, endpoint.ViaLocalhost, []endpoint.Address{endpoint.Localhost}))
	}
	return entrances, problem
}

// onNodePorts is false for a balancer that has an address or is merely pending.
func (r *resolver) onNodePorts(rules endpoint.Entrance) (endpoint.Entrance, bool) {
	texts, _ := balancerStatus(r.Front, corev1.ServicePort{})
	allowed := r.Front.Spec.Type == corev1.ServiceTypeNodePort || (r.query.NodePortFallback && len(r.published(texts...)) == 0)
	entrance, ok := r.onFront(rules, nodePort)
	return entrance, ok && allowed
}

// onFront moves rules from the controller's own ports to those of its Service.
func (r *resolver) onFront(rules endpoint.Entrance, number portNumber) (endpoint.Entrance, bool) {
	return remap(rules, func(url endpoint.URL) (endpoint.URL, bool) {
		port, ok := frontPort(r.Front, url.Port)
		url.Port = number(port)
		return url, ok && url.Port != 0
	})
}

// atBalancer is onFront, with HTTP rules moved to HTTPS where the cloud's balancer ends TLS.
func (r *resolver) atBalancer(rules endpoint.Entrance) endpoint.Entrance {
	entrance, _ := r.onFront(rules, servicePort)
	secure, ok := frontPort(r.Front, 443)
	if !ok || r.query.Scheme != "" || withCloudTLS(r.Front.Annotations, secure, "http") != "https" {
		return entrance
	}
	entrance, _ = remap(entrance, func(url endpoint.URL) (endpoint.URL, bool) {
		if url.Scheme == "http" {
			url.Scheme, url.Port = "https", int(secure.Port)
		}
		return url, true
	})
	return entrance
}

func (r *resolver) frontInside(front servicePorts, rules endpoint.Entrance) (endpoint.Entrance, *endpoint.Problem) {
	addresses, number, problem := r.clusterAddresses(front)
	entrance, ok := r.onFront(rules, number)
	if !ok {
		return endpoint.Entrance{}, problem
	}
	entrance, _ = remap(entrance, r.inCluster(front.Service))
	return through(entrance, endpoint.ViaCluster, addresses), problem
}

// webPorts are the names and numbers that charts give the two web ports of a controller's Service.
// Traefik listens on 8000 and 8443, which is what a Gateway's listeners must say.
var webPorts = map[int][]string{
	80:   {"http", "web", "http2", "kong-proxy"},
	8000: {"web"},
	443:  {"https", "websecure", "kong-proxy-tls"},
	8443: {"websecure"},
}

// frontPort finds the port of a controller's Service that leads to the given listener.
func frontPort(service *corev1.Service, listener int) (corev1.ServicePort, bool) {
	for _, leadsThere := range []func(corev1.ServicePort) bool{
		func(port corev1.ServicePort) bool { return int(port.Port) == listener },
		func(port corev1.ServicePort) bool { return port.TargetPort.IntValue() == listener && listener != 0 },
		func(port corev1.ServicePort) bool { return slices.Contains(webPorts[listener], port.Name) },
	} {
		if i := slices.IndexFunc(service.Spec.Ports, leadsThere); i >= 0 {
			return service.Spec.Ports[i], true
		}
	}
	return corev1.ServicePort{}, false
}
