package wait

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// startingMembers keeps thousands of members from growing their stacks at once, only to queue for the network.
	startingMembers = 128
	// startPause is the longest that a member's first attempt keeps another member from starting.
	startPause = 200 * time.Millisecond
)

// member is the wait of one member of a set. Its loop belongs to its own goroutine until it has been collected.
type member[S, R any] struct {
	name   string
	loop   *loop[S, R]
	cancel context.CancelFunc
	// isRepeat is true for the single attempt that confirms an old pass.
	isRepeat  bool
	attempted atomic.Bool
	// endedAt is zero until the member has been collected.
	endedAt time.Time
}

func (m *member[S, R]) hasEnded() bool      { return !m.endedAt.IsZero() }
func (m *member[S, R]) hasHadAttempt() bool { return m.hasEnded() || m.attempted.Load() }
func (m *member[S, R]) isReady() bool       { return m.hasEnded() && m.loop.problem == nil }

// memberRunner runs each member's loop in a goroutine.
type memberRunner[S, R any] struct {
	// running counts the members that have not been collected.
	running  int
	starting chan struct{}
	// attempted fires when a member has made its first attempt and goes on. finished has the members that have ended.
	attempted chan struct{}
	finished  chan *member[S, R]
}

func newMemberRunner[S, R any]() *memberRunner[S, R] {
	return &memberRunner[S, R]{
		starting:  make(chan struct{}, startingMembers),
		attempted: make(chan struct{}, 1),
		finished:  make(chan *member[S, R]),
	}
}

func (r *memberRunner[S, R]) start(ctx context.Context, m *member[S, R]) {
	ctx, m.cancel = context.WithCancel(ctx)
	r.running++
	go func() {
		defer m.cancel()
		makeRoom := r.awaitRoom(ctx)
		m.loop.onSleep = func() {
			makeRoom()
			r.noteAttempt(m)
		}
		m.loop.run(ctx)
		makeRoom()
		r.finished <- m
	}()
}

// awaitRoom returns when the member may start. The function that it returns lets the next one start.
func (r *memberRunner[S, R]) awaitRoom(ctx context.Context) (makeRoom func()) {
	select {
	case r.starting <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-r.starting })
	late := time.AfterFunc(startPause, release)
	return func() {
		late.Stop()
		release()
	}
}

func (r *memberRunner[S, R]) noteAttempt(m *member[S, R]) {
	if m.attempted.Swap(true) {
		return
	}
	select {
	case r.attempted <- struct{}{}:
	default:
	}
}

// collect takes back a member that came from finished.
func (r *memberRunner[S, R]) collect(m *member[S, R]) {
	r.running--
	m.endedAt = time.Now()
}

// collectAll returns once every member has ended. Their context must have ended.
func (r *memberRunner[S, R]) collectAll() {
	for r.running > 0 {
		r.collect(<-r.finished)
	}
}
