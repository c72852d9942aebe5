package waiter

import (
	"cmp"
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// probeFloor is the shortest pause between probes that changes in the cluster cause.
const probeFloor = 100 * time.Millisecond

// run is one wait in progress.
type run struct {
	*Waiter
	progress
	site    endpoint.Site
	view    kube.View
	session kube.Session
	// slots bounds how many attempts of a set use the network at once. It is nil for a single wait.
	slots chan struct{}
	// onAttempt is called after each whole attempt. It may be nil.
	onAttempt func()

	// seen is the latest look at the API. hasNews is true if it differs enough from the last attempt's to be worth another.
	seen    resolve.Resolution
	hasNews bool
	// oldPodsUntil is when old pods stop holding the wait up, unless they end sooner. It is zero if none does.
	oldPodsUntil time.Time
	last         verdict
	streak       streak
	// lastProbe is when the latest attempt that sent traffic began.
	lastProbe time.Time
	// metNoRoute is set once the controller has given its own 404.
	metNoRoute atomic.Bool
	// cutShort is true when last is from an attempt that did not run its course.
	cutShort bool
}

// streak counts consecutive successes of one candidate.
type streak struct {
	count  int
	since  time.Time
	winner *candidate
}

func (w *Waiter) newRun(request Request, site endpoint.Site, view kube.View) *run {
	if request.Until == endpoint.StageAddress {
		request.Query.MinBackends, request.Query.Rollout = 0, false
	}
	if earlier := cmp.Or(request.Planned, request.Previous); earlier != nil {
		request.Query.Keep = earlier.Addresses
	}
	return &run{Waiter: w, progress: newProgress(request), site: site, view: view, session: view.Session()}
}

func (r *run) loop(ctx context.Context) {
	defer r.pace.timer.Stop()
	r.look()
	for counted := true; ; {
		outcome := r.attemptLatest(ctx, counted)
		if outcome.problem != nil && hasEnded(ctx) {
			r.endByDeadline(outcome)
			return
		}
		r.record(r.countSuccess(outcome))
		if r.problem == nil || r.givesUp(counted) {
			return
		}
		if r.onAttempt != nil {
			r.onAttempt()
		}

		r.view.Follow()
		if r.streak.count > 0 {
			r.pace.restart()
		}
		if counted || r.pace.restarted {
			r.pace.schedule()
		}
		counted = r.sleep(ctx)
		if ctx.Err() != nil {
			return
		}
	}
}

// sleep returns when there is a reason for another attempt, or ctx has ended. It is true if that reason is the pace.
func (r *run) sleep(ctx context.Context) (counted bool) {
	limit := time.NewTimer(r.timeLeft())
	defer limit.Stop()
	// Successes must stay an interval apart, whatever else changes.
	for !r.hasNews || r.streak.count > 0 {
		select {
		case <-ctx.Done():
			return false
		case <-r.pace.timer.C:
			r.pace.attempts++
			r.look()
			return true
		case <-limit.C:
			r.look()
			return false
		case <-r.oldPodsUnused():
			r.look()
		case <-r.session.Changed():
			r.look()
		}
	}
	return false
}

// oldPodsUnused fires when proxies no longer use the old pods that hold the wait up.
func (r *run) oldPodsUnused() <-chan time.Time {
	if r.oldPodsUntil.IsZero() {
		return nil
	}
	return time.After(time.Until(r.oldPodsUntil))
}

// look reads the API's current state, and says what the difference means for probes.
func (r *run) look() change {
	select {
	case <-r.session.Changed():
	default:
	}
	before := r.seen
	r.seen = resolve.Resolve(r.session, r.request.Query, r.site)
	// As a gate, old pods keep probes from starting, and void one that is running.
	var oldPod *endpoint.Problem
	oldPod, r.oldPodsUntil = r.oldPods.check(r.seen.OldPods, time.Now())
	r.seen.NotReady = cmp.Or(r.seen.NotReady, oldPod)
	for _, group := range r.seen.Groups {
		// Nodes that join must not push out those being probed.
		if group.Via.IsSample() {
			r.request.Query.Keep = group.Addresses
		}
	}
	difference := r.request.compare(before, r.seen, r.streak.winner)
	if difference == replaced {
		r.streak = streak{}
		clear(r.firstSeen)
	}
	if difference != unchanged {
		r.hasNews = true
		r.pace.restart()
	}
	return difference
}

func (r *run) newAttempt(ctx context.Context) *attempt {
	return &attempt{
		Waiter: r.Waiter, request: r.request, site: r.site, reader: r.session, slots: r.slots, metNoRoute: &r.metNoRoute,
		pinned: r.streak.winner, graceIsOver: r.graceIsOver(ctx), settling: r.settling(ctx, endpoint.AddressFailing),
		verdict: verdict{seen: r.seen},
	}
}

// attemptLatest makes an attempt, and starts over if what it probes is replaced meanwhile.
func (r *run) attemptLatest(ctx context.Context, counted bool) verdict {
	// A mere change of candidates cuts one attempt short, but not the next, or a busy cluster would let none finish.
	for cutAt := shifted; ; cutAt, counted = replaced, false {
		if r.hasNews && !counted && r.sendsTraffic() {
			r.keepFloor(ctx)
		}
		a := r.newAttempt(ctx)
		r.hasNews = false
		if r.seen.NoAddress != nil {
			return a.judge(ctx)
		}
		outcome, valid := r.supervise(ctx, a, cutAt)
		if outcome.proof != nil {
			r.lastProbe = outcome.began
		}
		switch {
		case !valid:
		case outcome.problem != nil || reflect.DeepEqual(outcome.seen.Target, r.seen.Target):
			return outcome
		case r.request.compare(outcome.seen, r.seen, outcome.winner) != replaced:
			// What was probed still stands, and the rest of the result is taken from the latest look.
			update := r.newAttempt(ctx)
			update.pinned, update.proof = outcome.winner, outcome.proof
			return update.judge(ctx)
		}
	}
}

func (r *run) sendsTraffic() bool {
	return r.seen.NoAddress == nil && r.seen.NotReady == nil && r.request.Until > endpoint.StageBackends
}

func (r *run) keepFloor(ctx context.Context) {
	if rest := time.Until(r.lastProbe.Add(min(probeFloor, r.pace.Interval))); rest > 0 && pause(ctx, rest) {
		r.look()
	}
}

// pause is false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// supervise runs an attempt while following the cluster. It is false if a change of at least cutAt has ended it.
func (r *run) supervise(ctx context.Context, a *attempt, cutAt change) (_ verdict, valid bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	probed := a.seen
	done := make(chan verdict, 1)
	go func() { done <- a.judge(ctx) }()
	for {
		select {
		case <-r.session.Changed():
			if max(r.look(), r.request.compare(probed, r.seen, a.pinned)) >= cutAt {
				cancel()
				return <-done, false
			}
		case outcome := <-done:
			select {
			case <-r.session.Changed():
				return outcome, r.look() != replaced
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
	if r.streak.count == 0 || r.streak.winner.secure != outcome.winner.secure {
		r.streak = streak{since: time.Now(), winner: outcome.winner}
	}
	r.streak.count++
	retry := r.request.Retry
	switch {
	case r.streak.count < retry.Successes:
		outcome.problem = endpoint.Problemf(endpoint.NotYetStable, "it passes, but not yet %d times in a row", retry.Successes)
	case time.Since(r.streak.since) < retry.StableFor:
		outcome.problem = endpoint.Problemf(endpoint.NotYetStable, "it passes, but not yet for %s without a break", retry.StableFor)
	default:
		return outcome
	}
	outcome.stage = min(outcome.stage, r.request.Until-1)
	return outcome
}

// endByDeadline lets the last complete observation stand, unless the endpoint has come further since.
func (r *run) endByDeadline(outcome verdict) {
	seenInAPI := outcome.seen.NoAddress != nil || outcome.seen.NotReady != nil
	switch {
	case r.problem == nil:
	case seenInAPI && !outcome.problem.Code.IsAccess():
	case seenInAPI || outcome.stage <= r.stage:
		return
	case time.Since(outcome.began) < time.Second:
		outcome.problem = endpoint.Problemf(endpoint.Unfinished, "the wait ended just as the next stage's first check began").
			Advise("Raise {timeout}.")
	}
	r.cutShort = !seenInAPI || outcome.problem.Code.IsAccess()
	r.record(outcome)
}

func (r *run) record(outcome verdict) {
	r.last = outcome
	if !r.observe(outcome.stage, outcome.problem, outcome.began) || r.request.OnProgress == nil || r.cutShort {
		return
	}
	evidence := r.evidence()
	r.request.OnProgress(Progress{
		Subject: evidence.Subject(), Stage: outcome.stage, Observation: outcome.problem.Text.In(r.Words), Excerpt: outcome.problem.Excerpt,
		LikelyCause: func(ctx context.Context) (cause string) {
			r.gather(ctx, func(_ context.Context, reader kube.Reader) { cause = diagnose.LikelyCause(reader, evidence) })
			return cause
		},
	})
}
