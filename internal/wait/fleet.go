package wait

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const (
	// fleetSlots bounds how many members are probed at once.
	fleetSlots = 128
	// rosterPause keeps a burst of changes from costing a pass over all members each.
	rosterPause = 20 * time.Millisecond
)

// FleetResult is how a wait for a set ended.
type FleetResult struct {
	// Members is nil exactly when Failure is set.
	Members map[string]Result
	Failure *Failure
}

// WaitForAll blocks until the selector matches at least minCount objects and all of them are ready.
func (w *Waiter) WaitForAll(ctx context.Context, spec Request, minCount int) FleetResult {
	site, err := w.Cluster.Site()
	if err != nil {
		return FleetResult{Failure: unconnected(spec.Query, err)}
	}
	ref := kube.Ref{Resource: kube.ResourceOf(spec.Query.Kind), Namespace: spec.Query.Namespace, Labels: spec.Query.Selector}
	limited, view, stop := w.open(ctx, spec, ref)
	f := &fleet{
		roster: w.newRun(spec, site, view, nil), ref: ref, minCount: minCount,
		slots: make(chan struct{}, fleetSlots), members: map[string]*member{}, finished: make(chan *member),
	}
	ready := f.supervise(limited)
	endedByAnother := limited.Err() == nil
	stop()
	for f.running > 0 {
		m := <-f.finished
		if f.collect(m); endedByAnother && m.cutShort {
			m.last.problem = endpoint.Pending(endpoint.Unfinished, "the set failed before its check was done")
		}
	}
	view.Close()
	if !ready {
		return FleetResult{Failure: f.failure(ctx)}
	}
	results := make(map[string]Result, len(f.members))
	for name, m := range f.members {
		results[name] = m.result(ctx)
	}
	return FleetResult{Members: results}
}

// fleet runs the one loop for each member, over one shared view.
type fleet struct {
	// roster keeps the pace and the history of the membership itself.
	roster   *run
	ref      kube.Ref
	minCount int
	slots    chan struct{}

	members  map[string]*member
	running  int
	finished chan *member
}

type member struct {
	*run
	cancel context.CancelFunc
	done   bool
}

func (m *member) ready() bool { return m.done && m.last.problem == nil }

func (f *fleet) supervise(ctx context.Context) (ready bool) {
	r := f.roster
	defer r.pace.timer.Stop()
	r.pace.schedule()
	for f.muster(ctx); ; {
		if f.running == 0 && r.last.problem == nil {
			// A member that passed early may have changed since.
			if f.muster(ctx); f.running == 0 && r.last.problem == nil && !f.restartChanged(ctx) {
				return f.allReady()
			}
		}
		var ticks <-chan time.Time
		if r.last.problem != nil {
			if r.patienceLeft() <= 0 {
				r.ending = diagnose.GaveUp
				return false
			}
			if r.pace.exhausted() && f.running == 0 {
				r.ending = diagnose.OutOfAttempts
				return false
			}
			r.view.Follow()
			ticks = r.pace.timer.C
		}

		select {
		case <-ctx.Done():
			return false
		case <-ticks:
			r.pace.attempts++
			r.pace.schedule()
		case <-r.session.Changed():
			time.Sleep(rosterPause)
			f.muster(ctx)
		case m := <-f.finished:
			f.collect(m)
			// With a single attempt, every member gets to finish its own.
			if f.members[m.spec.Query.Name] == m && m.ending == diagnose.GaveUp && r.spec.Timeout > 0 {
				r.ending = diagnose.GaveUp
				return false
			}
		}
	}
}

// muster starts a wait for each new member and ends those of members that have left.
func (f *fleet) muster(ctx context.Context) {
	r := f.roster
	objects, err := r.session.Read(f.ref)
	if err != nil {
		r.record(verdict{problem: err.Problem()})
		return
	}
	left := maps.Clone(f.members)
	for _, object := range objects {
		if name := object.GetName(); object.GetDeletionTimestamp() == nil {
			if delete(left, name); f.members[name] == nil {
				f.start(ctx, name)
			}
		}
	}
	for name, m := range left {
		m.cancel()
		delete(f.members, name)
	}

	var problem *endpoint.Problem
	if found := len(f.members); found == 0 && f.minCount > 0 {
		problem = endpoint.Pending(endpoint.ObjectMissing, "no %s matches the selector", r.spec.Query.Kind)
	} else if found < f.minCount {
		problem = endpoint.Pending(endpoint.ObjectMissing, "the selector matches only %d of the %d objects that min_count asks for", found, f.minCount)
	}
	r.record(verdict{problem: problem})
}

func (f *fleet) start(ctx context.Context, name string) {
	r := f.roster
	spec := r.spec
	spec.Query.Name, spec.Query.Selector, spec.DuringPlan = name, "", false
	ctx, cancel := context.WithCancel(ctx)
	m := &member{run: r.newRun(spec, r.site, r.view, f.slots), cancel: cancel}
	f.members[name] = m
	f.running++
	go func() {
		defer cancel()
		m.loop(ctx)
		f.finished <- m
	}()
}

func (f *fleet) collect(m *member) {
	m.done = true
	f.running--
}

func (f *fleet) restartChanged(ctx context.Context) (restarted bool) {
	for name, m := range f.members {
		select {
		case <-m.session.Changed():
			if m.ready() && m.look() {
				f.start(ctx, name)
				restarted = true
			}
		default:
		}
	}
	return restarted
}

func (f *fleet) allReady() bool {
	for _, m := range f.members {
		if !m.ready() {
			f.roster.ending, f.roster.pace.attempts = m.ending, m.pace.attempts
			return false
		}
	}
	return true
}

func (f *fleet) failure(ctx context.Context) *Failure {
	evidence := diagnose.FleetEvidence{Roster: f.roster.evidence(), Members: len(f.members)}
	if ctx.Err() != nil {
		evidence.Roster.Ending = diagnose.Interrupted
	}
	for _, name := range slices.Sorted(maps.Keys(f.members)) {
		if m := f.members[name]; !m.ready() {
			evidence.Stragglers = append(evidence.Stragglers, m.evidence())
		}
	}
	failure := &Failure{Interrupted: ctx.Err() != nil}
	f.roster.inquire(ctx, func(_ context.Context, reader kube.Reader) { failure.Report = diagnose.ExplainFleet(reader, evidence) })
	return failure
}
