package controller

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Listeners are the ports on which a controller serves an Ingress. 0 is none.
type Listeners struct {
	HTTP, HTTPS int
	// AllHosts serves HTTPS whatever spec.tls says.
	AllHosts bool
}

// ListenersOf returns the ports on which the controller serves an Ingress.
func (p *Profile) ListenersOf(ingress *networkingv1.Ingress) (Listeners, *endpoint.Problem) {
	listeners := Listeners{HTTP: 80, HTTPS: 443}
	if p.Listeners != nil {
		var problem *endpoint.Problem
		listeners, problem = p.Listeners(ingress, listeners)
		if problem != nil {
			return listeners, problem
		}
	}
	// The status decides between the two usual ports, and says nothing against others.
	usual := (listeners.HTTP == 0 || listeners.HTTP == 80) && (listeners.HTTPS == 0 || listeners.HTTPS == 443)
	switch http, https := statusHasPort(ingress, 80), statusHasPort(ingress, 443); {
	case !usual || http == https:
		return listeners, nil
	case https:
		return Listeners{HTTPS: 443}, nil
	}
	return Listeners{HTTP: 80}, nil
}

func statusHasPort(ingress *networkingv1.Ingress, port int32) bool {
	return slices.ContainsFunc(ingress.Status.LoadBalancer.Ingress, func(entry networkingv1.IngressLoadBalancerIngress) bool {
		return slices.ContainsFunc(entry.Ports, func(status networkingv1.IngressPortStatus) bool { return status.Port == port })
	})
}
