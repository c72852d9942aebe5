package resolve

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// ways hands the object to the rules of its kind.
func (r *resolver) ways() (ways, *endpoint.Problem) {
	switch object := r.Object.(type) {
	case *corev1.Service:
		return r.service(object)
	case *networkingv1.Ingress:
		return r.ingress(object)
	case *gatewayv1.Gateway:
		return r.gateway(object)
	case *gatewayv1.HTTPRoute:
		return r.httpRoute(object)
	case *kube.KnativeService:
		return r.knativeService(object)
	}
	panic(fmt.Sprintf("no rules for %T", r.Object))
}
