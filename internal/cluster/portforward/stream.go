package portforward

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
)

const (
	maxFrame  = 256 << 10
	maxReport = 4096
	// readAhead is how much is received for a reader that is behind. While pings await their answers, which may be
	// behind all that is under way, the limit is maxReadAhead.
	readAhead    = 256 << 10
	maxReadAhead = 16 << 20
)

// outcome is how a connection ended.
type outcome int

const (
	// finished means that the kubelet has ended the connection without a fault, and that all its data was read.
	finished outcome = iota
	abandoned
	broke
)

// listener hears how a connection fares.
type listener struct {
	// answered is called when the pod's first bytes are read.
	answered func()
	ended    func(outcome)
}

// podStream is one connection in a port-forward: a stream for its data, and one for the kubelet's report.
type podStream struct {
	session          *Session
	reportID, dataID uint32
	listener         listener
	// accepted is closed when the kubelet has taken the connection up, which is before it connects to the port.
	accepted chan struct{}
	accept   func()

	// outgoing is guarded by session.writing, and the rest by session.mu.
	outgoing []byte

	received bytes.Buffer
	report   []byte
	// end is nil until the kubelet has finished, and then io.EOF or its failure.
	end                          error
	drained, writeClosed, closed bool
}

func newPodStream(session *Session, firstID uint32, to listener) *podStream {
	s := &podStream{
		session:  session,
		reportID: firstID,
		dataID:   firstID + 2,
		listener: listener{answered: sync.OnceFunc(to.answered), ended: to.ended},
		accepted: make(chan struct{}),
	}
	s.accept = sync.OnceFunc(func() { close(s.accepted) })
	return s
}

// takeContent drops what belongs to an earlier connection.
func (s *podStream) takeContent(id uint32, content []byte) {
	switch {
	case s.end != nil:
	case id == s.dataID:
		s.received.Write(content)
	case id == s.reportID && len(s.report) < maxReport:
		s.report = append(s.report, content...)
		s.accept()
	}
}

// takeFrame lets only the report end the connection, since the data ends in the same way whether or not all went well.
func (s *podStream) takeFrame(frame header) {
	switch {
	case frame.id == s.dataID:
		s.accept()
	case frame.id != s.reportID:
	case frame.kind == resetFrame:
		s.accept()
		s.finish(errBrokenOff)
	case frame.last:
		s.accept()
		s.finish(io.EOF)
	}
}

func (s *podStream) finish(unlessReported error) {
	switch {
	case s.end != nil:
	case len(s.report) > 0:
		s.end = kubeletFailure(string(s.report))
	default:
		s.end = unlessReported
	}
}

// isBehind reports a reader that does not keep up. The stream may be nil.
func (s *podStream) isBehind() bool { return s != nil && s.received.Len() >= readAhead }

func (s *podStream) isOverfull() bool {
	if !s.isBehind() {
		return false
	}
	return !s.session.backlog.awaitsAnswer() || s.received.Len() >= maxReadAhead
}

// Accepted is closed once the kubelet has taken the connection up.
func (s *podStream) Accepted() <-chan struct{} { return s.accepted }

func (s *podStream) Read(p []byte) (int, error) {
	n, err := s.read(p)
	if n > 0 {
		s.listener.answered()
	}
	return n, err
}

func (s *podStream) read(p []byte) (int, error) {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	for {
		switch {
		case s.closed:
			return 0, net.ErrClosed
		case s.received.Len() > 0:
			s.session.changed.Broadcast()
			return s.received.Read(p)
		case s.end != nil:
			s.drained = true
			return 0, s.end
		}
		s.session.changed.Wait()
	}
}

func (s *podStream) Write(p []byte) (written int, _ error) {
	for data := range slices.Chunk(p, maxFrame) {
		s.awaitWindow()
		err := s.writeFrame(data)
		if err != nil {
			return written, err
		}
		written += len(data)
	}
	return written, nil
}

func (s *podStream) canWrite() bool { return s.end == nil && !s.writeClosed && !s.closed }

// awaitWindow does not hold up a client that reads only once it has sent everything, as in a Redis pipeline.
func (s *podStream) awaitWindow() {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	for s.canWrite() && s.session.backlog.isFull() && !s.isBehind() {
		s.session.changed.Wait()
	}
}

func (s *podStream) writeFrame(data []byte) error {
	session := s.session
	session.writing.Lock()
	defer session.writing.Unlock()
	s.outgoing = appendData(s.outgoing[:0], s.dataID, data)

	session.mu.Lock()
	if !s.canWrite() {
		session.mu.Unlock()
		return syscall.EPIPE
	}
	session.backlog.add(len(data))
	if session.backlog.wantsRound() && !s.isBehind() {
		s.outgoing = session.backlog.appendRound(s.outgoing)
	}
	session.mu.Unlock()
	return session.write(s.outgoing)
}

// CloseWrite tells the kubelet that nothing more will be sent.
func (s *podStream) CloseWrite() error {
	s.session.writing.Lock()
	defer s.session.writing.Unlock()
	return s.writeEnd()
}

// writeEnd needs session.writing.
func (s *podStream) writeEnd() error {
	s.session.mu.Lock()
	if s.writeClosed {
		s.session.mu.Unlock()
		return nil
	}
	s.writeClosed = true
	s.session.backlog.add(0)
	s.session.mu.Unlock()
	return s.session.write(appendEnd(nil, s.dataID))
}

// Close also ends a Read or Write in progress.
func (s *podStream) Close() error {
	session := s.session
	session.mu.Lock()
	if s.closed {
		session.mu.Unlock()
		return nil
	}
	s.closed = true
	how := abandoned
	switch {
	case s.drained && errors.Is(s.end, io.EOF):
		how = finished
	case s.drained:
		how = broke
	}
	session.changed.Broadcast()
	session.mu.Unlock()
	s.listener.ended(how)
	return nil
}
