package probe

import (
	"context"
	"net"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// grpc makes the standard health call for the server as a whole.
func (a *attempt) grpc(ctx context.Context) *endpoint.Problem {
	conn, problem := a.connect(ctx, "h2")
	if problem != nil {
		return problem
	}
	defer conn.Close()
	watched := &watchedConn{Conn: conn}

	// The connection is already open, and inside TLS where it should be.
	client, err := grpc.NewClient("passthrough:///probe",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return watched, nil }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithAuthority(a.authority()), grpc.WithDisableRetry(), grpc.WithNoProxy(),
		grpc.WithMaxHeaderListSize(maxHeaderBytes), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxBodyBytes)))
	if err != nil {
		return a.brokenOff(ctx, err, "gRPC response")
	}
	defer client.Close()

	headers := metadata.New(a.Headers)
	for name, values := range a.options.Headers {
		headers.Set(name, values...)
	}
	health, err := healthv1.NewHealthClient(client).Check(metadata.NewOutgoingContext(ctx, headers), &healthv1.HealthCheckRequest{})
	failure := status.Convert(err)
	switch code := failure.Code(); {
	case err == nil && health.GetStatus() == healthv1.HealthCheckResponse_SERVING:
		return nil
	case err == nil:
		return endpoint.Problemf(endpoint.WrongStatus, "the gRPC health check at %s says %s", a.dialled(), health.GetStatus()).
			Advise("Read the application's log.")
	case strings.Contains(failure.Message(), "unexpected HTTP status code") || strings.Contains(failure.Message(), "unexpected content-type"):
		return endpoint.Problemf(endpoint.WrongStatus, "%s answered the gRPC health check with plain HTTP", a.dialled()).
			Advise("A proxy answers so while it has no route or backend. Otherwise check that the port speaks gRPC.")
	case ctx.Err() != nil, code == codes.DeadlineExceeded, strings.HasPrefix(failure.Message(), "connection error"), code == codes.Unavailable && watched.err.Load() != nil:
		if cause := watched.err.Load(); cause != nil {
			err = *cause
		}
		if code == codes.DeadlineExceeded {
			err = context.DeadlineExceeded
		}
		return a.brokenOff(ctx, rootCause(conn, err), "gRPC response")
	case a.Expect == AnyServer && (code == codes.Unimplemented || code == codes.NotFound || code == codes.Unauthenticated || code == codes.PermissionDenied):
		return nil
	default:
		return endpoint.Problemf(endpoint.WrongStatus, "the gRPC health check at %s failed with %s", a.dialled(), code).
			Advise(`Check that the server offers grpc.health.v1.Health, or set {probe.protocol="tcp"}.`)
	}
}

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
