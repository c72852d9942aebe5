package portforward

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const (
	// dialTimeout bounds the wait for the kubelet to accept a connection's streams.
	dialTimeout = 15 * time.Second
	// closeTimeout bounds a wait for the other side while a connection ends.
	closeTimeout = time.Second
)

// Verb is what RBAC calls a request for a port-forward.
const Verb = "create"

var subresource = &kube.Resource{Version: "v1", Plural: "pods/portforward", Namespaced: true}

// Ref names a pod's port-forward as RBAC does.
func Ref(pod endpoint.ObjectName) kube.Ref {
	return kube.Ref{Resource: subresource, Namespace: pod.Namespace, Key: pod.Name}
}

// Session is one port-forward: an upgraded connection to a pod's kubelet. It carries one connection at a time, because
// its streams have no flow control, so a reader that stalls would stall all of them.
type Session struct {
	pod     endpoint.ObjectName
	conn    upgraded
	streams httpstream.Connection
	// setup is how long it took to open.
	setup    time.Duration
	requests int
	received atomic.Int64
}

// outcome is how a connection ended.
type outcome int

const (
	// finished means that both sides said all they had to, so that the session can carry another connection.
	finished outcome = iota
	abandoned
	broke
)

// Dial uses the session for one connection to a port of its pod. ctx bounds only the dial.
//
// The kubelet connects to the port afterwards, so Read is where a failure shows: syscall.ECONNREFUSED for a closed
// port, EHOSTUNREACH for a pod that is gone, and ECONNRESET for anything that may have come after the pod got data.
// The connection has CloseWrite.
func (s *Session) Dial(ctx context.Context, port int) (net.Conn, *kube.Error) {
	stream, failed := s.dial(ctx, port, dialTimeout, func(outcome) { s.close() })
	if failed != nil {
		return nil, failed
	}
	return newPodConn(stream), nil
}

// dial asks for both streams at once, which saves a round trip. It calls ended when the connection is closed. If it
// fails, it closes the session.
func (s *Session) dial(
	ctx context.Context, port int, timeout time.Duration, ended func(outcome),
) (*podStream, *kube.Error) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s.requests++
	asked := []<-chan createdStream{
		s.createStream(corev1.StreamTypeError, port),
		s.createStream(corev1.StreamTypeData, port),
	}
	var streams [2]createdStream
	for i, created := range asked {
		select {
		case streams[i] = <-created:
		case <-s.streams.CloseChan():
			s.close()
			return nil, s.failure(errBrokenOff)
		case <-ctx.Done():
			s.close()
			return nil, kube.Unanswered(Verb, Ref(s.pod), time.Since(started))
		}
	}
	report := streams[0]
	if report.err != nil {
		s.close()
		return nil, s.failure(report.err)
	}
	// A kubelet that fails at once may reset the data stream before it has accepted it. The report still says why.
	stream := &podStream{
		session:  s,
		data:     streams[1].Stream,
		report:   report.Stream,
		reported: make(chan struct{}),
		ended:    ended,
	}
	go stream.readReport()
	return stream, nil
}

func (s *Session) failure(err error) *kube.Error {
	// Without the local port, the same fault reads the same each time.
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return &kube.Error{Code: endpoint.APIUnavailable, Verb: Verb, Ref: Ref(s.pod), Detail: message.Textf("%s", err)}
}

type createdStream struct {
	httpstream.Stream
	err error
}

func (s *Session) createStream(streamType string, port int) <-chan createdStream {
	headers := http.Header{}
	headers.Set(corev1.StreamType, streamType)
	headers.Set(corev1.PortHeader, strconv.Itoa(port))
	headers.Set(corev1.PortForwardRequestIDHeader, strconv.Itoa(s.requests))
	created := make(chan createdStream, 1)
	go func() {
		stream, err := s.streams.CreateStream(headers)
		created <- createdStream{stream, err}
	}()
	return created
}

func (s *Session) isClosed() bool {
	select {
	case <-s.streams.CloseChan():
		return true
	default:
		return false
	}
}

func (s *Session) close() {
	// Closing sends a frame, which blocks while the other side does not read.
	force := time.AfterFunc(closeTimeout, func() { _ = s.conn.Conn.Close() })
	defer force.Stop()
	_ = s.streams.Close()
	_ = s.conn.Close()
}
