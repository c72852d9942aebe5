package waiter

import (
	"cmp"
	"context"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

var withoutCertificate = message.Textf(`The certificate does not exist yet and no HTTP listener serves the same route, ` +
	`so the wait ended at the stage "backends". It may be waiting for the DNS record; add a wait with {until="live"} after that.`)

func (a *attempt) mayGoWithoutCertificate() bool {
	return !a.request.Probe.InsistsOnVerifying() && a.request.Until < endpoint.StageLive
}

// withoutCertificate proves a route whose HTTPS has failed in another way. A certificate
// that may be waiting for the DNS record must not block the stage that the record waits for.
func (a *attempt) withoutCertificate(
	ctx context.Context, target probe.Target, rule resolve.Rule, plainPort int, failed *endpoint.Problem,
) (proof, *endpoint.Problem) {
	options := a.optionsFor(rule)
	without := options.WithoutSecrets()
	// Without a certificate, controllers fail the handshake, hang up, or open no HTTPS listener.
	noHandshake := failed.Is(endpoint.TLSFailed, endpoint.Closed)
	noHTTPS := noHandshake || failed.Is(endpoint.Refused) || rule.Certificate == controller.CertificateMissing
	how := message.Textf("over HTTP")
	switch {
	case options.InsistsOnVerifying(), failed.Code.IsAccess():
		return proof{}, failed
	case noHTTPS && plainPort != 0:
		scheme := "http"
		if target.URL.Scheme == "grpcs" {
			scheme = "grpc"
		}
		target.URL.Scheme, target.URL.Port, target.Redirects = scheme, plainPort, nil
	case noHandshake && rule.Certificate == controller.CertificateManagedByCloud && a.mayGoWithoutCertificate() && a.seen.Unchecked == nil:
		return proof{stage: endpoint.StageBackends, warnings: []message.Text{withoutCertificate}}, nil
	case failed.Is(endpoint.BadCertificate):
		without.Protocol, how = options.Protocol, message.Textf("without checking the certificate")
	default:
		return proof{}, failed
	}
	if target.Expect == probe.OwnRoute {
		target.Expect = probe.Route
	}

	remaining := a.probe(ctx, target, without).Problem
	if remaining != nil && target.URL.Scheme == "http" && (len(without.Status) > 0 || without.Body != nil) {
		// A redirect to HTTPS shows the route, and is all that HTTP will ever show.
		without.Status, without.Body = []probe.Status{probe.Redirect}, nil
		if a.probe(ctx, target, without).Problem == nil {
			remaining = nil
		}
	}
	if options.HasSecrets() {
		how = message.Textf("%s, and so without the probe's headers, credentials, status and body_regex", how)
	}
	shown := proof{stage: endpoint.StageReachable}
	a.warnOfCertificate(&shown, target, failed, how)
	return shown, remaining
}

// warnOfCertificate says nothing where the stage "live" follows, which does need the certificate.
func (a *attempt) warnOfCertificate(shown *proof, target probe.Target, failed *endpoint.Problem, how message.Text) {
	if a.request.Until < endpoint.StageLive {
		shown.warn(`HTTPS does not work yet: %s. The certificate for %s may be waiting for the DNS record, so the route was verified %s. `+
			`Add a wait with {until="live"} after the record.`, failed.Text, cmp.Or(target.Host, target.URL.Host), how)
	}
}
