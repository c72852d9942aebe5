package controller

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const nlbClass = "service.k8s.aws/nlb"

// finalizerClasses gives the usual class of the controller whose finalizers start with each prefix.
var finalizerClasses = map[string]string{
	"service.k8s.aws/":                    nlbClass,
	"service.eks.amazonaws.com/":          "eks.amazonaws.com/nlb",
	"ingress.k8s.aws/":                    "alb",
	"group.ingress.k8s.aws/":              "alb",
	"networking.gke.io/ingress-finalizer": "gce",
}

// ClassByFinalizer returns the class of the controller that has taken an object on, or "" if no finalizer tells.
func ClassByFinalizer(finalizers []string) string {
	for _, finalizer := range finalizers {
		for prefix, class := range finalizerClasses {
			if strings.HasPrefix(finalizer, prefix) {
				return class
			}
		}
	}
	return ""
}

// BalancerClassOf returns the class that a Service has by its spec, by annotation or by default.
// It is "" for the cloud's own.
func BalancerClassOf(service *corev1.Service) string {
	if service.Spec.LoadBalancerClass != nil {
		return *service.Spec.LoadBalancerClass
	}
	if class := ClassByFinalizer(service.Finalizers); class != "" {
		return class
	}
	// With either value the cloud's own controller leaves the Service to the AWS Load Balancer Controller.
	balancerType := service.Annotations[awsType]
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && (balancerType == "external" || balancerType == "nlb-ip") {
		return nlbClass
	}
	return ""
}

// Envoy Gateway makes a Gateway's Service in its own namespace, where an owner reference cannot name the Gateway.
const (
	owningGatewayNamespace = "gateway.envoyproxy.io/owning-gateway-namespace"
	owningGatewayName      = "gateway.envoyproxy.io/owning-gateway-name"
)

// ServicesOfGatewaysIn selects the Services that are made elsewhere for the Gateways of a namespace.
func ServicesOfGatewaysIn(namespace string) string { return owningGatewayNamespace + "=" + namespace }

// OwningGateway returns the Gateway that a Service's labels name as its owner.
func OwningGateway(labels map[string]string) (endpoint.ObjectName, bool) {
	gateway := endpoint.ObjectName{Namespace: labels[owningGatewayNamespace], Name: labels[owningGatewayName]}
	return gateway, gateway.Namespace != "" && gateway.Name != ""
}
