package kind

import (
	"cmp"
	"sync"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// annotatedMiddlewares returns a Route.MissingMiddleware for those that an object's annotations name.
func annotatedMiddlewares(
	middlewares *controller.Middlewares, frontend *Frontend, object kube.Object,
) func() *endpoint.Problem {
	return sync.OnceValue(func() *endpoint.Problem {
		if !frontend.IsProfileNamed {
			return nil
		}
		return middlewares.MissingAnnotated(frontend.Profile, object)
	})
}

// withExtension adds the check of a filter's ExtensionRef, which may be nil.
func (r Route) withExtension(
	middlewares *controller.Middlewares, namespace string, ref *gatewayv1.LocalObjectReference,
) Route {
	if ref == nil {
		return r
	}
	r.MissingMiddleware = either(r.MissingMiddleware, func() *endpoint.Problem {
		return middlewares.MissingExtension(namespace, *ref)
	})
	return r
}

// either joins two checks, of which each may be nil.
func either(first, second func() *endpoint.Problem) func() *endpoint.Problem {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func() *endpoint.Problem { return cmp.Or(first(), second()) }
}
