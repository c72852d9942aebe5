package cluster

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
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
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// portForwards is the subresource as RBAC names it.
var portForwards = &kube.Resource{Version: "v1", Plural: "pods/portforward", Namespaced: true}

// DialPod opens one connection to a pod's port through the API server. ctx bounds only the dial.
//
// The kubelet connects to the port afterwards, so Read is where a failure shows: syscall.ECONNREFUSED for a closed port,
// EHOSTUNREACH for a pod that is gone, and ECONNRESET for anything that may have come after the pod got data.
// The connection has CloseWrite.
func (c *Client) DialPod(ctx context.Context, pod endpoint.ObjectName, port int) (net.Conn, *kube.Error) {
	forward, failed := c.openPortForward(ctx, pod)
	if failed != nil {
		return nil, failed
	}
	stream, failed := forward.dial(ctx, port, requestTimeout, func(outcome) { forward.close() })
	if failed != nil {
		return nil, failed
	}
	return newPodConn(stream), nil
}

func portForwardRequest(pod endpoint.ObjectName) request {
	return request{verb: "create", ref: kube.Ref{Resource: portForwards, Namespace: pod.Namespace, Key: pod.Name}}
}

func (c *Client) openPortForward(ctx context.Context, pod endpoint.ObjectName) (*portForward, *kube.Error) {
	r := portForwardRequest(pod)
	connection, err := c.connect()
	if err != nil {
		return nil, r.fail(endpoint.BadConnection, message.Textf("%s", err)).Error
	}
	forward, failed := connection.upgrade(ctx, pod)
	if failed != nil && failed.rejected && connection.plugin != nil {
		forward, failed = connection.upgrade(ctx, pod)
	}
	switch {
	case failed == nil:
		return forward, nil
	case failed.Code == endpoint.Forbidden:
		failed.Advice = message.Textf("Grant get and create on %s to that user.", portForwards)
	case failed.Code == endpoint.ObjectMissing:
		failed = r.fail(endpoint.NoBackends, message.Textf("the pod %s is gone", pod))
	case strings.Contains(failed.Detail.String(), "error dialing backend"):
		failed.Advice = message.Textf("The API server cannot reach the kubelet of %s. Check its node, and port 10250 there.", pod)
	}
	return nil, failed.Error
}

// upgrade tries WebSocket and then SPDY, as kubectl does. client-go's dialers for that cannot be cancelled, so this uses their parts.
func (c *connection) upgrade(ctx context.Context, pod endpoint.ObjectName) (*portForward, *failure) {
	r := portForwardRequest(pod)
	built := c.client.Get().Prefix("api", "v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward")
	err := built.Error()
	if err == nil {
		err = c.authenticate(ctx)
	}
	if err != nil {
		return nil, r.broken(err)
	}

	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, err := upgradeWith(ctx, built.URL().String(), c.overWebSocket)
	if httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) {
		started = time.Now()
		conn, err = upgradeWith(ctx, built.URL().String(), c.overSPDY)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, unanswered(r, time.Since(started))
	case err != nil:
		return nil, r.broken(err)
	}
	streams, err := spdy.NewClientConnectionWithPings(conn, portforward.PingPeriod)
	if err != nil {
		return nil, r.broken(err)
	}
	return &portForward{pod: pod, conn: conn, streams: streams, setup: time.Since(started)}, nil
}

// upgraded is a connection to the API server that now carries SPDY frames.
type upgraded struct {
	// Conn is the socket underneath.
	net.Conn
	frames io.ReadWriteCloser
}

func (u upgraded) Read(p []byte) (int, error)  { return u.frames.Read(p) }
func (u upgraded) Write(p []byte) (int, error) { return u.frames.Write(p) }

// Close reports nothing, since SPDY's library keeps a goroutine waiting for someone to collect an error.
func (u upgraded) Close() error {
	_ = u.frames.Close()
	return nil
}

// upgradeWith ends the handshake when ctx ends, which the WebSocket library does only for a deadline.
func upgradeWith(ctx context.Context, url string, handshake func(context.Context, string) (io.ReadWriteCloser, error)) (upgraded, error) {
	var (
		mu     sync.Mutex
		socket net.Conn
		keep   = func() bool { return true }
	)
	frames, err := handshake(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		mu.Lock()
		defer mu.Unlock()
		socket, keep = got.Conn, context.AfterFunc(ctx, func() { _ = got.Conn.Close() })
	}}), url)

	mu.Lock()
	defer mu.Unlock()
	if !keep() && err == nil {
		err = ctx.Err()
	}
	return upgraded{socket, frames}, err
}

func (c *connection) overWebSocket(ctx context.Context, url string) (io.ReadWriteCloser, error) {
	upgrader := &websocket.RoundTripper{TLSConfig: c.tls.Clone(), Proxier: c.rest.Proxy}
	upgrader.TLSConfig.NextProtos = nil
	authenticated, err := rest.HTTPWrappersForConfig(c.rest, upgrader)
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
func (c *connection) overSPDY(ctx context.Context, url string) (io.ReadWriteCloser, error) {
	http1 := &http.Transport{Proxy: c.rest.Proxy, TLSClientConfig: c.tls.Clone()}
	http1.TLSClientConfig.NextProtos = nil
	defer http1.CloseIdleConnections()
	authenticated, err := rest.HTTPWrappersForConfig(c.rest, http1)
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
	err = json.NewDecoder(io.LimitReader(response.Body, maxOutput)).Decode(&status)
	if err != nil || status.Kind != "Status" {
		return nil, apierrors.NewGenericServerResponse(response.StatusCode, http.MethodPost, schema.GroupResource{}, "", "", 0, true)
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}
