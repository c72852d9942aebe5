package kind

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

var traefikServices = kube.Define[traefikService](traefikAPI, "TraefikService", "traefikservices", kube.Namespaced)

// traefikService shares requests out among Services and others of its kind.
type traefikService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Weighted struct {
			Services []traefikRef `json:"services"`
		} `json:"weighted"`
		// Mirroring names the one that answers. Its mirrors only get copies.
		Mirroring traefikRef `json:"mirroring"`
	} `json:"spec"`
}

// traefikBackends collects the Services that get a share of a rule's requests.
type traefikBackends struct {
	reader   kube.Reader
	backends []Backend
	blockers []*endpoint.Problem
	// followed keeps a circle of TraefikServices from being walked forever.
	followed []endpoint.ObjectName
}

func (b *traefikBackends) add(namespace string, refs ...traefikRef) {
	for _, ref := range refs {
		backend := Backend{ObjectName: ref.in(namespace), Port: ref.Port.String()}
		switch {
		case ref.Name == "" || ref.isOfAnotherProvider() || ptr.Deref(ref.Weight, 1) <= 0:
		case ref.Kind == traefikServices.Kind:
			b.follow(backend.ObjectName)
		case cmp.Or(ref.Kind, "Service") == "Service" && !slices.Contains(b.backends, backend):
			b.backends = append(b.backends, backend)
		}
	}
}

// follow leaves a TraefikService that this user may not read to the probe.
func (b *traefikBackends) follow(name endpoint.ObjectName) {
	if slices.Contains(b.followed, name) {
		return
	}
	b.followed = append(b.followed, name)
	switch service, err := traefikServices.Get(b.reader, name.Namespace, name.Name); {
	case service != nil:
		b.add(name.Namespace, service.Spec.Weighted.Services...)
		b.add(name.Namespace, service.Spec.Mirroring)
	case err == nil:
		b.blockers = append(b.blockers, MissingBackend(traefikServices.Kind, name).Advise("Create it, or correct the name."))
	default:
		b.blockers = append(b.blockers, err.UnlessForbidden().Problem())
	}
}

func (r traefikRef) isOfAnotherProvider() bool { return strings.Contains(r.Name, "@") }
