package probe

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Target is one address and what should answer there.
type Target struct {
	// Address is dialled on the URL's port. It is a hostname only when a proxy resolves it.
	Address endpoint.Address
	URL     endpoint.URL
	// Host replaces the URL's host as Host and SNI.
	Host string

	// Routed is true where a controller answers 404 until it has the route.
	Routed bool
	// CatchAll is true when the backend gets every host and path that no other rule has.
	CatchAll bool
	// Suspicious also doubts a good answer that a host without a rule gets too.
	Suspicious bool
	H2C        bool
	// Lenient accepts any sign that a server is there, such as a TLS alert.
	Lenient bool
	Verify  bool
}

func (t Target) dialled() string {
	return net.JoinHostPort(t.Address.String(), strconv.Itoa(t.URL.Port))
}

func (t Target) serverName() string { return cmp.Or(t.Host, t.URL.Host) }

// Prober makes probes and lookups for a provider.
type Prober struct {
	*Resolver
	// proxy is nil for direct connections. The proxy variables of the environment are meant for the internet, and are ignored.
	proxy *url.URL
}

// New returns a prober. proxy may be nil.
func New(proxy *url.URL, lookup LookupMode) *Prober {
	return &Prober{Resolver: newResolver(lookup), proxy: proxy}
}

// Proxied reports whether probes go through a proxy.
func (p *Prober) Proxied() bool { return p.proxy != nil }

// attempt is one probe in progress.
type attempt struct {
	Target
	options Options
	proxy   *url.URL
	overTLS bool
	// readsPages reads the start of every body, not only of errors.
	readsPages bool
	started    time.Time
}

// Probe makes one attempt. It returns nil if the target answered as it should.
func (p *Prober) Probe(ctx context.Context, target Target, options Options) *endpoint.Problem {
	if !target.Address.Dialable() {
		return endpoint.Pending(endpoint.NoUsableAddress, "%s is unspecified, multicast or link-local, and is never dialled", target.Address)
	}
	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()

	protocol, overTLS := options.protocolFor(target.URL.Scheme)
	a := &attempt{Target: target, options: options, proxy: p.proxy, overTLS: overTLS, started: time.Now()}
	switch protocol {
	case HTTP:
		return a.http(ctx)
	case GRPC:
		return a.grpc(ctx)
	default:
		return a.stream(ctx)
	}
}

func (a *attempt) elapsed() time.Duration { return message.Rounded(time.Since(a.started)) }
