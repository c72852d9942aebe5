package reach

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// A certificate that may be waiting for the DNS record must not block the stage that the record waits for.

var (
	noListenerWithoutCertificate = endpoint.Warningf(endpoint.CertificatePending,
		`The certificate does not exist yet and no HTTP listener serves the same route, `+
			`so the wait ended at the stage "backends". `+
			`It may be waiting for the DNS record; add a wait with {until="live"} after that.`)

	onlyAsFarAsRedirect = message.Textf("only as far as its redirect")
)

func mayGoWithoutCertificate(asked spec.Wait) bool {
	return !asked.Probe.InsistsOnVerifying() && asked.Until < endpoint.StageLive
}

// withoutCertificate proves a route in another way, after its probe over HTTPS has failed.
func (p ruleProber) withoutCertificate(
	ctx context.Context, secure ruleProbe, failed *endpoint.Problem,
) (proof, *endpoint.Problem) {
	// Without a certificate, controllers fail the handshake, hang up, or open no HTTPS listener.
	certificate := secure.rule.Certificate
	noHandshake := failed.Is(endpoint.TLSFailed, endpoint.Closed)
	noHTTPS := noHandshake || failed.Is(endpoint.Refused) || certificate == controller.CertificateMissing
	mayEndAtBackends := mayGoWithoutCertificate(p.check.Wait) && p.resolution.Unchecked == nil

	other := secure
	other.options = secure.options.WithoutSecrets()
	// The regex that would settle a doubt is left out with the credential.
	if other.target.Expect == probe.OwnRoute && secure.options.Body != nil {
		other.target.Expect = probe.Route
	}
	var how message.Text
	var problem *endpoint.Problem
	switch {
	case secure.options.InsistsOnVerifying(), failed.Code.IsAccess():
		return proof{}, failed
	case noHTTPS && secure.plainPort != 0:
		how = message.Textf("over HTTP")
		problem = p.probePlainPort(ctx, other)
	case noHandshake && certificate == controller.CertificateManagedByCloud && mayEndAtBackends:
		return proof{stage: endpoint.StageBackends}.withWarning(noListenerWithoutCertificate), nil
	case failed.Is(endpoint.BadCertificate):
		how = message.Textf("without checking the certificate")
		other.options.Protocol = secure.options.Protocol
		problem = p.send(ctx, other).Problem
	default:
		return proof{}, failed
	}

	if secure.options.HasSecrets() {
		how = message.Textf("%s, and so without the probe's headers, credentials, status and body_regex", how)
	}
	shown := proof{stage: endpoint.StageReachable}
	if problem.Is(endpoint.Indistinct) {
		// A redirect to HTTPS is for the whole host, and is all that can be seen without the certificate.
		if problem.Status/100 != http.StatusMultipleChoices/100 {
			shown = shown.withWarning(anotherRule(problem))
		}
		problem = nil
	}
	return p.withCertificateWarning(shown, secure.target, failed, how), problem
}

// probePlainPort sends a request that was meant for HTTPS to the port that serves the same rule without TLS.
func (p ruleProber) probePlainPort(ctx context.Context, request ruleProbe) *endpoint.Problem {
	url := &request.target.URL
	url.Port = request.plainPort
	request.target.Redirects = nil
	if url.Scheme == "grpcs" {
		url.Scheme = "grpc"
		return p.send(ctx, request).Problem
	}
	url.Scheme = "http"
	problem := p.send(ctx, request).Problem
	expectsAPage := len(request.options.Status) > 0 || request.options.Body != nil
	if problem == nil || problem.Is(endpoint.Indistinct) || !expectsAPage {
		return problem
	}

	// A redirect to HTTPS shows the route, and is all that HTTP will ever show.
	request.options.Status = []probe.Status{probe.Redirect}
	request.options.Body = nil
	if again := p.send(ctx, request).Problem; again == nil || again.Is(endpoint.Indistinct) {
		return nil
	}
	return problem
}

// withCertificateWarning adds nothing where the stage "live" follows, which does need the certificate.
func (p ruleProber) withCertificateWarning(
	shown proof, target probe.Target, failed *endpoint.Problem, how message.Text,
) proof {
	if p.check.Until == endpoint.StageLive {
		return shown
	}
	return shown.withWarning(endpoint.Warningf(endpoint.CertificatePending,
		`HTTPS does not work yet: %s. The certificate for %s may be waiting for the DNS record, `+
			`so the route was verified %s. Add a wait with {until="live"} after the record.`,
		failed.Text, cmp.Or(target.Host, target.URL.Host), how))
}

// withCertificateComplaint quotes the controller in a warning about a certificate, which may never come otherwise.
func (a attempt) withCertificateComplaint(warnings endpoint.Warnings) endpoint.Warnings {
	i := slices.IndexFunc(warnings, func(w endpoint.Warning) bool { return w.Code == endpoint.CertificatePending })
	if i < 0 {
		return warnings
	}
	if complaint := a.complaint(); !complaint.IsZero() {
		warnings = slices.Clone(warnings)
		warnings[i].Text = message.Textf("%s But note that %s.", warnings[i].Text, complaint)
	}
	return warnings
}
