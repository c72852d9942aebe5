package probe

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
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
