package kube

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Resource describes one type of the API.
type Resource struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
	// KeyLabel is set for objects that are looked up by a label instead of by name.
	KeyLabel string
	New      func() Object
	// NewList is set for types that the API server can send as protobuf.
	NewList func() runtime.Object
}

func (r *Resource) String() string {
	return schema.GroupResource{Group: r.Group, Resource: r.Plural}.String()
}

// APIVersion returns the group and version as written in a manifest.
func (r *Resource) APIVersion() string {
	return schema.GroupVersion{Group: r.Group, Version: r.Version}.String()
}

// IsBuiltIn is false for a resource that comes from a CRD.
func (r *Resource) IsBuiltIn() bool {
	return r.Group == "" || r.Group == networkingv1.GroupName || r.Group == discoveryv1.GroupName
}

// Key returns what Ref.Key is compared with.
func (r *Resource) Key(object Object) string {
	if r.KeyLabel != "" {
		return object.GetLabels()[r.KeyLabel]
	}
	return object.GetName()
}

const (
	namespaced    = true
	clusterScoped = false

	gatewayAPI = "gateway.networking.k8s.io/v1"
)

// The types that the provider reads.
var (
	Services       = define[corev1.Service]("v1", "Service", "services", namespaced).listedAs(&corev1.ServiceList{})
	Nodes          = define[corev1.Node]("v1", "Node", "nodes", clusterScoped).listedAs(&corev1.NodeList{})
	Pods           = define[corev1.Pod]("v1", "Pod", "pods", namespaced).listedAs(&corev1.PodList{})
	Events         = define[corev1.Event]("v1", "Event", "events", namespaced)
	Namespaces     = define[corev1.Namespace]("v1", "Namespace", "namespaces", clusterScoped)
	ConfigMaps     = define[corev1.ConfigMap]("v1", "ConfigMap", "configmaps", namespaced)
	EndpointSlices = define[discoveryv1.EndpointSlice]("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", namespaced).
			listedAs(&discoveryv1.EndpointSliceList{}).keyedBy(discoveryv1.LabelServiceName)
	Ingresses      = define[networkingv1.Ingress]("networking.k8s.io/v1", "Ingress", "ingresses", namespaced)
	IngressClasses = define[networkingv1.IngressClass]("networking.k8s.io/v1", "IngressClass", "ingressclasses", clusterScoped)

	GatewayClasses = define[gatewayv1.GatewayClass](gatewayAPI, "GatewayClass", "gatewayclasses", clusterScoped)
	Gateways       = define[gatewayv1.Gateway](gatewayAPI, "Gateway", "gateways", namespaced)
	ListenerSets   = define[gatewayv1.ListenerSet](gatewayAPI, "ListenerSet", "listenersets", namespaced)
	HTTPRoutes     = define[gatewayv1.HTTPRoute](gatewayAPI, "HTTPRoute", "httproutes", namespaced)

	KnativeServices = define[KnativeService]("serving.knative.dev/v1", "Service", "services", namespaced)
	Revisions       = define[Revision]("serving.knative.dev/v1", "Revision", "revisions", namespaced)
	PodAutoscalers  = define[PodAutoscaler]("autoscaling.internal.knative.dev/v1alpha1", "PodAutoscaler", "podautoscalers", namespaced)
)

// ResourceOf returns the resource that holds a kind.
func ResourceOf(kind endpoint.Kind) *Resource {
	switch kind {
	case endpoint.Service:
		return Services.Resource
	case endpoint.Ingress:
		return Ingresses.Resource
	case endpoint.Gateway:
		return Gateways.Resource
	case endpoint.HTTPRoute:
		return HTTPRoutes.Resource
	case endpoint.KnativeService:
		return KnativeServices.Resource
	}
	panic(fmt.Sprintf("no resource for kind %q", kind))
}

// Owners returns a type for reading an owner's metadata.
func Owners(owner metav1.OwnerReference) Type[*metav1.PartialObjectMetadata] {
	return define[metav1.PartialObjectMetadata](owner.APIVersion, owner.Kind, Plural(owner.Kind), namespaced)
}

// Plural guesses a kind's resource by convention, which saves a discovery request.
func Plural(kind string) string {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return strings.NewReplacer("aies", "ays", "eies", "eys", "oies", "oys").Replace(plural.Resource)
}

func define[T any, P interface {
	*T
	Object
}](apiVersion, kind, plural string, isNamespaced bool) Type[P] {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	return Type[P]{&Resource{
		Group: gvk.Group, Version: gvk.Version, Kind: kind, Plural: plural, Namespaced: isNamespaced,
		New: func() Object { return P(new(T)) },
	}}
}

func (t Type[T]) listedAs(empty runtime.Object) Type[T] {
	t.NewList = empty.DeepCopyObject
	return t
}

func (t Type[T]) keyedBy(label string) Type[T] {
	t.KeyLabel = label
	return t
}
