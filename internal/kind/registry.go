// Package kind describes what each kind of object offers, whatever a wait asks of it.
package kind

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Kind is a kind of object that can be waited for.
type Kind struct {
	Name    endpoint.Kind
	Aliases []string
	Traits  Traits
}

// All is the registry. The first is the default.
var All = []*Kind{
	{Name: "Service", Aliases: []string{"svc"}, Traits: Named | Addressed | Ports | OwnPorts | Backends},
	{Name: "Ingress", Aliases: []string{"ing"}, Traits: Named | Addressed | Ports | Hosts | Paths | Controller | Backends},
	{Name: "Gateway", Aliases: []string{"gtw"}, Traits: Named | Addressed | Hosts | Listeners | Controller},
	{Name: "HTTPRoute", Traits: Named | Addressed | Ports | Hosts | Paths | Listeners | Controller | Backends},
	{Name: "KnativeService", Aliases: []string{"ksvc"}, Traits: Named | Addressed | Controller | Backends},
}

// Find returns the kind with a name, or nil if this version has none.
func Find(name endpoint.Kind) *Kind {
	if i := slices.IndexFunc(All, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// Has reports whether the kind has all of the traits.
func (k *Kind) Has(traits Traits) bool { return k.Traits&traits == traits }
