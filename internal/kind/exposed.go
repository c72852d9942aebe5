package kind

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// IsExposed reports whether the object is meant to be reached from outside the cluster, whether or not that works.
func (d Description) IsExposed() bool {
	if len(d.Routes) == 0 {
		return !d.MeshOnly
	}
	frontend := d.Routes[0].Frontend
	if frontend.Service == nil {
		return frontend.NoOutside == nil
	}
	spec := frontend.Service.Spec
	hasOutsideType := spec.Type == corev1.ServiceTypeLoadBalancer || spec.Type == corev1.ServiceTypeNodePort
	return hasOutsideType || len(spec.ExternalIPs) > 0
}

// Addresses returns what is published for the routes, as written.
func (f *Frontend) Addresses() []string {
	if f.Service == nil {
		return f.Published
	}
	addresses := slices.Clone(f.Service.Spec.ExternalIPs)
	for _, entry := range f.Service.Status.LoadBalancer.Ingress {
		addresses = append(addresses, entry.IP, entry.Hostname)
	}
	return addresses
}

// WrittenHosts returns the hosts that an object names, which it has even while a fault leaves it without routes.
func (k *Kind) WrittenHosts(object kube.Object) []string {
	var hosts []string
	var hostnames []gatewayv1.Hostname
	switch object := object.(type) {
	case *gatewayv1.GRPCRoute:
		hostnames = object.Spec.Hostnames
	case *gatewayv1.TLSRoute:
		hostnames = object.Spec.Hostnames
	case *routerRoute:
		hosts = append(hosts, object.Spec.Host)
	}
	for _, hostname := range hostnames {
		hosts = append(hosts, string(hostname))
	}
	if k.Neighbours != nil {
		for _, key := range k.Neighbours.Index(object) {
			host, _, _ := strings.Cut(key, " ")
			hosts = append(hosts, host)
		}
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return host == "" })
}
