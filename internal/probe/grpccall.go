package probe

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// grpcCall is one gRPC call. Its methods never change it.
type grpcCall struct {
	via connection
	// method is empty for the standard health call.
	method string
	// ruleHeaders are what the rule needs in order to match.
	ruleHeaders map[string]string
}

// grpcReply is how a call ended.
type grpcReply struct {
	code    codes.Code
	message string
	health  healthv1.HealthCheckResponse_ServingStatus
	// fromBackend is true if a proxy says that it passed the reply on.
	fromBackend bool
}

func (r grpcReply) isPlainHTTP() bool {
	return strings.Contains(r.message, "unexpected HTTP status code") ||
		strings.Contains(r.message, "unexpected content-type")
}

// isKnownNoRoute reports whether the reply is a known controller's 404 page, put into gRPC's terms.
func (r grpcReply) isKnownNoRoute() bool {
	hasPage := r.code == codes.NotFound && r.message != ""
	return hasPage && !r.fromBackend && controller.Page{Body: r.message}.IsNoRoute()
}

// name is what messages call the call.
func (c grpcCall) name() message.Text {
	if c.method != "" {
		return message.Textf("the gRPC call %s", c.method)
	}
	return message.Textf("the gRPC health check")
}

// send makes the call on a connection of its own. It fails only if no answer came.
func (c grpcCall) send(ctx context.Context) (grpcReply, *failure) {
	conn, failed := c.via.open(ctx, "h2")
	if failed != nil {
		return grpcReply{}, failed
	}
	defer conn.Close()
	watched := &watchedConn{Conn: conn}
	client, err := c.clientOver(watched)
	if err != nil {
		return grpcReply{}, brokenOff(ctx, c.via, err, "gRPC response")
	}
	defer client.Close()

	got, err := c.invoke(ctx, client)
	cause := watched.err.Load()
	lostConnection := got.code == codes.Unavailable && cause != nil
	isBroken := lostConnection || strings.HasPrefix(got.message, "connection error")
	switch {
	case err == nil, got.isPlainHTTP():
		return got, nil
	case got.code == codes.DeadlineExceeded:
		err = context.DeadlineExceeded
	case ctx.Err() == nil && !isBroken:
		return got, nil
	case cause != nil:
		err = *cause
	}
	return grpcReply{}, brokenOff(ctx, c.via, rootCause(conn, err), "gRPC response")
}

// clientOver uses a connection that is already open, and inside TLS where it should be.
func (c grpcCall) clientOver(conn net.Conn) (*grpc.ClientConn, error) {
	transport := insecure.NewCredentials()
	if c.via.overTLS {
		transport = alreadyTLS{transport}
	}
	options := []grpc.DialOption{
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }),
		grpc.WithTransportCredentials(transport),
		grpc.WithAuthority(c.via.authority()),
		grpc.WithDisableRetry(),
		grpc.WithNoProxy(),
		grpc.WithMaxHeaderListSize(maxHeaderBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxBodyBytes)),
	}
	if c.method != "" {
		//nolint:staticcheck // Its successor is for the whole process.
		options = append(options, grpc.WithCompressor(unknownEncoding{}))
	}
	return grpc.NewClient("passthrough:///probe", options...)
}

// alreadyTLS makes no handshake, but has gRPC send the scheme https.
// Kestrel, the server of .NET, resets a call whose scheme is not that of its connection.
type alreadyTLS struct {
	credentials.TransportCredentials
}

func (alreadyTLS) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}

func (t alreadyTLS) Clone() credentials.TransportCredentials { return t }

func (c grpcCall) invoke(ctx context.Context, client *grpc.ClientConn) (grpcReply, error) {
	headers := metadata.New(c.ruleHeaders)
	for name, values := range c.via.userHeaders() {
		headers.Set(name, values...)
	}
	ctx = metadata.NewOutgoingContext(ctx, headers)
	var trailers metadata.MD
	var health *healthv1.HealthCheckResponse
	var err error
	if c.method == "" {
		checker := healthv1.NewHealthClient(client)
		health, err = checker.Check(ctx, &healthv1.HealthCheckRequest{}, grpc.Trailer(&trailers))
	} else {
		err = callWithoutMessage(ctx, client, c.method, grpc.Trailer(&trailers))
	}
	page := controller.Page{Header: http.Header{}}
	for name, values := range trailers {
		page.Header[http.CanonicalHeaderKey(name)] = values
	}
	ended := status.Convert(err)
	return grpcReply{
		code:        ended.Code(),
		message:     ended.Message(),
		health:      health.GetStatus(),
		fromBackend: page.IsFromBackend(),
	}, err
}

// callWithoutMessage has a proxy route a call that the server cannot run:
// it has no request, and an encoding that none knows.
func callWithoutMessage(ctx context.Context, client *grpc.ClientConn, method string, option grpc.CallOption) error {
	stream, err := client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method, option)
	if err != nil {
		return err
	}
	_ = stream.CloseSend()
	err = stream.RecvMsg(&healthv1.HealthCheckRequest{})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type unknownEncoding struct{}

func (unknownEncoding) Do(io.Writer, []byte) error { return errors.ErrUnsupported }
func (unknownEncoding) Type() string               { return "k8sreach-probe" }

// watchedConn keeps the first error of the peer's making, which gRPC flattens into text.
type watchedConn struct {
	net.Conn
	err    atomic.Pointer[error]
	closed atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.note(err)
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.note(err)
	return n, err
}

func (c *watchedConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

func (c *watchedConn) note(err error) {
	if err != nil && !c.closed.Load() {
		c.err.CompareAndSwap(nil, &err)
	}
}
