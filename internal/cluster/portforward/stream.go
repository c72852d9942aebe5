package portforward

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"k8s.io/streaming/pkg/httpstream"
)

// podStream is one connection in a port-forward.
type podStream struct {
	session *Session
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
	case s.session.isClosed():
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
			s.session.received.Add(int64(n))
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
		s.session.streams.RemoveStreams(s.data, s.report)
		s.ended(finished)
	default:
		s.ended(abandoned)
	}
	return nil
}
