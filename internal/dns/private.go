package dns

import (
	"context"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
)

// origin tells one zone from another, also from a private one of the same name. It is zero if it is not known.
type origin struct{ zone, primary string }

func originOf(reply *dns.Msg) origin {
	for _, record := range slices.Concat(reply.Answer, reply.Ns) {
		if soa, ok := record.(*dns.SOA); ok {
			return origin{zone: dns.CanonicalName(soa.Hdr.Name), primary: dns.CanonicalName(soa.Ns)}
		}
	}
	return origin{}
}

// mayBePrivate reports whether the system resolver looks for a name elsewhere than in the zone that denies it.
// Only the mode Auto asks: a user who chooses Authoritative means the public zone.
func (r *Resolver) mayBePrivate(ctx context.Context, q question, denials []answer) bool {
	if r.mode != Auto || controller.IsBalancerName(q.name) {
		return false
	}
	var public []origin
	for _, denial := range denials {
		if denial.origin != (origin{}) {
			public = append(public, denial.origin)
		}
	}
	if len(public) == 0 {
		return false
	}
	// Nobody is about to add a record to a top-level domain. A name such as web.prod needs a search domain.
	if dns.CountLabel(public[0].zone) <= 1 {
		return true
	}
	// Asking about the parent teaches the resolver nothing about the name.
	domain := dns.Fqdn(q.name.String())
	if domain != public[0].zone {
		_, domain, _ = strings.Cut(domain, ".")
	}
	seen := r.originAtResolver(ctx, domain)
	return seen != origin{} && !slices.Contains(public, seen)
}

// originAtResolver returns the zone in which the system resolver finds a domain.
func (r *Resolver) originAtResolver(ctx context.Context, domain string) origin {
	servers := nameserversIn(r.resolvConf)
	if len(servers) == 0 {
		return origin{}
	}
	reply, err := r.client.exchange(ctx, servers[0], new(dns.Msg).SetQuestion(domain, dns.TypeSOA))
	if err != nil {
		return origin{}
	}
	// A parent that is an alias leads to another zone, which says nothing about its children.
	seen := originOf(reply)
	if seen.zone == "" || !dns.IsSubDomain(seen.zone, domain) {
		return origin{}
	}
	return seen
}
