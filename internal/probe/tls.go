package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func (a *attempt) handshake(ctx context.Context, conn net.Conn, protocols []string) (net.Conn, *endpoint.Problem) {
	var rejected *endpoint.Problem
	verified := false
	config := &tls.Config{
		ServerName: a.serverName(),
		NextProtos: protocols,
		// Go's own check would discard the certificate, which a failure has to name.
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does it.
		VerifyConnection: func(state tls.ConnectionState) error {
			if a.verify {
				rejected = a.checkChain(state.PeerCertificates)
			}
			verified = rejected == nil
			if !verified {
				return errors.New("the certificate was rejected")
			}
			return nil
		},
	}
	config.GetClientCertificate = a.clientCertificate

	secure := tls.Client(failsOnRead{conn}, config)
	err := secure.HandshakeContext(ctx)
	if err == nil {
		return secure, nil
	}
	if alert, ok := alertIn(err); ok {
		return nil, a.alerted(alert, verified)
	}
	return nil, cmp.Or(rejected, a.brokenOff(ctx, err, "TLS handshake"))
}

// failsOnRead hides write errors. A server that rejects us hangs up while we
// are still writing, and only the next read has the alert that says why.
type failsOnRead struct{ net.Conn }

func (c failsOnRead) Write(p []byte) (int, error) {
	_, _ = c.Conn.Write(p)
	return len(p), nil
}

// alertIn returns the text of a TLS alert that the server sent.
func alertIn(err error) (string, bool) {
	_, alert, ok := strings.Cut(err.Error(), "remote error: tls: ")
	return strings.TrimRight(alert, `"`), ok
}

// clientRejected ends an attempt that expects any server with a pass: only a server sends a TLS alert.
var clientRejected = &endpoint.Problem{}

func (a *attempt) alerted(alert string, verified bool) *endpoint.Problem {
	// A proxy without the route sends alerts too, but before any certificate.
	passedOn := a.Stream == TLS && a.Expect.isRoute() && verified && !a.options.AsksForProtocol()
	if passedOn || (a.Expect == AnyServer && (verified || !a.verify)) {
		return clientRejected
	}
	problem := endpoint.Problemf(endpoint.TLSFailed, "%s ended the TLS handshake for %s with the alert %q", a.dialled(), a.serverName(), alert)
	if strings.Contains(alert, "certificate") {
		return problem.Advise("Set {probe.client_certificate} and {probe.client_key} to a pair that the server accepts.")
	}
	if name, _ := endpoint.ParseAddress(a.serverName()); name.IsIP() {
		return problem.Advise("The server may need a name as SNI. Set {rule_host} to one that it serves.")
	}
	return problem.Advise("Check that the server has a certificate for %s.", a.serverName())
}

func (a *attempt) checkChain(chain []*x509.Certificate) *endpoint.Problem {
	leaf, name := chain[0], a.serverName()
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: a.options.RootCAs, Intermediates: intermediates})
	if err == nil {
		return nil
	}
	presents := func(format string, args ...any) *endpoint.Problem {
		return endpoint.Problemf(endpoint.BadCertificate, "%s presents %s", a.dialled(), message.Textf(format, args...))
	}
	switch profile := controller.PlaceholderOf(leaf.Subject.CommonName); {
	case profile != controller.Unknown:
		return presents("the placeholder certificate of %s (%q), not one for %s", profile.Name, leaf.Subject.CommonName, name).
			Advise("The controller has no certificate for this host. Check that the TLS Secret exists and is valid; " +
				"with cert-manager, describe the Certificate.")
	case leaf.VerifyHostname(name) != nil:
		return presents("a certificate for %s, not for %s", namesOf(leaf), name).
			Advise("Add %s to the certificate, or set {probe.verify_tls=false}.", name)
	case time.Now().After(leaf.NotAfter):
		return presents("a certificate for %s that expired on %s", namesOf(leaf), leaf.NotAfter.UTC().Format(time.DateOnly)).
			Advise("Renew the certificate.")
	}
	return presents("a certificate for %s, issued by %q, that does not verify: %s",
		namesOf(leaf), leaf.Issuer.CommonName, strings.TrimPrefix(err.Error(), "x509: ")).
		Advise("For a private CA, set {probe.ca_certificate}. Otherwise check that the server sends its whole chain.")
}

func namesOf(certificate *x509.Certificate) message.Text {
	names := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	return message.Or(message.List(names), message.Textf("%s", cmp.Or(certificate.Subject.CommonName, "no name")))
}
