package portforward

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const (
	// dialTimeout bounds the wait for the kubelet to accept a connection's streams.
	dialTimeout = 15 * time.Second
	// closeTimeout bounds a wait for the other side while a connection ends.
	closeTimeout = time.Second
	// pingAfter is the longest silence without a ping. It is well below the idle limits of proxies.
	pingAfter = 5 * time.Second
	// readSize is the size of the runtime's frames.
	readSize = 32 << 10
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
	pod  endpoint.ObjectName
	conn upgraded
	// setup is how long it took to open.
	setup time.Duration
	// done is closed when the session has ended.
	done chan struct{}
	// writing keeps frames whole, and in the order in which the backlog counts them. It is taken before mu.
	writing sync.Mutex

	// mu guards the fields below and those of the stream. Every change that someone may wait for is broadcast.
	mu      sync.Mutex
	changed sync.Cond
	// stream is nil between connections.
	stream   *podStream
	requests uint32
	backlog  backlog
	silence  time.Duration
}

func newSession(pod endpoint.ObjectName, conn upgraded, setup time.Duration) *Session {
	s := &Session{pod: pod, conn: conn, setup: setup, done: make(chan struct{})}
	s.changed.L = &s.mu
	go func() {
		defer s.close()
		s.receive()
	}()
	go s.watchSilence()
	return s
}

// Dial uses the session for one connection to a port of its pod. ctx bounds only the dial.
//
// The kubelet connects to the port afterwards, so Read is where a failure shows: syscall.ECONNREFUSED for a closed
// port, EHOSTUNREACH for a pod that is gone, and ECONNRESET for anything that may have come after the pod got data.
// The connection has CloseWrite.
func (s *Session) Dial(ctx context.Context, port int) (net.Conn, *kube.Error) {
	stream := s.start(port, listener{answered: func() {}, ended: func(outcome) { s.close() }})
	failed := s.awaitAccept(ctx, stream, dialTimeout)
	if failed != nil {
		return nil, failed
	}
	return newPodConn(stream), nil
}

// start asks for both streams of a connection at once. Data may follow before the kubelet has accepted them.
func (s *Session) start(port int, to listener) *podStream {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	request := s.requests
	s.requests++
	stream := newPodStream(s, 4*request+1, to)
	s.stream = stream
	if s.isClosed() {
		stream.finish(errBrokenOff)
	}
	s.mu.Unlock()
	frames := appendOpen(nil, stream.reportID, corev1.StreamTypeError, port, request)
	_ = s.write(appendOpen(frames, stream.dataID, corev1.StreamTypeData, port, request))
	return stream
}

// awaitAccept closes the session if it fails.
func (s *Session) awaitAccept(ctx context.Context, stream *podStream, timeout time.Duration) *kube.Error {
	started := time.Now()
	select {
	case <-stream.accepted:
		return nil
	case <-s.done:
		// A kubelet may end the session right after its report, which still says why.
		if isClosed(stream.accepted) {
			return nil
		}
		detail := message.Textf("%s", errBrokenOff)
		return &kube.Error{Code: endpoint.APIUnavailable, Verb: Verb, Ref: Ref(s.pod), Detail: detail}
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	s.close()
	return kube.Unanswered(Verb, Ref(s.pod), time.Since(started))
}

// write needs s.writing. A failure ends nothing, since the kubelet's last words may still be unread.
func (s *Session) write(frames []byte) error {
	_, err := s.conn.Write(frames)
	return err
}

// receive lasts until the session breaks.
func (s *Session) receive() {
	from := bufio.NewReader(s.conn)
	buffer := make([]byte, readSize)
	for {
		frame, err := readHeader(from)
		if err != nil || frame.kind == goAwayFrame {
			return
		}
		for frame.rest > 0 {
			n, err := io.ReadAtLeast(from, buffer[:min(frame.rest, readSize)], 1)
			if err != nil {
				return
			}
			frame.rest -= n
			s.takeContent(frame, buffer[:n])
		}
		s.takeFrame(frame)
	}
}

// takeContent blocks while the connection's reader is too far behind.
func (s *Session) takeContent(frame header, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silence = 0
	if frame.kind != dataFrame || s.stream == nil {
		return
	}
	s.stream.takeContent(frame.id, content)
	s.changed.Broadcast()
	for s.stream.isOverfull() && !s.isClosed() {
		s.changed.Wait()
	}
}

func (s *Session) takeFrame(frame header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silence = 0
	switch {
	case frame.kind == pingFrame:
		s.backlog.answer(frame.id)
	case s.stream != nil:
		s.stream.takeFrame(frame)
	}
	s.changed.Broadcast()
}

// watchSilence ends a session whose path is dead. It counts ticks, so that a process that was suspended pings first.
func (s *Session) watchSilence() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-s.done:
			return
		case <-ticker.C:
		}
		s.mu.Lock()
		s.silence += time.Second
		isDue := s.silence%pingAfter == 0
		if isDue && s.stream.isBehind() {
			// The silence is of our own making.
			s.silence = 0
		}
		isLost := s.backlog.provesLoss(s.silence)
		s.mu.Unlock()
		switch {
		case isLost:
			s.close()
		case isDue:
			go s.keepAlive()
		}
	}
}

func (s *Session) keepAlive() {
	if s.writing.TryLock() {
		defer s.writing.Unlock()
		s.ping()
	}
}

// ping needs s.writing.
func (s *Session) ping() {
	s.mu.Lock()
	var frames []byte
	if s.stream.isBehind() {
		// An answer that cannot be sent would block the runtime's workers, and so the upload. An even ping gets none.
		frames = appendPing(nil, 0)
		s.backlog.add(0)
	} else {
		frames = s.backlog.appendRound(nil)
	}
	s.changed.Broadcast()
	s.mu.Unlock()
	_ = s.write(frames)
}

// drain reports whether the runtime has read all that the last connection sent. Only then can the session carry
// another: a frame that nobody reads blocks its worker for good, and a reset of the stream would queue behind it.
func (s *Session) drain() bool {
	defer time.AfterFunc(s.answerTime(), s.close).Stop()
	s.mu.Lock()
	last := s.stream
	s.stream = nil
	s.mu.Unlock()

	s.writing.Lock()
	_ = last.writeEnd()
	s.ping()
	s.writing.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	for s.backlog.awaitsAnswer() && !s.isClosed() {
		s.changed.Wait()
	}
	return !s.isClosed()
}

// answerTime is how long an answer may take before a new session is the better choice.
func (s *Session) answerTime() time.Duration { return time.Second + 2*s.setup }

func (s *Session) isClosed() bool { return isClosed(s.done) }

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (s *Session) close() {
	s.mu.Lock()
	if s.isClosed() {
		s.mu.Unlock()
		return
	}
	close(s.done)
	if s.stream != nil {
		s.stream.finish(errBrokenOff)
	}
	s.changed.Broadcast()
	s.mu.Unlock()

	// Closing sends a frame, which blocks while the other side does not read.
	force := time.AfterFunc(closeTimeout, func() { _ = s.conn.Close() })
	defer force.Stop()
	_ = s.conn.frames.Close()
}
