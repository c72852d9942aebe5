package resolve

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const (
	// NotDeleted is the code of a leftover that nobody is deleting.
	NotDeleted endpoint.Code = "not being deleted"
	// PartlyListed is the code of a cluster that answers for some kinds only, and so is not gone.
	PartlyListed endpoint.Code = "not every kind listed"
)

// Scope selects objects that may have a load balancer. An empty field matches all.
type Scope struct{ Namespace, Selector, Class string }

// Leftover is an object in a Scope.
type Leftover struct {
	kube.Object
	Kind string
	// Deleting is true when it, or a leftover that owns it, has been deleted.
	Deleting bool
}

func (l Leftover) String() string { return l.Kind + " " + kube.NameOf(l).String() }

// Leftovers returns the LoadBalancer Services, Ingresses and Gateways in a scope, those that nobody is deleting first.
// The problem is nil only if there is sure to be none.
func Leftovers(reader kube.Reader, scope Scope) ([]Leftover, *endpoint.Problem) {
	var refs []kube.Ref
	for _, resource := range []*kube.Resource{kube.Services.Resource, kube.Ingresses.Resource, kube.Gateways.Resource} {
		refs = append(refs, kube.Ref{Resource: resource, Namespace: scope.Namespace, Labels: scope.Selector, Fresh: true})
	}
	reader.Prefetch(refs...)
	var left []Leftover
	var failures []*kube.Error
	answers := false
	for _, ref := range refs {
		objects, err := reader.Read(ref)
		answers = answers || err == nil
		failures = append(failures, err)
		for _, object := range objects {
			included, err := scope.includes(reader, object)
			failures = append(failures, err)
			if included {
				left = append(left, Leftover{Object: object, Kind: ref.Resource.Kind})
			}
		}
	}
	kept, deleting := splitByDeletion(left)
	left = slices.Concat(kept, deleting)

	failures = kube.Filter(failures, func(err *kube.Error) bool { return err != nil && err.Code != endpoint.KindMissing })
	refusal := slices.IndexFunc(failures, func(err *kube.Error) bool { return err.Code != endpoint.APIUnavailable })
	// An outage counts last, since it lets a destroy go on.
	switch {
	case refusal >= 0:
		return left, failures[refusal].Problem()
	case len(kept) > 0:
		return left, endpoint.Problemf(NotDeleted, "nobody is deleting %s", message.List(kept))
	case len(deleting) > 0:
		return left, endpoint.Problemf(endpoint.Deleting, "deleted, but still there: %s", message.List(deleting))
	case len(failures) > 0 && answers:
		return nil, endpoint.Problemf(PartlyListed, "%s", failures[0].Problem().Text).
			Advise("The API server answers for other kinds, so check its health and destroy again.")
	case len(failures) > 0:
		return nil, failures[0].Problem()
	}
	return nil, nil
}

func (s Scope) includes(reader kube.Reader, object kube.Object) (bool, *kube.Error) {
	var class string
	switch object := object.(type) {
	case *corev1.Service:
		if object.Spec.Type != corev1.ServiceTypeLoadBalancer {
			return false, nil
		}
		class = ptr.Deref(object.Spec.LoadBalancerClass, "")
	case *gatewayv1.Gateway:
		class = string(object.Spec.GatewayClassName)
	case *networkingv1.Ingress:
		class = kind.IngressClassName(object)
		if class == "" && s.Class != "" {
			byDefault, err := kind.IngressClassOf(reader, object)
			return byDefault != nil && byDefault.Name == s.Class, err
		}
	}
	return s.Class == "" || s.Class == class, nil
}

func splitByDeletion(left []Leftover) (kept, deleting []Leftover) {
	deleted := kube.Filter(left, func(l Leftover) bool { return l.GetDeletionTimestamp() != nil })
	for _, one := range left {
		one.Deleting = one.GetDeletionTimestamp() != nil || slices.ContainsFunc(one.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return slices.ContainsFunc(deleted, func(l Leftover) bool { return l.GetUID() == owner.UID })
		})
		if one.Deleting {
			deleting = append(deleting, one)
		} else {
			kept = append(kept, one)
		}
	}
	return kept, deleting
}
