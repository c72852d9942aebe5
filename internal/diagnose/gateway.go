package diagnose

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

func gatewayWithoutController(q *inquiry) *finding {
	gateway, ok := q.Object.(*gatewayv1.Gateway)
	if !ok {
		gateway, ok = q.Parent.(*gatewayv1.Gateway)
	}
	if !ok || !q.is(endpoint.NoStatus, endpoint.NotAccepted) || q.Problem.Reason != "" || q.Problem.Advice != "" {
		return nil
	}
	name := string(gateway.Spec.GatewayClassName)
	class, err := kube.GatewayClasses.Get(q, "", name)
	events, _ := q.events(gateway)
	switch {
	case class == nil && err == nil:
		classes, _ := q.Read(kube.Ref{Resource: kube.GatewayClasses.Resource, Sample: true})
		return &finding{
			cause: fmt.Sprintf("There is no GatewayClass %s, so no controller serves the Gateway.%s", quote(name), offer("The cluster has", closestFirst(name, classes))),
			next:  "Set spec.gatewayClassName to a class that exists, or install a controller.",
		}
	case class != nil && !meta.IsStatusConditionTrue(class.Status.Conditions, "Accepted"):
		return &finding{
			cause: fmt.Sprintf("The GatewayClass %s has not been accepted, so its controller %s is probably not running.", name, class.Spec.ControllerName),
			next:  "Install that controller, or read its log.",
		}
	case controllerError(events) != nil:
		return controllerError(events)
	case q.is(endpoint.NotAccepted):
		return &finding{cause: "The controller has not caught up with the latest change.", next: "Check that it is running, and read its log."}
	}
	found := &finding{
		cause: "The controller has published no address. It may still be making a balancer, or not be set up to publish one.",
		next:  `Raise timeout for a cloud's balancer. Otherwise set ingress_controller to the "namespace/name" of the Gateway's Service, or external_address.`,
	}
	for _, condition := range gateway.Status.Conditions {
		if condition.Status == metav1.ConditionFalse && condition.ObservedGeneration == gateway.Generation {
			found.cause = fmt.Sprintf("The Gateway has %s=False (%s): %s.", condition.Type, condition.Reason, quote(condition.Message))
			found.next = "Correct what it names, or raise timeout if the controller is still at work."
		}
	}
	return found
}

// remedies are by the reason of a Gateway API condition.
var remedies = map[string]finding{
	"NotAllowedByListeners": {
		cause: "The Gateway does not admit this route. By default a listener takes routes from its own namespace only.",
		next:  "Widen allowedRoutes on an HTTP or HTTPS listener, or move the route.",
	},
	"NoMatchingListenerHostname": {
		cause: "None of the route's hostnames falls under a listener's hostname. A wildcard does not cover its bare domain.",
		next:  "Change the route's hostnames or the listener's.",
	},
	"NoMatchingParent": {cause: "The parentRef names a listener that the Gateway does not have.", next: "Correct its sectionName or port."},
	"BackendNotFound":  {cause: "A backendRef names a Service that does not exist.", next: "Create the Service, or correct the backendRef."},
	"RefNotPermitted": {
		cause: "A reference crosses namespaces without permission.",
		next:  "Create a ReferenceGrant in the namespace that is referred to.",
	},
	"InvalidKind":      {cause: "A backendRef has a kind that the controller does not support.", next: "Refer to a Service."},
	"UnsupportedValue": {cause: "The route uses a feature that this controller does not support.", next: "Remove what the message names."},
}

func conditionalRule(q *inquiry) *finding {
	if !q.is(endpoint.NoRoute) || !q.Conditional {
		return nil
	}
	return &finding{
		cause: "The rule matches only requests with a certain header, query or method, which the probe may lack.",
		next:  `Send the header with probe.headers or the query with probe.path. For a method other than GET, set until = "backends".`,
	}
}

func rejectedRoute(q *inquiry) *finding {
	if !q.is(endpoint.NotAccepted) || q.Problem.Reason == "" || q.Query.Kind == endpoint.KnativeService {
		return nil
	}
	if remedy, ok := remedies[q.Problem.Reason]; ok {
		return &remedy
	}
	return &finding{next: "Correct what the condition names. If that is unclear, the controller's log says more."}
}
