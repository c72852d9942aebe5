package probe

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

// serveHTTP2 also speaks it without TLS, as proxies do.
func serveHTTP2(t *testing.T, config *tls.Config, handler http.HandlerFunc) net.Addr {
	server, listener := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}, listen(t)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr()
}

func TestGRPCRoutes(t *testing.T) {
	// Envoy turns its own 404 into Unimplemented without a message.
	proxy := func(routed string, answer error, trailers ...string) net.Addr {
		server, listener := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			if host, _, _ := net.SplitHostPort(metadata.ValueFromIncomingContext(stream.Context(), ":authority")[0]); routed != "*" && host != routed {
				return status.Error(codes.Unimplemented, "")
			}
			stream.SetTrailer(metadata.Pairs(trailers...))
			return answer
		})), listen(t)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		return listener.Addr()
	}
	own, unknown := Target{Expect: OwnRoute, Host: "shop.test"}, status.Error(codes.Unimplemented, "unknown service")
	run(t, direct, map[string]check{
		"a plain 404":          {server: serveHTTP2(t, nil, http.NotFound), scheme: "grpc", target: own, want: "with a plain 404"},
		"a bare Unimplemented": {server: proxy("other.test", unknown), scheme: "grpc", target: own, want: "with a bare Unimplemented"},
		"bare, for any host":   {server: proxy("other.test", unknown), scheme: "grpc", target: Target{Expect: CatchAllRoute}, want: "has no route"},
		"no health service":    {server: proxy("shop.test", unknown), scheme: "grpc", target: own},
		"bare, but passed on":  {server: proxy("shop.test", status.Error(codes.Unimplemented, ""), "x-envoy-upstream-service-time", "1"), scheme: "grpc", target: own},
		"health was asked for": {server: proxy("shop.test", unknown), scheme: "grpc", target: own, options: Options{Protocol: GRPC}, want: "failed with Unimplemented"},
		"no backend":           {server: proxy("*", status.Error(codes.Unavailable, "no healthy upstream")), scheme: "grpc", target: own, want: "failed with Unavailable"},
		"another's catch-all":  {server: proxy("*", unknown), scheme: "grpc", target: own, want: "gets the same answer"},
		"its own catch-all":    {server: proxy("*", unknown), scheme: "grpc", target: Target{Expect: CatchAllRoute}},
		// The handler's error would fail the probe.
		"a method is not run": {server: proxy("*", status.Error(codes.DataLoss, "it ran")), scheme: "grpc", target: Target{Expect: Route, Call: "/shop.Cart/Empty"}},
	})
}

func TestStreamRoutes(t *testing.T) {
	bySNI := func(fallback string, auth tls.ClientAuthType) *tls.Config {
		return &tls.Config{Certificates: []tls.Certificate{ca.Issue(fallback).TLS(), ca.Issue("shop.test").TLS()}, ClientAuth: auth}
	}
	placeholder := presenting(pki.NewCA("TRAEFIK DEFAULT CERT"))
	page := func(http.ResponseWriter, *http.Request) {}
	tcp, sni := Target{Expect: CatchAllRoute, Stream: TCP}, Target{Expect: OwnRoute, Stream: TLS}
	run(t, direct, map[string]check{
		"the proxy's silence":       {server: serveHTTP2(t, nil, http.NotFound), scheme: "tcp", target: tcp, want: "as Traefik does when it has no route"},
		"a Go server's 404":         {server: serveHTTP(t, nil, http.NotFound), scheme: "tcp", target: tcp},
		"a silent server":           {server: serveTCP(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }), scheme: "tcp", target: tcp, options: Options{Timeout: 10 * time.Second}},
		"no listener behind":        {server: serveTCP(t, func(net.Conn) {}), scheme: "tcp", target: tcp, want: "closed it at once"},
		"the backend's own":         {server: serveHTTP2(t, bySNI("proxy.test", tls.NoClientCert), page), scheme: "tls", target: sni},
		"a certificate, no route":   {server: serveHTTP2(t, bySNI("proxy.test", tls.NoClientCert), http.NotFound), scheme: "tls", target: sni, want: "has no route"},
		"under another scheme":      {server: serveHTTP2(t, placeholder, page), scheme: "mqtts", target: sni, want: "placeholder certificate"},
		"a default certificate":     {server: serveHTTP2(t, presenting(ca.Issue("proxy.test")), page), scheme: "tls", target: sni, want: "the same certificate"},
		"a backend with mutual TLS": {server: serveHTTP2(t, bySNI("proxy.test", tls.RequireAnyClientCert), page), scheme: "tls", target: sni},
		"strict SNI":                {server: serveHTTP2(t, &tls.Config{}, page), scheme: "tls", target: sni, want: "with the alert"},
	})
}

func TestDatabasesBehindRoutes(t *testing.T) {
	tcp, sni := Target{Expect: CatchAllRoute, Stream: TCP}, Target{Expect: OwnRoute, Stream: TLS}
	noRoute, strict := serveHTTP2(t, nil, http.NotFound), serveHTTP2(t, &tls.Config{}, http.NotFound)
	secure := func(auth tls.ClientAuthType, reply string) net.Addr {
		config := &tls.Config{Certificates: []tls.Certificate{ca.Issue("shop.test").TLS()}, ClientAuth: auth}
		return serveTCP(t, func(conn net.Conn) { replying(Redis, reply)(tls.Server(conn, config)) })
	}
	asked, brief := Options{Protocol: Redis}, Options{Timeout: 3 * time.Second}
	run(t, direct, map[string]check{
		"postgres, no route":   {server: noRoute, scheme: "postgres", target: tcp, want: "when it has no route"},
		"mysql, no route":      {server: noRoute, scheme: "mysql", target: tcp, options: brief, want: "when it has no route"},
		"redis, no route":      {server: noRoute, scheme: "redis", target: tcp, want: "when it has no route"},
		"the server":           {server: serveTCP(t, replying(Redis, "+PONG\r\n")), scheme: "redis", target: tcp},
		"strict SNI":           {server: strict, scheme: "tls", target: sni, options: asked, want: "with the alert"},
		"SNI under any scheme": {server: secure(tls.NoClientCert, "-LOADING\r\n"), scheme: "redis", target: sni, options: asked, want: "LOADING"},
		"mutual TLS":           {server: secure(tls.RequireAnyClientCert, ""), scheme: "tls", target: sni, options: asked},
	})
}

func TestGRPCBehindARuleWithAPath(t *testing.T) {
	proxy := func(prefix string) net.Addr {
		return serveHTTP2(t, nil, func(response http.ResponseWriter, request *http.Request) {
			response.Header().Set("Content-Type", "application/grpc")
			response.Header().Set("Grpc-Status", "12")
			if strings.HasPrefix(request.Host, "shop.test") && strings.HasPrefix(request.URL.Path, prefix) {
				response.Header().Set("Grpc-Message", "unknown method")
			}
		})
	}
	at := func(path string) Target {
		return Target{Expect: OwnRoute, Host: "shop.test", URL: endpoint.URL{Path: path}}
	}
	run(t, direct, map[string]check{
		"a service":            {server: proxy("/shop.Cart/"), scheme: "grpc", target: at("/shop.Cart/")},
		"without its slash":    {server: proxy("/shop.Cart/"), scheme: "grpc", target: at("/shop.Cart")},
		"a method":             {server: proxy("/shop.Cart/Add"), scheme: "grpc", target: at("/shop.Cart/Add")},
		"not loaded yet":       {server: proxy("/other"), scheme: "grpc", target: at("/shop.Cart/"), want: "the gRPC call /shop.Cart/NoSuchMethod"},
		"health was asked for": {server: proxy("/shop.Cart/"), scheme: "grpc", target: at("/shop.Cart/"), options: Options{Protocol: GRPC}, want: "the gRPC health check"},
	})
}
