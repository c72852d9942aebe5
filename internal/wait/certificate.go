package wait

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// excuse holds the problem that a candidate passed in spite of.
type excuse = atomic.Pointer[endpoint.Problem]

// probeRoute probes a target. A certificate that may be waiting for the DNS
// record must not block the stage that the record waits for.
func (a *attempt) probeRoute(ctx context.Context, target probe.Target, plainPort int, excused *excuse) *endpoint.Problem {
	options := a.spec.Probe
	problem := a.Network.Probe(ctx, target, options)
	if problem == nil || a.seen.Certificate == resolve.CertificateNotManaged || options.InsistsOnVerifying() || !endpoint.UsesTLS(target.URL.Scheme) {
		return problem
	}

	without := probe.Options{Path: options.Path, Timeout: options.Timeout}
	if !options.HasSecrets() {
		// With its credentials withheld, the application could not answer as expected.
		without.Status, without.Body = options.Status, options.Body
	}
	// Without a certificate, controllers fail the handshake, hang up, or open no HTTPS listener.
	noHTTPS := a.seen.Certificate == resolve.CertificateMissing ||
		slices.Contains([]endpoint.Code{endpoint.TLSFailed, endpoint.Closed, endpoint.Refused}, problem.Code)
	switch {
	case noHTTPS && plainPort != 0:
		target.URL.Scheme, target.URL.Port = "http", plainPort
	case problem.Code == endpoint.BadCertificate:
		without.Protocol = options.Protocol
	default:
		return problem
	}
	target.Verify, target.Suspicious = false, false
	remaining := a.Network.Probe(ctx, target, without)
	if remaining != nil && target.URL.Scheme == "http" && (len(without.Status) > 0 || without.Body != nil) {
		// A redirect to HTTPS shows the route, and is all that HTTP will ever show.
		without.Status, without.Body = []probe.Status{probe.Redirect}, nil
		if a.Network.Probe(ctx, target, without) == nil {
			remaining = nil
		}
	}
	if remaining == nil {
		excused.Store(problem)
	}
	return remaining
}

func (a *attempt) warnOfCertificate(c candidate, seen *endpoint.Problem) {
	how := "over HTTP"
	if seen.Code == endpoint.BadCertificate && a.seen.Certificate != resolve.CertificateMissing {
		how = "without checking the certificate"
	}
	if a.spec.Probe.HasSecrets() {
		how += ", and so without the probe's headers, client certificate, status and body_regex"
	}
	a.warn(`HTTPS does not work yet: %s. The certificate for %s may be waiting for the DNS record, so the route was verified %s. `+
		`Add a wait with until = "live" after the record.`, seen.Text, c.url().Host, how)
}
