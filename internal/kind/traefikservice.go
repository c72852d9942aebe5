package kind

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

var traefikServices = kube.Define[traefikService](traefikAPI, "TraefikService", "traefikservices", kube.Namespaced)

// traefikService shares requests out among Services and others of its kind.
type traefikService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Weighted            traefikShares `json:"weighted"`
		HighestRandomWeight traefikShares `json:"highestRandomWeight"`
		// Mirroring names the one that answers. Its mirrors only get copies.
		Mirroring traefikRef `json:"mirroring"`
		Failover  struct {
			Service  traefikRef `json:"service"`
			Fallback traefikRef `json:"fallback"`
		} `json:"failover"`
	} `json:"spec"`
}

type traefikShares struct {
	Services []traefikRef `json:"services"`
}

// traefikBackends collects the Services that get a share of a rule's requests.
type traefikBackends struct {
	reader   kube.Reader
	backends []Backend
	blockers []*endpoint.Problem
	// seen keeps a Service from being listed twice, and a circle of TraefikServices from being walked forever.
	seen map[traefikTarget]bool
}

type traefikTarget struct {
	kind string
	Backend
}

func collectTraefikBackends(reader kube.Reader, namespace string, refs ...traefikRef) *traefikBackends {
	b := &traefikBackends{reader: reader, seen: map[traefikTarget]bool{}}
	b.add(namespace, false, refs...)
	return b
}

// add takes mayIdle for what only stands by.
func (b *traefikBackends) add(namespace string, mayIdle bool, refs ...traefikRef) {
	for _, ref := range refs {
		backend := Backend{ObjectName: ref.in(namespace), Port: ref.Port.String(), MayIdle: mayIdle}
		target := traefikTarget{cmp.Or(ref.Kind, kube.Services.Kind), backend}
		getsShare := ref.Name != "" && ptr.Deref(ref.Weight, 1) > 0
		if !getsShare || ref.isOfAnotherProvider() || b.seen[target] {
			continue
		}
		b.seen[target] = true
		switch target.kind {
		case traefikServices.Kind:
			b.follow(backend.ObjectName, mayIdle)
		case kube.Services.Kind:
			b.backends = append(b.backends, backend)
		}
	}
}

// follow leaves a TraefikService that this user may not read to the probe.
func (b *traefikBackends) follow(name endpoint.ObjectName, mayIdle bool) {
	switch service, err := traefikServices.Get(b.reader, name.Namespace, name.Name); {
	case service != nil:
		spec := service.Spec
		b.add(name.Namespace, mayIdle, spec.Weighted.Services...)
		b.add(name.Namespace, mayIdle, spec.HighestRandomWeight.Services...)
		b.add(name.Namespace, mayIdle, spec.Mirroring, spec.Failover.Service)
		b.add(name.Namespace, true, spec.Failover.Fallback)
	case err == nil:
		missing := MissingBackend(traefikServices.Kind, name).Advise("Create it, or correct the name.")
		b.blockers = append(b.blockers, missing)
	default:
		b.blockers = append(b.blockers, err.UnlessForbidden().Problem())
	}
}

// withTraefikService adds the Services behind a backendRef of the Gateway API, if that is a TraefikService.
func (r Route) withTraefikService(reader kube.Reader, namespace string, ref gatewayv1.BackendRef) Route {
	isOurGroup := string(ptr.Deref(ref.Group, "")) == traefikServices.Group
	isOurKind := string(ptr.Deref(ref.Kind, "")) == traefikServices.Kind
	if !isOurGroup || !isOurKind || ptr.Deref(ref.Weight, 1) == 0 {
		return r
	}
	behind := collectTraefikBackends(reader, namespace, traefikRef{
		Kind:      traefikServices.Kind,
		Namespace: string(ptr.Deref(ref.Namespace, "")),
		Name:      string(ref.Name),
	})
	r.Backends = slices.Concat(r.Backends, behind.backends)
	r.Blockers = slices.Concat(r.Blockers, behind.blockers)
	return r
}

func (r traefikRef) isOfAnotherProvider() bool { return strings.Contains(r.Name, "@") }
