package wait

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// checkTime keeps a dead cluster from holding up a plan.
const checkTime = 5 * time.Second

// Standing says whether an earlier result still holds. It is zero if it does.
type Standing struct {
	// Outdated says what has changed.
	Outdated string
	// Unknown says why the cluster could not tell.
	Unknown string
}

// Check takes one look at the API. It never waits, probes or looks a name up.
func (w *Waiter) Check(ctx context.Context, query endpoint.Query, stored Found) Standing {
	site, err := w.Cluster.Site()
	if err != nil {
		return Standing{Unknown: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	view := w.Cluster.Open(ctx, kube.Ref{})
	defer view.Close()
	query.Keep, query.MinBackends = stored.Addresses, 0
	return standing(resolve.Resolve(view.Session(), query, site), stored)
}

func standing(seen resolve.Resolution, stored Found) Standing {
	problem := seen.NoAddress
	hasBalancer := slices.ContainsFunc(seen.Entrances, func(e endpoint.Entrance) bool { return e.Via == endpoint.ViaLoadBalancer })
	switch {
	case seen.Object != nil && stored.UID != "" && uidOf(seen) != stored.UID:
		return Standing{Outdated: "the object was re-created"}
	case problem != nil && problem.Cause.IsAccess():
		return Standing{Unknown: problem.Text}
	case seen.StatusEmpty && !hasBalancer && (stored.Via == endpoint.ViaLoadBalancer || stored.Via == endpoint.ViaObjectURL):
		return Standing{Unknown: "its status has no address at the moment"}
	case problem != nil:
		return Standing{Outdated: problem.Text}
	}

	i := slices.IndexFunc(seen.Entrances, func(e endpoint.Entrance) bool {
		return slices.Contains(e.Addresses, stored.Address) && e.URL.At(stored.Address) == stored.URL
	})
	if i < 0 {
		first := seen.Entrances[0]
		return Standing{Outdated: fmt.Sprintf("%s at %s is no longer a candidate; %s at %s is",
			stored.URL, stored.Address, first.URL.At(first.Addresses[0]), first.Addresses[0])}
	}
	return Standing{Outdated: difference(stored, seen.Endpoint(seen.Entrances[i], stored.Address))}
}

func difference(stored Found, current endpoint.Endpoint) string {
	for _, address := range stored.Published {
		if !slices.Contains(current.Addresses, address) {
			return fmt.Sprintf("the address %s is no longer a candidate", address)
		}
	}
	// Nodes and pods come and go; the stored ones serve for as long as they are there.
	growsFreely := current.Via == endpoint.ViaNodePort || current.Via == endpoint.ViaCluster
	switch {
	case !growsFreely && len(current.Addresses) > len(stored.Published):
		return "the endpoint gained an address"
	case !maps.Equal(stored.URLs, current.URLs), stored.HostHeader != current.HostHeader:
		return "its ports or rules changed"
	case len(stored.Names) > 0 && !slices.Equal(stored.Names, current.Names):
		return "its hosts changed"
	case !current.ClusterURL.IsZero() && !stored.ClusterURL.IsZero() && stored.ClusterURL != current.ClusterURL:
		return "its in-cluster URL changed"
	}
	return ""
}
