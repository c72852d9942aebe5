package probe

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
)

// Kestrel resets a call whose :scheme is not that of its connection.
func TestGRPCSchemeIsTheConnections(t *testing.T) {
	// Go's HTTP/2 server fills in Request.TLS only for the scheme https.
	wants := func(https bool) http.HandlerFunc {
		return func(response http.ResponseWriter, request *http.Request) {
			if (request.TLS != nil) != https {
				panic(http.ErrAbortHandler)
			}
			endCall(response, http.StatusOK, codes.Unimplemented, "Service is unimplemented.")
		}
	}
	secure := presenting(ca.Issue("shop.test"))
	secure.NextProtos = []string{"h2"}
	serveTLS := func(handler http.Handler) net.Addr {
		server := httptest.NewUnstartedServer(handler)
		server.EnableHTTP2 = true
		server.TLS = secure
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.Listener.Addr()
	}
	anyServer := Target{Expect: AnyServer}
	run(t, direct, map[string]check{
		"over TLS":    {server: serveTLS(wants(true)), scheme: "grpcs", target: anyServer},
		"without TLS": {server: serveHTTP2(t, nil, wants(false)), scheme: "grpc", target: anyServer},
		"a reset":     {server: serveTLS(wants(false)), scheme: "grpcs", target: anyServer, want: "failed with Internal"},
	})
}

func endCall(response http.ResponseWriter, status int, code codes.Code, text string) {
	response.Header().Set("Content-Type", "application/grpc")
	response.Header().Set("Grpc-Status", strconv.Itoa(int(code)))
	response.Header().Set("Grpc-Message", text)
	response.WriteHeader(status)
}

func TestGRPCNotFoundOfAController(t *testing.T) {
	const kongs = "no Route matched with those values"
	// Kong keeps the HTTP status, and puts its page's message into grpc-message.
	proxy := func(noRoute, routedHost string) net.Addr {
		return serveHTTP2(t, nil, func(response http.ResponseWriter, request *http.Request) {
			if strings.HasPrefix(request.Host, routedHost) {
				endCall(response, http.StatusOK, codes.NotFound, "unknown service")
			} else {
				endCall(response, http.StatusNotFound, codes.NotFound, noRoute)
			}
		})
	}
	own := Target{Expect: OwnRoute, Host: "shop.test"}
	method := Target{Expect: Route, Host: "shop.test", Call: "/shop.Cart/Add"}
	catchAll := Target{Expect: CatchAllRoute}
	const want = "with NotFound, as a controller does when it has no route"
	run(t, direct, map[string]check{
		"Kong":                         {server: proxy(kongs, "other.test"), scheme: "grpc", target: own, want: want},
		"Kong, for a method":           {server: proxy(kongs, "other.test"), scheme: "grpc", target: method, want: want},
		"Kong, for every host":         {server: proxy(kongs, "other.test"), scheme: "grpc", target: catchAll, want: want},
		"an unknown controller":        {server: proxy("nothing here", "other.test"), scheme: "grpc", target: own, want: want},
		"the server's own":             {server: proxy(kongs, "shop.test"), scheme: "grpc", target: own},
		"the server's, for every host": {server: proxy(kongs, ""), scheme: "grpc", target: catchAll},
	})
}
