package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// closeTimeout bounds each wait for the other side while a connection ends.
const closeTimeout = time.Second

// portForward is an upgraded connection to one pod's kubelet. It carries one connection at a time:
// its streams have no flow control, so a reader that stalls would stall all of them.
type portForward struct {
	pod     endpoint.ObjectName
	conn    upgraded
	streams httpstream.Connection
	// setup is how long it took to open.
	setup    time.Duration
	requests int
}

// outcome is how a connection ended.
type outcome int

const (
	// finished means that both sides said all they had to, so that the port-forward can carry another.
	finished outcome = iota
	abandoned
	broke
)

func (f *portForward) isClosed() bool {
	select {
	case <-f.streams.CloseChan():
		return true
	default:
		return false
	}
}

func (f *portForward) close() {
	// Saying goodbye blocks while the other side does not read.
	force := time.AfterFunc(closeTimeout, func() { _ = f.conn.Conn.Close() })
	defer force.Stop()
	_ = f.streams.Close()
	_ = f.conn.Close()
}

type createdStream struct {
	httpstream.Stream
	err error
}

func (f *portForward) createStream(streamType string, port int) <-chan createdStream {
	headers := http.Header{}
	headers.Set(corev1.StreamType, streamType)
	headers.Set(corev1.PortHeader, strconv.Itoa(port))
	headers.Set(corev1.PortForwardRequestIDHeader, strconv.Itoa(f.requests))
	created := make(chan createdStream, 1)
	go func() {
		stream, err := f.streams.CreateStream(headers)
		created <- createdStream{stream, err}
	}()
	return created
}

// dial asks for both streams at once, which saves a round trip. It calls ended when the connection is closed, and closes f if it fails.
func (f *portForward) dial(ctx context.Context, port int, timeout time.Duration, ended func(outcome)) (net.Conn, *kube.Error) {
	r, started := portForwardRequest(f.pod), time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	f.requests++
	var streams [2]createdStream
	for i, created := range []<-chan createdStream{f.createStream(corev1.StreamTypeError, port), f.createStream(corev1.StreamTypeData, port)} {
		select {
		case streams[i] = <-created:
		case <-f.streams.CloseChan():
			f.close()
			return nil, r.broken(errBrokenOff).Error
		case <-ctx.Done():
			f.close()
			return nil, unanswered(r, time.Since(started)).Error
		}
	}
	report, data := streams[0], streams[1]
	if report.err != nil {
		f.close()
		return nil, r.broken(report.err).Error
	}
	// A kubelet that fails at once may reset the data stream before it has accepted it. The report still says why.
	return newPodConn(f, data.Stream, report, ended), nil
}

// podConn is one connection in a port-forward. Pipes stand between it and the streams, which have no deadlines.
type podConn struct {
	forward *portForward
	in, out net.Conn
	// sent is closed when nothing more will be sent.
	sent chan struct{}
	// end is set once the kubelet has finished, to io.EOF or its failure.
	end    atomic.Pointer[error]
	closed atomic.Bool
	close  func()
}

// newPodConn takes nil for a data stream that was refused.
func newPodConn(forward *portForward, data, report httpstream.Stream, ended func(outcome)) *podConn {
	in, received := net.Pipe()
	out, toSend := net.Pipe()
	c := &podConn{forward: forward, in: in, out: out, sent: make(chan struct{})}
	c.close = sync.OnceFunc(func() {
		c.closed.Store(true)
		_, _ = in.Close(), out.Close()
		how := c.flush()
		if how == finished {
			forward.streams.RemoveStreams(data, report)
		}
		ended(how)
	})

	go func() {
		defer close(c.sent)
		if data != nil {
			_, _ = io.Copy(data, toSend)
			_ = toSend.Close()
			_ = data.Close()
		}
	}()
	reported := make(chan error, 1)
	go func() { reported <- forward.readReport(report) }()
	go func() {
		defer received.Close()
		defer toSend.Close()
		if data != nil {
			_, err := io.Copy(received, data)
			if err != nil {
				return
			}
		}
		// The data ends in the same way whether or not all went well.
		c.end.Store(new(<-reported))
	}()
	return c
}

// flush gives what was written time to leave.
func (c *podConn) flush() outcome {
	select {
	case <-c.sent:
	case <-time.After(closeTimeout):
		return abandoned
	}
	switch end := c.end.Load(); {
	case end == nil:
		return abandoned
	case errors.Is(*end, io.EOF):
		return finished
	}
	return broke
}

// readReport waits for the end of the kubelet's error stream. It returns io.EOF if all went well.
func (f *portForward) readReport(stream httpstream.Stream) error {
	_ = stream.Close()
	report, _ := io.ReadAll(io.LimitReader(stream, 4096))
	switch {
	case len(report) > 0:
		return kubeletFailure(string(report))
	case f.isClosed():
		return errBrokenOff
	}
	return io.EOF
}

// forwardError is a failure between here and the pod, with the error number that a direct connection would have had.
type forwardError struct {
	text  string
	errno syscall.Errno
}

func (e *forwardError) Error() string { return e.text }
func (e *forwardError) Unwrap() error { return e.errno }

var errBrokenOff = &forwardError{"the port-forward through the API server broke off", syscall.ECONNRESET}

// These are the words of containerd, CRI-O and cri-dockerd.
var (
	portClosed = regexp.MustCompile(`(?i)connection refused`)
	podGone    = regexp.MustCompile(`(?i)(find|no such) (sandbox|container)|sandbox.* is (closed|not )|container not running`)
)

func kubeletFailure(report string) error {
	switch {
	case portClosed.MatchString(report):
		return &forwardError{"connection refused", syscall.ECONNREFUSED}
	case podGone.MatchString(report):
		return &forwardError{"the pod has stopped", syscall.EHOSTUNREACH}
	}
	// The cause is at the end, after the names and ids of the pod.
	runes := []rune(report)
	return &forwardError{"the kubelet reported: " + message.Printable(string(runes[max(0, len(runes)-120):]), 120), syscall.ECONNRESET}
}

func (c *podConn) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	return n, c.explain("read", err)
}

func (c *podConn) Write(p []byte) (int, error) {
	n, err := c.out.Write(p)
	return n, c.explain("write", err)
}

// explain replaces a pipe's error with what a socket would say.
func (c *podConn) explain(op string, err error) error {
	end := c.end.Load()
	switch {
	case err == nil:
		return nil
	case os.IsTimeout(err):
		err = os.ErrDeadlineExceeded
	case end == nil || c.closed.Load():
		err = net.ErrClosed
	case !errors.Is(*end, io.EOF):
		err = *end
	case op == "read":
		return io.EOF
	default:
		err = syscall.EPIPE
	}
	return &net.OpError{Op: op, Net: "port-forward", Addr: c.RemoteAddr(), Err: err}
}

// CloseWrite tells the kubelet that nothing more will be sent.
func (c *podConn) CloseWrite() error { return c.out.Close() }

func (c *podConn) Close() error {
	c.close()
	return nil
}

func (c *podConn) LocalAddr() net.Addr  { return c.forward.conn.LocalAddr() }
func (c *podConn) RemoteAddr() net.Addr { return podAddr{c.forward.pod} }

func (c *podConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// A pipe refuses a deadline once its other end is closed, which a socket does not.

func (c *podConn) SetReadDeadline(t time.Time) error {
	_ = c.in.SetReadDeadline(t)
	return nil
}

func (c *podConn) SetWriteDeadline(t time.Time) error {
	_ = c.out.SetWriteDeadline(t)
	return nil
}

type podAddr struct{ endpoint.ObjectName }

func (podAddr) Network() string { return "port-forward" }
