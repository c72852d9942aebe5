package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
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

const (
	// closeTimeout bounds a wait for the other side while a connection ends.
	closeTimeout = time.Second
	// retireAfter is how many bytes a port-forward may have received and still be used again.
	// SPDY's library holds on to the last frames in each of its queues, up to 8 MB in all.
	retireAfter = 1 << 20
)

// portForward is an upgraded connection to one pod's kubelet. It carries one connection at a time:
// its streams have no flow control, so a reader that stalls would stall all of them.
type portForward struct {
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
func (f *portForward) dial(ctx context.Context, port int, timeout time.Duration, ended func(outcome)) (*podStream, *kube.Error) {
	r, started := portForwardRequest(f.pod), time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	f.requests++
	var streams [2]createdStream
	asked := []<-chan createdStream{f.createStream(corev1.StreamTypeError, port), f.createStream(corev1.StreamTypeData, port)}
	for i, created := range asked {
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
	stream := &podStream{forward: f, data: data.Stream, report: report.Stream, reported: make(chan struct{}), ended: ended}
	go stream.readReport()
	return stream, nil
}

// podStream is one connection in a port-forward.
type podStream struct {
	forward *portForward
	// data is nil if the kubelet refused it.
	data, report httpstream.Stream
	// reported is closed when the kubelet has finished, and end is then io.EOF or its failure.
	reported chan struct{}
	end      error
	ended    func(outcome)

	writing         sync.Mutex
	drained, closed atomic.Bool
}

func (s *podStream) readReport() {
	defer close(s.reported)
	_ = s.report.Close()
	report, _ := io.ReadAll(io.LimitReader(s.report, 4096))
	switch {
	case len(report) > 0:
		s.end = kubeletFailure(string(report))
	case s.forward.isClosed():
		s.end = errBrokenOff
	default:
		s.end = io.EOF
	}
}

func (s *podStream) hasReported() bool {
	select {
	case <-s.reported:
		return true
	default:
		return false
	}
}

func (s *podStream) Read(p []byte) (int, error) {
	if s.data != nil {
		n, err := s.data.Read(p)
		if err == nil {
			s.forward.received.Add(int64(n))
			return n, nil
		}
	}
	// The data ends in the same way whether or not all went well.
	<-s.reported
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	s.drained.Store(true)
	return 0, s.end
}

func (s *podStream) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	// Data that the kubelet no longer reads would block it for the next connection.
	if s.data == nil || s.closed.Load() || s.hasReported() {
		return 0, syscall.EPIPE
	}
	return s.data.Write(p)
}

// CloseWrite tells the kubelet that nothing more will be sent.
func (s *podStream) CloseWrite() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.data == nil {
		return nil
	}
	return s.data.Close()
}

// Close also ends a Read or Write in progress.
func (s *podStream) Close() error {
	switch {
	case s.closed.Swap(true):
	case s.drained.Load() && !errors.Is(s.end, io.EOF):
		s.ended(broke)
	case s.drained.Load() && s.data != nil && s.writing.TryLock():
		_ = s.data.Close()
		s.writing.Unlock()
		s.forward.streams.RemoveStreams(s.data, s.report)
		s.ended(finished)
	default:
		s.ended(abandoned)
	}
	return nil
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
