package diagnose

import (
	"fmt"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

func ingressWithoutController(q *inquiry) *finding {
	ingress, ok := q.Object.(*networkingv1.Ingress)
	if !ok || !q.is(endpoint.NoStatus, endpoint.NoRoute) || (q.is(endpoint.NoStatus) && q.Problem.Advice != "") {
		return nil
	}
	events, _ := q.events(ingress)
	if found := controllerError(events); found != nil {
		return found
	}
	class, err := resolve.IngressClassOf(q, ingress)
	noticed := len(events) > 0 || len(ingress.Finalizers) > 0
	if class == nil && err == nil && !noticed && q.StatusEmpty {
		return q.missingIngressClass(ingress)
	}

	const elsewhere = `set ingress_controller to the "namespace/name" of a Service that exposes the controller, or external_address.`
	switch {
	case q.is(endpoint.NoRoute):
		return q.traefikWithoutTLS(ingress, class)
	case q.Front != nil:
		return &finding{
			cause: fmt.Sprintf("The controller publishes no usable status, and its Service %s, of type %s, has no address outside the cluster.", nameOf(q.Front), q.Front.Spec.Type),
			next:  `Make that Service a LoadBalancer or NodePort, or set external_address. If the URL is for pods, set from = "cluster".`,
		}
	case noticed:
		return &finding{
			cause: "A controller has seen the Ingress but published no status. It may still be making a balancer, or not be set up to publish one.",
			next:  "Raise timeout for a cloud's balancer. Otherwise turn on the controller's status publishing, or " + elsewhere,
		}
	case class == nil:
		return &finding{cause: "No controller has published a status, and the IngressClass cannot be read.", next: "Check that the controller runs, or " + elsewhere}
	}
	return &finding{
		cause: fmt.Sprintf("Probably no controller runs for the class %s (%s): the Ingress has no events, and %s.",
			class.Name, class.Spec.Controller, q.FrontMissing),
		next: "Install the controller. If it does run, it publishes no status: " + elsewhere,
	}
}

func (q *inquiry) traefikWithoutTLS(ingress *networkingv1.Ingress, class *networkingv1.IngressClass) *finding {
	const annotation = "traefik.ingress.kubernetes.io/router.tls"
	if class == nil || !strings.HasPrefix(class.Spec.Controller, "traefik.io/") || ingress.Annotations[annotation] != "" || q.Entrances[0].URL.Scheme != "https" {
		return nil
	}
	return &finding{
		cause: "Traefik may have no HTTPS route: spec.tls gives it a certificate, but turns TLS on only where the entry point has it by default.",
		next:  `Add the annotation ` + annotation + `: "true", or set url_scheme = "http". If the 404 is the application's own, set probe.path.`,
	}
}

func (q *inquiry) missingIngressClass(ingress *networkingv1.Ingress) *finding {
	name := resolve.IngressClassName(ingress)
	if strings.HasPrefix(name, "gce") && ingress.Annotations["kubernetes.io/ingress.class"] == "" {
		return &finding{
			cause: "GKE's controller ignores an Ingress that names its class in spec.ingressClassName.",
			next:  fmt.Sprintf("Use the annotation kubernetes.io/ingress.class: %s instead.", message.Printable(name, 60)),
		}
	}
	classes, _ := q.Read(kube.Ref{Resource: kube.IngressClasses.Resource, Sample: true})
	there := offer("The cluster has", closestFirst(name, classes))
	if there == "" {
		there = " The cluster has no IngressClass at all."
	}
	found := &finding{
		cause: fmt.Sprintf("There is no IngressClass %s, so probably no controller serves the Ingress.%s", quote(name), there),
		next:  "Set spec.ingressClassName to a class that exists, or install a controller.",
	}
	if name == "" {
		found.cause = "The Ingress names no class and there is no default class, so probably no controller serves it." + there
	}
	return found
}
