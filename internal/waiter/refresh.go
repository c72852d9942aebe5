package waiter

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// Drift says whether an earlier result still holds. It is zero if it does.
type Drift struct {
	// Outdated says what has changed.
	Outdated string
	// Unknown says why the cluster could not tell.
	Unknown string
	// Next is what a new wait must give, if that is the stored endpoint of a re-created object, or the same at
	// its one new address. Its Exposure is unknown for a new hostname.
	Next *endpoint.Endpoint
}

// Check takes one look at the API. It never waits, probes or looks a name up.
func (w *Waiter) Check(ctx context.Context, query endpoint.Query, stored Found) Drift {
	site, err := w.locate()
	if err != nil {
		return Drift{Unknown: err.Error()}
	}
	view := w.Cluster.Open(ctx, kube.Purpose{Refresh: true})
	defer view.Close()
	query.Keep, query.MinBackends, query.Rollout = stored.Addresses, 0, false
	reader := view.Session()
	seen := resolve.Resolve(reader, query, site)
	result := drift(reader, seen, stored)
	// The stored result came from the controller's Service, and this user cannot see whether that is the difference.
	if result.Outdated != "" && seen.Controller.Err != nil && seen.UID() == stored.UID && !stored.ClusterURL.IsZero() {
		return Drift{Unknown: seen.Controller.Missing.In(w.Words)}
	}
	return result
}

func drift(reader kube.Reader, seen resolve.Resolution, stored Found) Drift {
	result := endpointDrift(reader, seen, stored)
	if result.Outdated != "" {
		result.Next = atNewAddress(seen, stored)
	}
	if seen.Object != nil && stored.UID != "" && seen.UID() != stored.UID {
		if result == (Drift{}) {
			result.Next = &stored.Endpoint
		}
		return Drift{Outdated: "the object was re-created", Next: result.Next}
	}
	return result
}

// endpointDrift compares the endpoints, whichever object has them.
func endpointDrift(reader kube.Reader, seen resolve.Resolution, stored Found) Drift {
	problem := seen.NoAddress
	hasBalancer := slices.ContainsFunc(seen.Groups, func(e endpoint.Group) bool { return e.Via == endpoint.ViaLoadBalancer })
	switch {
	case problem != nil && (problem.Code.IsAccess() || seen.Detached):
		return Drift{Unknown: problem.Text.String()}
	case seen.StatusEmpty && !hasBalancer && (stored.Via == endpoint.ViaLoadBalancer || stored.Via == endpoint.ViaObjectURL):
		return Drift{Unknown: "its status has no address at the moment"}
	case problem != nil:
		return Drift{Outdated: problem.Text.String()}
	}

	for _, address := range seen.AddressesOfWaysIn() {
		wasChecked := slices.Contains(stored.WaysIn, address) || slices.Contains(stored.Published, address)
		if !wasChecked && address.Exposure() != endpoint.Internal {
			return Drift{Outdated: fmt.Sprintf("it has a new way in, %s, whose exposure must be checked", address)}
		}
	}
	for _, group := range seen.Groups {
		for _, c := range withHTTPS(candidatesOf(group, nil), seen.HTTPS.Groups) {
			if c, gave := c.gave(stored); gave {
				return Drift{Outdated: difference(reader, stored, c.endpoint(seen))}
			}
		}
	}
	first := seen.Groups[0]
	return Drift{Outdated: fmt.Sprintf("%s at %s is no longer a candidate; %s at %s is",
		stored.URL, stored.Address, first.URL.At(first.Addresses[0]), first.Addresses[0])}
}

// atNewAddress returns the only candidate, if there is just one and it differs from the stored endpoint in nothing but its address.
func atNewAddress(seen resolve.Resolution, stored Found) *endpoint.Endpoint {
	if len(seen.Groups) != 1 || len(seen.Groups[0].Addresses) != 1 {
		return nil
	}
	only := withHTTPS(candidatesOf(seen.Groups[0], nil), seen.HTTPS.Groups)[0]
	only.secure = stored.Observed && only.https != nil
	before := seen.Endpoint(only.served(), stored.Address)
	next := only.endpoint(seen)
	sameURLs := before.URL == stored.URL && maps.Equal(before.URLs, stored.URLs) && before.HostHeader == stored.HostHeader
	if before.Via != stored.Via || !sameURLs || (len(stored.Names) > 0 && !slices.Equal(next.Names, stored.Names)) {
		return nil
	}
	next.Exposure = next.Address.Exposure()
	// Some clouds take cluster IPs from public ranges.
	if next.Via == endpoint.ViaCluster && next.Address.IsIP() {
		next.Exposure = endpoint.Internal
	}
	return &next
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
