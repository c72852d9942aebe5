package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// missingStreamRoute finds out whose silence it was. A proxy that shares a port between
// TCP, TLS and HTTP routes accepts every connection, and serves HTTP on those that have no route.
func (a *attempt) missingStreamRoute(ctx context.Context) *endpoint.Problem {
	// Such a proxy speaks HTTP/2 even without TLS, and few applications do.
	asking := *a
	asking.H2C, asking.verify, asking.options = true, false, Options{}
	limited, cancel := context.WithTimeout(ctx, a.controlLimit())
	defer cancel()
	got, _ := asking.get(limited, "/")
	switch profile := got.page().StockNotFoundOf(); {
	case ctx.Err() != nil:
		return endpoint.Problemf(endpoint.NoReply, "%s was too slow to show whether it has the route", a.dialled())
	case profile != controller.Unknown:
		return endpoint.Problemf(endpoint.StockNotFound, "%s accepted the connection, but answers HTTP with %q, as %s does when it has no route",
			a.dialled(), profile.StockNotFound, profile.Name).
			Advise("If that 404 is the application's own, set {probe.path} to a path that it serves, or {probe.status=[404]}.")
	case got.status == 0, got.header.Get("Grpc-Status") != "":
		return nil
	}
	return a.endsAtProxy(ctx)
}

// controlLimit bounds a request that a proxy answers at once, and an application perhaps never.
func (a *attempt) controlLimit() time.Duration {
	return min(maxListen+3*time.Since(a.started), a.options.Timeout/2)
}

// endsAtProxy compares the certificate with that for a name without a route.
func (a *attempt) endsAtProxy(ctx context.Context) *endpoint.Problem {
	const doubt = "The connection may end at the controller instead of this route's backend. " +
		"Set {probe.ca_certificate} or {probe.body_regex} to tell them apart."
	control := a.certificateFor(ctx, unroutedHost)
	switch {
	case control == nil:
		return nil
	case !a.overTLS && a.Stage < endpoint.StageLive:
		return endpoint.Problemf(endpoint.Indistinct, "%s speaks both HTTP and TLS, as a controller does on a port without a route", a.dialled()).
			Advise(doubt)
	case !a.overTLS || !control.Equal(a.certificateFor(ctx, a.serverName())):
		return nil
	}
	if profile := controller.PlaceholderOf(control.Subject.CommonName); profile != controller.Unknown {
		return endpoint.Problemf(endpoint.NoRoute, "%s presents its placeholder certificate for %s, as %s does when it has no route",
			a.dialled(), a.serverName(), profile.Name).Advise("Read the controller's log.")
	}
	if a.Expect == OwnRoute && !a.verify {
		return endpoint.Problemf(endpoint.Indistinct, "%s presents the same certificate for %s as for a name that has no route",
			a.dialled(), a.serverName()).Advise(doubt)
	}
	return nil
}

// certificateFor returns what the address presents for a name, or nil.
func (a *attempt) certificateFor(ctx context.Context, name string) (leaf *x509.Certificate) {
	ctx, cancel := context.WithTimeout(ctx, a.controlLimit())
	defer cancel()
	conn, problem := a.Dialer.Dial(ctx, a.Address, a.URL.Port)
	if problem != nil {
		return nil
	}
	defer conn.Close()
	_ = tls.Client(conn, &tls.Config{
		ServerName: name, InsecureSkipVerify: true, //nolint:gosec // Nothing is sent.
		VerifyConnection: func(state tls.ConnectionState) error {
			leaf = state.PeerCertificates[0]
			return nil
		},
	}).HandshakeContext(ctx)
	return leaf
}
