package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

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
			if a.Verify {
				if rejected = a.verify(state.PeerCertificates); rejected != nil {
					return errors.New(rejected.Text)
				}
			}
			verified = true
			return nil
		},
	}
	if certificate := a.options.ClientCertificate; certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}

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
	return message.Printable(strings.TrimRight(alert, `"`), 60), ok
}

func (a *attempt) alerted(alert string, verified bool) *endpoint.Problem {
	if a.Lenient && (verified || !a.Verify) {
		return answered
	}
	problem := endpoint.Pending(endpoint.TLSFailed, "%s ended the TLS handshake for %s with the alert %q", a.dialled(), a.serverName(), alert)
	if strings.Contains(alert, "certificate") {
		return problem.Advise("Set probe.client_certificate and probe.client_key to a pair that the server accepts.")
	}
	return problem.Advise("Check that the server has a certificate for %s.", a.serverName())
}

func (a *attempt) verify(chain []*x509.Certificate) *endpoint.Problem {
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
		return endpoint.Pending(endpoint.BadCertificate, "%s presents %s", a.dialled(), fmt.Sprintf(format, args...))
	}
	switch controller := placeholderOf(leaf); {
	case controller != "":
		return presents("the placeholder certificate of %s (%q), not one for %s", controller, leaf.Subject.CommonName, name).
			Advise("The controller has no certificate for this host. Check that the TLS Secret exists and is valid; with cert-manager, describe the Certificate.")
	case leaf.VerifyHostname(name) != nil:
		return presents("a certificate for %s, not for %s", namesOf(leaf), name).
			Advise("Add %s to the certificate, or set probe.verify_tls = false.", name)
	case time.Now().After(leaf.NotAfter):
		return presents("a certificate for %s that expired on %s", namesOf(leaf), leaf.NotAfter.UTC().Format(time.DateOnly)).
			Advise("Renew the certificate.")
	}
	return presents("a certificate for %s, issued by %q, that does not verify: %s",
		namesOf(leaf), message.Printable(leaf.Issuer.CommonName, 60), message.Printable(strings.TrimPrefix(err.Error(), "x509: "), 100)).
		Advise("For a private CA, set probe.ca_certificate. Otherwise check that the server sends its whole chain.")
}

// placeholderOf names the controller that makes this certificate for hosts that have none.
func placeholderOf(certificate *x509.Certificate) string {
	switch certificate.Subject.CommonName {
	case "Kubernetes Ingress Controller Fake Certificate":
		return "ingress-nginx"
	case "TRAEFIK DEFAULT CERT":
		return "Traefik"
	}
	return ""
}

func namesOf(certificate *x509.Certificate) string {
	names := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	return message.Printable(cmp.Or(endpoint.Enumerate(names), certificate.Subject.CommonName, "no name"), 150)
}
