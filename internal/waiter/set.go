package waiter

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

const (
	// setSlots bounds how many members are probed at once.
	setSlots = 128
	// startPause is the longest that members wait for as many others to finish, before they start regardless.
	startPause = 200 * time.Millisecond
	// listPause keeps a burst of changes from costing a pass over all members each.
	listPause = 20 * time.Millisecond
	// passLifetime is how much older than the set's last event a member's pass may be.
	passLifetime = 3 * time.Second
	// quorumGrace is what the other members get once enough are ready.
	quorumGrace = 5 * time.Second
)

// Quorum says how many members a set needs, and how many of them must be ready. MinReady 0 is all.
type Quorum struct{ MinCount, MinReady int }

// SetResult is how a wait for a set ended.
type SetResult struct {
	// Members has every match, ready or not. It is nil if they could not be listed.
	Members map[string]Result
	Failure *Failure
}

// WaitForAll blocks until the selector matches enough objects, and enough of them are ready at the same time.
func (w *Waiter) WaitForAll(ctx context.Context, request Request, quorum Quorum) SetResult {
	site, failure := w.site(request)
	if failure != nil {
		return SetResult{Failure: failure}
	}
	q := request.Query
	ref := kube.Ref{Resource: kind.Find(q.Kind).Resource, Namespace: q.Namespace, Labels: q.Selector, Fresh: true}
	limited, view, stop := w.open(ctx, request, kube.Purpose{Set: ref})
	s := &set{
		Waiter: w, progress: newProgress(request), quorum: quorum, site: site, view: view, session: view.Session(), ref: ref,
		slots: make(chan struct{}, setSlots), starting: make(chan struct{}, setSlots),
		members: map[string]*member{}, finished: make(chan *member), attempted: make(chan struct{}, 1),
	}
	ready := s.supervise(limited) && ctx.Err() == nil
	endedEarly := limited.Err() == nil
	stop()
	for ; s.running > 0; s.running-- {
		m := <-s.finished
		m.done = true
		if endedEarly && m.cutShort {
			m.problem = endpoint.Problemf(endpoint.Unfinished, "the set's wait ended before its check was done")
		}
	}
	view.Close()
	return s.result(ctx, ready)
}

// set runs the one loop for each member, over one shared view. Its own progress is that of the membership.
type set struct {
	*Waiter
	progress
	quorum  Quorum
	site    endpoint.Site
	view    kube.View
	session kube.Session
	ref     kube.Ref
	slots   chan struct{}
	// starting keeps thousands of members from growing their stacks at once, only to queue for a slot.
	starting chan struct{}

	members   map[string]*member
	running   int
	finished  chan *member
	attempted chan struct{}
	// lastEvent is when the set last came closer to passing.
	lastEvent time.Time
	// graceTimer runs once min_ready is met, until graceIsOver.
	graceTimer  <-chan time.Time
	graceIsOver bool
}

type member struct {
	*run
	cancel context.CancelFunc
	// isRepeat is true for the single attempt that confirms an old pass.
	isRepeat  bool
	attempted atomic.Bool
	done      bool
	endedAt   time.Time
}

func (m *member) ready() bool { return m.done && m.problem == nil }

func (s *set) supervise(ctx context.Context) (ready bool) {
	defer s.pace.timer.Stop()
	s.pace.schedule()
	s.listMembers(ctx)
	for {
		if s.isSettled() {
			s.listMembers(ctx)
			if s.isSettled() && !s.repeatOldPasses(ctx) {
				return s.hasPassed()
			}
		}
		var ticks <-chan time.Time
		if s.problem != nil {
			if s.givesUp(s.running == 0) {
				return false
			}
			s.view.Follow()
			ticks = s.pace.timer.C
		}
		if s.graceTimer == nil && s.hasQuorum() {
			s.graceTimer = time.After(quorumGrace)
		}

		select {
		case <-ctx.Done():
			return s.hasQuorum()
		case <-ticks:
			s.pace.attempts++
			s.pace.schedule()
		case <-s.attempted:
		case <-s.graceTimer:
			s.graceIsOver, s.lastEvent = true, time.Now()
		case <-s.session.Changed():
			time.Sleep(listPause)
			s.listMembers(ctx)
		case m := <-s.finished:
			if s.collect(ctx, m) {
				s.ending = wait.GaveUp
				return false
			}
		}
	}
}

// hasQuorum reports whether min_ready is met, with every member having had a whole attempt.
func (s *set) hasQuorum() bool {
	if s.quorum.MinReady == 0 || s.problem != nil {
		return false
	}
	ready := 0
	for _, m := range s.members {
		if !m.done && !m.attempted.Load() {
			return false
		}
		if m.ready() {
			ready++
		}
	}
	return ready >= s.quorum.MinReady
}

// isSettled reports whether no member is worth waiting for any longer.
func (s *set) isSettled() bool {
	return s.problem == nil && (s.running == 0 || (s.graceIsOver && s.hasQuorum()))
}

func (s *set) hasPassed() bool {
	for _, m := range s.members {
		if !m.ready() && !s.hasQuorum() {
			s.ending, s.pace.attempts = m.ending, m.pace.attempts
			return false
		}
	}
	return true
}

// listMembers starts a wait for each new member and ends those of members that have left.
func (s *set) listMembers(ctx context.Context) {
	began := time.Now()
	objects, err := s.session.Read(s.ref)
	if err != nil {
		s.observe(endpoint.StageNone, err.Problem(), began)
		return
	}
	left := maps.Clone(s.members)
	for _, object := range kube.Filter(objects, func(object kube.Object) bool { return object.GetDeletionTimestamp() == nil }) {
		delete(left, object.GetName())
		if s.members[object.GetName()] == nil {
			s.start(ctx, object.GetName(), nil)
		}
	}
	for name, m := range left {
		m.cancel()
		delete(s.members, name)
		s.lastEvent = time.Now()
	}

	var problem *endpoint.Problem
	switch found, wanted := len(s.members), max(s.quorum.MinCount, s.quorum.MinReady); {
	case found >= wanted:
	case found == 0:
		problem = endpoint.Problemf(endpoint.ObjectMissing, "no %s matches the selector", s.request.Query.Kind)
	case found < s.quorum.MinCount:
		problem = endpoint.Problemf(endpoint.ObjectMissing,
			"the selector matches only %d of the %d objects that {min_count} asks for", found, s.quorum.MinCount)
	default:
		problem = endpoint.Problemf(endpoint.ObjectMissing, "the selector matches only %d objects, but {min_ready} is %d", found, wanted)
	}
	s.observe(endpoint.StageNone, problem, began)
}

// start waits for a member, or only repeats its earlier pass if there is one.
func (s *set) start(ctx context.Context, name string, earlier *Found) {
	request := s.request
	request.Query.Name, request.Query.Selector, request.Previous = name, "", earlier
	if earlier != nil {
		request.Retry.Successes, request.Retry.StableFor, request.Retry.MaxAttempts = 1, 0, 1
	}
	ctx, cancel := context.WithCancel(ctx)
	m := &member{run: s.newRun(request, s.site, s.view), cancel: cancel, isRepeat: earlier != nil}
	m.slots = s.slots
	makeRoom := func() {}
	m.onAttempt = func() {
		makeRoom()
		if !m.attempted.Swap(true) {
			select {
			case s.attempted <- struct{}{}:
			default:
			}
		}
	}
	s.members[name] = m
	s.running++
	go func() {
		defer cancel()
		select {
		case s.starting <- struct{}{}:
			makeRoom = sync.OnceFunc(func() { <-s.starting })
			defer time.AfterFunc(startPause, makeRoom).Stop()
		case <-ctx.Done():
		}
		m.loop(ctx)
		makeRoom()
		s.finished <- m
	}()
}

// collect takes note of a member's end, and reports whether that ends the set's wait too.
func (s *set) collect(ctx context.Context, m *member) (isHopeless bool) {
	s.running--
	m.done, m.endedAt = true, time.Now()
	name := m.request.Query.Name
	switch {
	case s.members[name] != m:
	case !m.isRepeat:
		s.lastEvent = m.endedAt
		// With a single attempt, every member gets to finish its own.
		return m.problem != nil && m.ending == wait.GaveUp && s.request.Timeout > 0 && s.quorum.MinReady == 0
	case m.problem != nil && !hasEnded(ctx):
		s.start(ctx, name, nil)
	}
	return false
}

// repeatOldPasses starts members again that passed long before the last, or that have changed since.
func (s *set) repeatOldPasses(ctx context.Context) (repeated bool) {
	for name, m := range s.members {
		switch {
		case !m.ready():
			continue
		case m.wasReplaced():
			s.start(ctx, name, nil)
		case s.lastEvent.Sub(m.endedAt) > passLifetime && s.request.Until > endpoint.StageBackends:
			s.start(ctx, name, m.last.found)
		default:
			continue
		}
		repeated = true
	}
	return repeated
}

func (m *member) wasReplaced() bool {
	select {
	case <-m.session.Changed():
		return m.look() >= shifted
	default:
		return false
	}
}
