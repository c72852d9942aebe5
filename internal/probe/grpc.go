package probe

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// grpcReply is how a call ended.
type grpcReply struct {
	code    codes.Code
	message string
	health  healthv1.HealthCheckResponse_ServingStatus
	// fromBackend is true if a proxy says that it passed the reply on.
	fromBackend bool
}

func (r grpcReply) isPlainHTTP() bool {
	return strings.Contains(r.message, "unexpected HTTP status code") || strings.Contains(r.message, "unexpected content-type")
}

// grpc makes the standard health call for the server as a whole, or the call that the rule needs.
func (a *attempt) grpc(ctx context.Context) *endpoint.Problem {
	got, problem := a.call(ctx)
	if problem != nil {
		return problem
	}
	if a.Expect.isRoute() {
		problem = a.missingGRPCRoute(ctx, got)
	}
	// A rule with a path need not match the health call.
	if problem.Is(endpoint.NoRoute) && a.Call == "" && a.URL.Path != "" && a.options.Protocol == "" {
		a.Call = callUnder(a.URL.Path)
		return a.grpc(ctx)
	}
	// This comes last, because a wait puts up with it after a while.
	if problem == nil || problem.Is(endpoint.Indistinct) {
		if a.withholds() {
			return a.withheldProblem(got.code)
		}
		return cmp.Or(a.judgeCall(got), problem)
	}
	return problem
}

// callUnder returns a method whose name starts with a rule's path.
func callUnder(path string) string {
	service, method, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return "/" + cmp.Or(service, "NoSuchService") + "/" + cmp.Or(method, "NoSuchMethod")
}

func (a *attempt) callName() message.Text {
	if a.Call != "" {
		return message.Textf("the gRPC call %s", a.Call)
	}
	return message.Textf("the gRPC health check")
}

func (a *attempt) judgeCall(got grpcReply) *endpoint.Problem {
	anyServer := a.Expect == AnyServer || a.Call != "" || (a.Expect.isRoute() && a.options.Protocol == "")
	switch code := got.code; {
	case code == codes.OK && (a.Call != "" || got.health == healthv1.HealthCheckResponse_SERVING):
		return nil
	case code == codes.OK:
		return endpoint.Problemf(endpoint.WrongStatus, "the gRPC health check at %s says %s", a.dialled(), got.health).
			Advise("Read the application's log.")
	case got.isPlainHTTP():
		return endpoint.Problemf(endpoint.WrongStatus, "%s answered %s with plain HTTP", a.dialled(), a.callName()).
			Advise("A proxy answers so while it has no route or backend. Otherwise check that the port speaks gRPC.")
	case anyServer && slices.Contains([]codes.Code{codes.Unimplemented, codes.NotFound, codes.Unauthenticated, codes.PermissionDenied}, code):
		return nil
	case a.Call != "" && (code == codes.Internal || code == codes.InvalidArgument):
		// Some servers refuse the missing message in these words.
		return nil
	}
	problem := endpoint.Problemf(endpoint.WrongStatus, "%s at %s failed with %s", a.callName(), a.dialled(), got.code)
	if a.Expect.isRoute() && got.code == codes.Unavailable {
		return problem.Advise("A proxy answers so when it cannot reach the pods. Check the Service's targetPort and appProtocol.")
	}
	return problem.Advise(`Check that the server offers grpc.health.v1.Health, or set {probe.protocol="tcp"}.`)
}

// missingGRPCRoute tells a controller that has no route from the server behind it. Some controllers
// answer a plain 404, and some Unimplemented without a message, as a few servers do for an unknown service.
func (a *attempt) missingGRPCRoute(ctx context.Context, got grpcReply) *endpoint.Problem {
	noRoute := func(answer string) *endpoint.Problem {
		return endpoint.Problemf(endpoint.NoRoute, "%s answered %s for %s with %s, as a controller does when it has no route",
			a.dialled(), a.callName(), a.serverName(), answer)
	}
	bare := got.code == codes.Unimplemented && got.message == "" && !got.fromBackend
	switch {
	case got.isPlainHTTP() && got.code == codes.Unimplemented:
		return noRoute("a plain 404").Advise("Read the controller's log, and check that the backend speaks gRPC.")
	case !bare && a.Expect != OwnRoute:
		return nil
	}
	unrouted := a.unrouted()
	if a.Host == "" {
		unrouted.Call = ""
	}
	control, failed := unrouted.call(ctx)
	switch {
	case bare && (failed != nil || control == got):
		return noRoute("a bare Unimplemented").Advise("If that is the server's own answer, add the service grpc.health.v1.Health to it.")
	case failed == nil && control == got:
		return endpoint.Problemf(endpoint.Indistinct, "%s answered %s for %s, but a host that has no rule gets the same answer",
			a.dialled(), a.callName(), a.serverName()).Advise("It may come from a route for every host instead of this one.")
	}
	return nil
}

// call has a problem only if no answer came.
func (a *attempt) call(ctx context.Context) (grpcReply, *endpoint.Problem) {
	conn, problem := a.connect(ctx, "h2")
	if problem != nil {
		return grpcReply{}, problem
	}
	defer conn.Close()
	watched := &watchedConn{Conn: conn}

	// The connection is already open, and inside TLS where it should be.
	options := []grpc.DialOption{
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return watched, nil }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithAuthority(a.authority()), grpc.WithDisableRetry(), grpc.WithNoProxy(),
		grpc.WithMaxHeaderListSize(maxHeaderBytes), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxBodyBytes)),
	}
	if a.Call != "" {
		options = append(options, grpc.WithCompressor(unknownEncoding{})) //nolint:staticcheck // Its successor is for the whole process.
	}
	client, err := grpc.NewClient("passthrough:///probe", options...)
	if err != nil {
		return grpcReply{}, a.brokenOff(ctx, err, "gRPC response")
	}
	defer client.Close()

	got, err := a.invoke(ctx, client)
	cause := watched.err.Load()
	switch {
	case err == nil, got.isPlainHTTP():
		return got, nil
	case got.code == codes.DeadlineExceeded:
		err = context.DeadlineExceeded
	case ctx.Err() == nil && !strings.HasPrefix(got.message, "connection error") && (got.code != codes.Unavailable || cause == nil):
		return got, nil
	case cause != nil:
		err = *cause
	}
	return grpcReply{}, a.brokenOff(ctx, rootCause(conn, err), "gRPC response")
}

func (a *attempt) invoke(ctx context.Context, client *grpc.ClientConn) (grpcReply, error) {
	headers := metadata.New(a.Headers)
	for name, values := range a.userHeaders() {
		headers.Set(name, values...)
	}
	ctx = metadata.NewOutgoingContext(ctx, headers)
	var trailers metadata.MD
	var health *healthv1.HealthCheckResponse
	var err error
	if a.Call == "" {
		health, err = healthv1.NewHealthClient(client).Check(ctx, &healthv1.HealthCheckRequest{}, grpc.Trailer(&trailers))
	} else {
		err = callWithoutMessage(ctx, client, a.Call, grpc.Trailer(&trailers))
	}
	page := controller.Page{Header: http.Header{}}
	for name, values := range trailers {
		page.Header[http.CanonicalHeaderKey(name)] = values
	}
	failure := status.Convert(err)
	return grpcReply{code: failure.Code(), message: failure.Message(), health: health.GetStatus(), fromBackend: page.IsFromBackend()}, err
}

// callWithoutMessage has a proxy route a call that the server cannot run: it has no request, and an encoding that none knows.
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
