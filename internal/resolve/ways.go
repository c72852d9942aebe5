package resolve

import (
	"cmp"
	"maps"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// ways is every way to an object, before the query chooses among them.
type ways struct {
	outside []endpoint.Entrance
	// noOutside says why outside is empty.
	noOutside *endpoint.Problem
	// nothingPublished is true when no balancer or public address fronts the object, or ever will.
	nothingPublished bool
	// ports are the entrances, without addresses, that external_address may stand in front of.
	ports []endpoint.Entrance

	inside endpoint.Entrance
	// noInside says why inside has no addresses.
	noInside *endpoint.Problem
}

// choose applies from, the overrides and the address filters.
func (r *resolver) choose(w ways) *endpoint.Problem {
	r.ClusterURL = w.inside.URL
	outside := r.overridden(w)
	loopbackFirst := len(outside) > 0 && outside[0].Addresses[0].IsLoopback()
	// Only the user can know that a pod's own loopback leads somewhere, as with a port-forward.
	if r.site.InPod && len(outside) > 0 && r.query.ExternalAddress.IsZero() {
		outside = keepAddresses(outside, func(a endpoint.Address) bool { return !a.IsLoopback() })
		w.noOutside = endpoint.Pending(endpoint.NoUsableAddress, "its only address is on loopback, which in a pod means the pod itself").
			Advise(`Set external_address, or from = "cluster" if the URL is for that cluster's pods.`)
	}

	entrances, problem := outside, w.noOutside
	noOutsideAnswer := loopbackFirst || (w.nothingPublished && r.query.ExternalAddress.IsZero())
	if r.query.From == endpoint.FromCluster || (r.query.From == endpoint.FromAuto && r.site.InCluster && noOutsideAnswer) {
		entrances, problem = nil, w.noInside
		if len(w.inside.Addresses) > 0 {
			entrances = []endpoint.Entrance{w.inside}
		}
		if !r.site.InCluster {
			r.Witnesses = outside
		}
	}
	if len(entrances) == 0 {
		return problem
	}

	r.Entrances = keepAddresses(entrances, func(a endpoint.Address) bool {
		if !r.wants(a) {
			r.Dropped = append(r.Dropped, a)
		}
		return r.wants(a)
	})
	if len(r.Entrances) == 0 {
		return FilteredOut(r.query, r.Dropped)
	}
	return nil
}

// wants applies ip_family and address_scope. Hostnames stay until they are looked up.
func (r *resolver) wants(address endpoint.Address) bool {
	exposure := address.Exposure()
	return (!address.IsIP() || r.query.Family.Allows(address.IP())) &&
		(r.query.Scope == "" || exposure == endpoint.UnknownExposure || exposure == r.query.Scope)
}

// FilteredOut is the problem of an endpoint whose addresses the query rejects.
func FilteredOut(query endpoint.Query, dropped []endpoint.Address) *endpoint.Problem {
	filter := `ip_family = "` + string(query.Family) + `"`
	if scope := `address_scope = "` + string(query.Scope) + `"`; query.Family == "" {
		filter = scope
	} else if query.Scope != "" {
		filter += " with " + scope
	}
	return endpoint.Pending(endpoint.NoUsableAddress, "%s leaves none of its addresses: %s", filter, endpoint.Enumerate(endpoint.Strings(dropped))).
		Advise("Remove the filter, or have the balancer publish such an address.")
}

// overridden returns the outside entrances after external_address and external_port.
func (r *resolver) overridden(w ways) []endpoint.Entrance {
	entrances := w.outside
	if address := r.query.ExternalAddress; !address.IsZero() {
		entrances = nil
		for _, entrance := range w.ports {
			entrances = append(entrances, through(entrance, endpoint.ViaOverride, []endpoint.Address{address}))
		}
	}
	if r.query.ExternalPort == 0 {
		return entrances
	}
	var mapped []endpoint.Entrance
	for _, entrance := range entrances {
		// Where the other ports are mapped to is unknown, so their URLs are left out.
		chosen := entrance.URL.Port
		entrance, _ = remap(entrance, func(url endpoint.URL) (endpoint.URL, bool) {
			isChosen := url.Port == chosen
			url.Port = r.query.ExternalPort
			return url, isChosen
		})
		mapped = append(mapped, entrance)
	}
	return slices.CompactFunc(mapped, func(a, b endpoint.Entrance) bool {
		return a.URL == b.URL && slices.Equal(a.Addresses, b.Addresses)
	})
}

// through returns the entrance at other addresses.
func through(entrance endpoint.Entrance, via endpoint.Via, addresses []endpoint.Address) endpoint.Entrance {
	entrance.Via, entrance.Addresses = via, addresses
	return entrance
}

// remap rewrites an entrance's URLs and drops those that mapping rejects. It is false if the main one is rejected.
func remap(entrance endpoint.Entrance, mapping func(endpoint.URL) (endpoint.URL, bool)) (endpoint.Entrance, bool) {
	urls := make(map[string]endpoint.URL, len(entrance.URLs))
	for key, url := range entrance.URLs {
		if url, ok := mapping(url); ok {
			urls[key] = url
		}
	}
	plain, ok := mapping(endpoint.URL{Scheme: "http", Port: entrance.PlainPort})
	if entrance.PlainPort == 0 || !ok || plain.Scheme != "http" {
		plain.Port = 0
	}
	entrance.URLs, entrance.PlainPort = urls, plain.Port
	entrance.URL, ok = mapping(entrance.URL)
	return entrance, ok
}

// keepAddresses filters each entrance's addresses and drops the entrances left without any.
func keepAddresses(entrances []endpoint.Entrance, keep func(endpoint.Address) bool) []endpoint.Entrance {
	var kept []endpoint.Entrance
	for _, entrance := range entrances {
		entrance.Addresses = filter(entrance.Addresses, keep)
		if len(entrance.Addresses) > 0 {
			kept = append(kept, entrance)
		}
	}
	return kept
}

// published parses the addresses of a status, which are of use outside the cluster.
func (r *resolver) published(texts ...string) []endpoint.Address {
	return slices.DeleteFunc(endpoint.ParseAddresses(texts...), func(a endpoint.Address) bool {
		return a.InClusterDomain(r.site.ClusterDomain)
	})
}

// unpublished is the problem of a status without a usable address.
func unpublished(cause endpoint.Code, subject string, texts []string) *endpoint.Problem {
	var unusable []string
	for _, text := range texts {
		if text = message.Printable(text, 80); text != "" {
			unusable = append(unusable, text)
		}
	}
	if len(unusable) == 0 {
		return endpoint.Pending(cause, "%s has no address yet", subject)
	}
	slices.Sort(unusable)
	return endpoint.Pending(cause, "%s publishes only %s, which cannot be dialled from outside the cluster", subject, endpoint.Enumerate(unusable))
}

func settingsOf(annotations map[string]string, class string) endpoint.Settings {
	settings := endpoint.Settings{}
	maps.Copy(settings, annotations)
	settings[endpoint.ClassKey] = class
	return settings
}

func (r *resolver) schemeOr(inferred string) string { return cmp.Or(r.query.Scheme, inferred) }
