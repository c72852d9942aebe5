// Package portforward carries connections to pods through the API server.
//
// It uses the parts of client-go's dialers and not the dialers themselves, because those cannot be cancelled.
package portforward

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	protocols "k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Transport says how to reach the API server.
type Transport struct {
	// Config has the proxy and the credentials.
	Config *rest.Config
	TLS    *tls.Config
}

// maxStatus bounds what is read of a refusal.
const maxStatus = 1 << 20

// Open asks for a port-forward to a pod at the URL of its subresource. It tries WebSocket and then SPDY, as kubectl
// does.
func (t Transport) Open(ctx context.Context, pod endpoint.ObjectName, url string) (*Session, error) {
	started := time.Now()
	conn, err := upgradeWith(ctx, url, t.overWebSocket)
	if httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) {
		started = time.Now()
		conn, err = upgradeWith(ctx, url, t.overSPDY)
	}
	if err != nil {
		return nil, err
	}
	return newSession(pod, conn, time.Since(started)), nil
}

// upgraded is a connection to the API server that now carries SPDY frames.
type upgraded struct {
	// Conn is the socket underneath.
	net.Conn
	frames io.ReadWriteCloser
}

func (u upgraded) Read(p []byte) (int, error)  { return u.frames.Read(p) }
func (u upgraded) Write(p []byte) (int, error) { return u.frames.Write(p) }

type handshake func(ctx context.Context, url string) (io.ReadWriteCloser, error)

// upgradeWith ends the handshake when ctx ends, which the WebSocket library does only for a deadline.
func upgradeWith(ctx context.Context, url string, handshake handshake) (upgraded, error) {
	var (
		mu     sync.Mutex
		socket net.Conn
		keep   = func() bool { return true }
	)
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		mu.Lock()
		defer mu.Unlock()
		socket = got.Conn
		keep = context.AfterFunc(ctx, func() { _ = got.Conn.Close() })
	}}
	frames, err := handshake(httptrace.WithClientTrace(ctx, trace), url)

	mu.Lock()
	defer mu.Unlock()
	if !keep() && err == nil {
		err = ctx.Err()
	}
	return upgraded{socket, frames}, err
}

func (t Transport) overWebSocket(ctx context.Context, url string) (io.ReadWriteCloser, error) {
	upgrader := &websocket.RoundTripper{TLSConfig: t.TLS.Clone(), Proxier: t.Config.Proxy}
	upgrader.TLSConfig.NextProtos = nil
	authenticated, err := rest.HTTPWrappersForConfig(t.Config, upgrader)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	conn, err := websocket.Negotiate(authenticated, upgrader, request, protocols.WebsocketsSPDYTunnelingPortForwardV1)
	if err != nil {
		return nil, err
	}
	return portforward.NewTunnelingConnection("client", conn), nil
}

// overSPDY uses net/http, since client-go's SPDY transport drops the status code of a refusal.
func (t Transport) overSPDY(ctx context.Context, url string) (io.ReadWriteCloser, error) {
	http1 := &http.Transport{Proxy: t.Config.Proxy, TLSClientConfig: t.TLS.Clone()}
	http1.TLSClientConfig.NextProtos = nil
	defer http1.CloseIdleConnections()
	authenticated, err := rest.HTTPWrappersForConfig(t.Config, http1)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, portforward.PortForwardProtocolV1Name)
	response, err := authenticated.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	frames, switched := response.Body.(io.ReadWriteCloser)
	if switched {
		return frames, nil
	}
	defer response.Body.Close()
	var status metav1.Status
	err = json.NewDecoder(io.LimitReader(response.Body, maxStatus)).Decode(&status)
	if err != nil || status.Kind != "Status" {
		return nil, apierrors.NewGenericServerResponse(
			response.StatusCode, http.MethodPost, schema.GroupResource{}, "", "", 0, true)
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}
