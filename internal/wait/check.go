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
	view := w.Cluster.Open(ctx, kube.Purpose{Refresh: true})
	defer view.Close()
	query.Keep, query.MinBackends = stored.Addresses, 0
	reader := view.Session()
	seen := resolve.Resolve(reader, query, site)
	result := standing(reader, seen, stored)
	// The stored result came from the controller's Service, and this user cannot see whether that is the difference.
	if result.Outdated != "" && seen.FrontHidden && uidOf(seen) == stored.UID && !stored.ClusterURL.IsZero() {
		return Standing{Unknown: seen.FrontMissing}
	}
	return result
}

func standing(reader kube.Reader, seen resolve.Resolution, stored Found) Standing {
	problem := seen.NoAddress
	hasBalancer := slices.ContainsFunc(seen.Entrances, func(e endpoint.Entrance) bool { return e.Via == endpoint.ViaLoadBalancer })
	switch {
	case seen.Object != nil && stored.UID != "" && uidOf(seen) != stored.UID:
		return Standing{Outdated: "the object was re-created"}
	case problem != nil && problem.Code.IsAccess():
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
	return Standing{Outdated: difference(reader, stored, seen.Endpoint(seen.Entrances[i], stored.Address))}
}

func difference(reader kube.Reader, stored Found, current endpoint.Endpoint) string {
	for _, address := range stored.Published {
		if !slices.Contains(current.Addresses, address) {
			return fmt.Sprintf("the address %s is no longer a candidate", address)
		}
	}
	switch {
	case len(current.Addresses) > len(stored.Published) && !current.Via.IsSample() && !areNodes(reader, current.Addresses):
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

// areNodes recognises a status that lists nodes, as on k3s, where a new address is only a new node.
func areNodes(reader kube.Reader, addresses []endpoint.Address) bool {
	nodes, _ := resolve.NodeIPs(reader)
	return !slices.ContainsFunc(addresses, func(address endpoint.Address) bool { return !slices.Contains(nodes, address) })
}
