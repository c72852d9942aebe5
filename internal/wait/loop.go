package wait

import (
	"context"
	"reflect"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// run is one wait in progress.
type run struct {
	*Waiter
	spec    Request
	site    endpoint.Site
	view    kube.View
	session kube.Session
	// slots bounds how many attempts of a fleet use the network at once. It is nil for a single wait.
	slots chan struct{}
	pace  *pacer

	// seen is the latest look at the API, and last the latest verdict.
	seen    resolve.Resolution
	last    verdict
	history history
	streak  streak
	ending  diagnose.Ending
	// cutShort is true when last is from an attempt that did not run its course.
	cutShort bool
}

// streak counts consecutive successes against one unchanged resolution.
type streak struct {
	count int
	since time.Time
	// winner is the candidate that must keep answering.
	winner *candidate
}

func (w *Waiter) newRun(spec Request, site endpoint.Site, view kube.View, slots chan struct{}) *run {
	if spec.Until == endpoint.StageAddress {
		spec.Query.MinBackends = 0
	}
	if spec.Previous != nil {
		spec.Query.Keep = spec.Previous.Addresses
	}
	return &run{Waiter: w, spec: spec, site: site, view: view, session: view.Session(), slots: slots, pace: newPacer(spec), history: newHistory()}
}

func (r *run) loop(ctx context.Context) {
	defer r.pace.timer.Stop()
	r.look()
	for onTick := true; ; {
		outcome := r.attemptLatest(ctx)
		if ctx.Err() != nil && outcome.problem != nil {
			r.endByDeadline(outcome)
			return
		}
		r.record(r.countSuccess(outcome))

		switch problem := r.last.problem; {
		case problem == nil:
			return
		case r.patienceLeft() <= 0:
			r.ending = diagnose.GaveUp
			return
		case onTick && r.pace.exhausted():
			r.ending = diagnose.OutOfAttempts
			return
		}

		r.view.Follow()
		if r.streak.count > 0 {
			r.pace.restart()
		}
		if onTick || r.pace.restarted {
			r.pace.schedule()
		}
		var ok bool
		if onTick, ok = r.sleep(ctx); !ok {
			r.ending = diagnose.TimedOut
			return
		}
	}
}

// sleep returns when there is a reason for another attempt, with a fresh look taken. It is false when ctx has ended.
func (r *run) sleep(ctx context.Context) (onTick, ok bool) {
	patience := time.NewTimer(r.patienceLeft())
	defer patience.Stop()
	for {
		select {
		case <-ctx.Done():
			return false, false
		case <-r.pace.timer.C:
			r.pace.attempts++
			r.look()
			return true, true
		case <-patience.C:
			r.look()
			return false, true
		case <-r.session.Changed():
			// Successes must stay an interval apart, whatever else changes.
			if r.look() || r.streak.count == 0 {
				return false, true
			}
		}
	}
}

// look reads the API's current state, and reports whether earlier probe results are void.
func (r *run) look() bool {
	select {
	case <-r.session.Changed():
	default:
	}
	before := r.seen
	r.seen = resolve.Resolve(r.session, r.spec.Query, r.site)
	if sameState(before, r.seen) {
		return false
	}
	r.streak = streak{}
	r.pace.restart()
	return true
}

func sameState(a, b resolve.Resolution) bool {
	return uidOf(a) == uidOf(b) && reflect.DeepEqual(a.Plan, b.Plan) &&
		reflect.DeepEqual(a.NoAddress, b.NoAddress) && reflect.DeepEqual(a.NotReady, b.NotReady) &&
		(a.Unchecked == nil) == (b.Unchecked == nil)
}

// attemptLatest makes an attempt, and starts over if the cluster changes under it.
func (r *run) attemptLatest(ctx context.Context) verdict {
	for {
		a := &attempt{run: r, seen: r.seen, pinned: r.streak.winner, trusting: r.pastDoubt(ctx)}
		if r.seen.NoAddress != nil {
			return a.judge(ctx)
		}
		attemptCtx, cancel := context.WithCancel(ctx)
		done := make(chan verdict, 1)
		go func() { done <- a.judge(attemptCtx) }()
		outcome, valid := r.watchOver(done, cancel)
		cancel()
		if valid {
			return outcome
		}
	}
}

func (r *run) watchOver(done <-chan verdict, cancel func()) (_ verdict, valid bool) {
	for {
		select {
		case <-r.session.Changed():
			if r.look() {
				cancel()
				return <-done, false
			}
		case outcome := <-done:
			select {
			case <-r.session.Changed():
				return outcome, !r.look()
			default:
				return outcome, true
			}
		}
	}
}

// countSuccess holds a success back until there have been enough, for long enough.
func (r *run) countSuccess(outcome verdict) verdict {
	if outcome.problem != nil {
		r.streak = streak{}
		return outcome
	}
	if r.streak.count++; r.streak.count == 1 {
		r.streak.since, r.streak.winner = time.Now(), outcome.winner
	}
	retry := r.spec.Retry
	switch {
	case r.streak.count < retry.Successes:
		outcome.problem = endpoint.Pending(endpoint.NotYetStable, "it passes, but not yet %d times in a row", retry.Successes)
	case time.Since(r.streak.since) < retry.StableFor:
		outcome.problem = endpoint.Pending(endpoint.NotYetStable, "it passes, but not yet for %s without a break", retry.StableFor)
	default:
		return outcome
	}
	outcome.stage = min(outcome.stage, r.spec.Until-1)
	return outcome
}

// endByDeadline keeps the last real observation. An attempt that the deadline cut short
// is one only if nothing else is known of this state, or if it had already hung for a while.
func (r *run) endByDeadline(cutShort verdict) {
	r.ending = diagnose.TimedOut
	if r.last.problem == nil || cutShort.took >= time.Second ||
		(!sameState(r.last.seen, cutShort.seen) && cutShort.problem.Code != endpoint.APIUnavailable) {
		r.record(cutShort)
		r.cutShort = cutShort.seen.NoAddress == nil && cutShort.seen.NotReady == nil
	}
}

// patienceLeft is how much longer the current problem is put up with.
func (r *run) patienceLeft() time.Duration {
	problem := r.last.problem
	switch {
	case problem.Final:
		return problem.Patience - time.Since(r.history.causeSince)
	case r.spec.DuringPlan && !r.spec.TimeoutSet && (problem.Code == endpoint.ObjectMissing || problem.Code == endpoint.KindMissing):
		return time.Minute - time.Since(r.history.causeSince)
	}
	return time.Hour
}

func (r *run) record(outcome verdict) {
	r.last = outcome
	if outcome.problem == nil {
		return
	}
	if r.history.add(outcome.stage, outcome.problem) && r.spec.OnProgress != nil {
		evidence := r.evidence()
		r.spec.OnProgress(Progress{
			Subject: evidence.Subject(), Stage: outcome.stage, Observation: outcome.problem.Text,
			LikelyCause: func(ctx context.Context) (cause string) {
				r.inquire(ctx, func(_ context.Context, reader kube.Reader) { cause = diagnose.LikelyCause(reader, evidence) })
				return cause
			},
		})
	}
}
