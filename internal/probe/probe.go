// Package probe makes one attempt on a fresh connection, and says why it failed. It never retries.
// An attempt is a dialer, a protocol and an expectation.
package probe

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/dns"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// protocols are the ways to talk to an endpoint. Each returns nil if it answered as it should.
var protocols = map[Protocol]func(*attempt, context.Context) *endpoint.Problem{
	TCP:  (*attempt).stream,
	TLS:  (*attempt).stream,
	HTTP: (*attempt).http,
	GRPC: (*attempt).grpc,

	Postgres: postgres.probe,
	MySQL:    mysql.probe,
	Redis:    redis.probe,
}

// Expectation is what counts as an answer.
type Expectation int

// The expectations.
const (
	// Answer is a good answer in the protocol.
	Answer Expectation = iota
	// AnyServer is any sign that a server is there, such as a TLS alert.
	AnyServer
	// OpenPort is a connection that stays open, unless the options ask for more.
	OpenPort
	// Route is an answer other than the controller's own 404.
	Route
	// OwnRoute must also differ from what a host without a rule gets.
	OwnRoute
	// CatchAllRoute is Route where a host without a rule reaches the application too.
	CatchAllRoute
)

func (e Expectation) isRoute() bool { return e >= Route }

// Target is one address and what should answer there.
type Target struct {
	// Address is dialled on the URL's port. It is a hostname only when a proxy resolves it.
	Address endpoint.Address
	// Dialer replaces the prober's own, unless it is nil.
	Dialer Dialer
	URL    endpoint.URL
	// Host replaces the URL's host as Host and SNI.
	Host string
	// Headers and Query are what the rule needs in order to match. They are no secrets.
	Headers, Query map[string]string
	// Call replaces the gRPC health call, for a rule that does not match that.
	Call string
	// Stream is TCP or TLS for a route that passes such connections on.
	Stream Protocol
	// H2C is true for a port that speaks HTTP/2 without TLS.
	H2C bool
	// Internal is true if the connection stays off the internet, although the address does not show that.
	Internal bool
	// GetsProxyHeader is true where a balancer is asked to send the PROXY protocol.
	GetsProxyHeader bool

	Expect Expectation
	// Stage is the one to be proved. At "live" certificates are verified, and nothing is tolerated.
	Stage endpoint.Stage
	// Redirects is nil where the first answer is judged.
	Redirects *Redirects
}

// Redirects says where a redirect on the URL's host may lead.
type Redirects struct {
	// Ports maps the ports that a redirect may name to those to dial. The URL's own is always allowed.
	Ports map[int]int
	// HTTPSPort, unless it is 0, is where a redirect to the same URL over HTTPS makes that the URL.
	HTTPSPort int
}

func (t Target) serverName() string { return cmp.Or(t.Host, t.URL.Host) }

// Result is how an attempt ended.
type Result struct {
	// Problem is nil if the target answered as it should.
	Problem *endpoint.Problem
	// Tolerated kept the HTTPS target of a redirect from finishing its handshake, which may last until its DNS record exists.
	Tolerated *endpoint.Problem
	// HTTPS is true if the URL redirects to itself on Redirects.HTTPSPort.
	HTTPS    bool
	Warnings []message.Text
	// Coded has the same warnings with their codes.
	Coded endpoint.Warnings
}

// Prober makes probes and lookups for a provider.
type Prober struct {
	*dns.Resolver
	// dialer ignores the proxy variables of the environment, which are meant for the internet.
	dialer Dialer
}

// New returns a prober. proxy may be nil.
func New(proxy *url.URL, lookup dns.Mode) *Prober {
	if proxy != nil {
		return &Prober{dns.NewResolver(lookup), proxyDialer{proxy}}
	}
	return &Prober{dns.NewResolver(lookup), directDialer{}}
}

// Proxied reports whether probes go through a proxy.
func (p *Prober) Proxied() bool { return p.dialer != directDialer{} }

// attempt is one connection's settings. A redirect or a control request works on a copy.
type attempt struct {
	Target
	options         Options
	overTLS, verify bool
	// leftTLS is true once a redirect has led from HTTPS to HTTP. Anyone on the way may have chosen what follows.
	leftTLS bool
	// connectLimit, unless it is 0, bounds the dial and the handshake.
	connectLimit time.Duration
	// readsPages reads the start of every body, not only of errors.
	readsPages bool
	cookies    http.CookieJar
	started    time.Time
	// result collects what goes with a pass.
	result *Result
}

// Probe makes one attempt.
func (p *Prober) Probe(ctx context.Context, target Target, options Options) Result {
	if !target.Address.Dialable() {
		return Result{Problem: endpoint.Problemf(endpoint.NoUsableAddress, "%s is no endpoint's address, and is never dialled", target.Address)}
	}
	limited, cancel := context.WithTimeout(ctx, options.Timeout+options.Hold)
	defer cancel()

	target.Dialer = cmp.Or(target.Dialer, p.dialer)
	protocol, overTLS := options.protocolFor(target)
	a := &attempt{
		Target: target, options: options, overTLS: overTLS, verify: options.Verifies(target.Stage == endpoint.StageLive),
		started: time.Now(), result: &Result{},
	}
	problem := protocols[protocol](a, limited)
	switch {
	case problem == clientRejected:
		problem = nil
	case problem == nil && ctx.Err() != nil:
		// What an attempt that was cut short did not see is no proof.
		problem = cmp.Or(a.result.Tolerated, endpoint.Problemf(endpoint.Unfinished, "the probe of %s was cut short", a.dialled()))
	}
	a.result.Problem = problem
	return *a.result
}

func (a *attempt) dialled() string { return a.Dialer.Name(a.Address, a.URL.Port) }

func (a *attempt) elapsed() time.Duration { return since(a.started) }

func since(started time.Time) time.Duration { return message.Rounded(time.Since(started)) }

func (a *attempt) warn(code endpoint.WarningCode, format string, values ...any) {
	warning := endpoint.Warningf(code, format, values...)
	a.result.Warnings = append(a.result.Warnings, warning.Text)
	a.result.Coded = a.result.Coded.With(warning)
}
