package waiter

import (
	"cmp"
	"context"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

const (
	// refusalLimit gives new grants and new credentials time to take effect.
	refusalLimit = 15 * time.Second
	// planLimit is how long something missing holds up a plan.
	planLimit = time.Minute
	// stockNotFoundLimit is short of the timeout because that page is as often the application's as the controller's.
	stockNotFoundLimit = time.Minute
	// grace is how long an ambiguous answer is given to change. It outlasts the 2 s that some controllers take between reloads.
	grace = 3 * time.Second

	// settlingTime is what a thing gets that may still change for the better. A wait that holds up a plan, or that
	// has passed on this URL before, gives it only shortSettlingTime.
	settlingTime      = 15 * time.Second
	shortSettlingTime = 3 * time.Second

	forever = time.Duration(1<<63 - 1)
)

// limit is how long a problem may last before the wait gives up. Nothing else decides that, except the deadline and max_attempts.
func (r Request) limit(code endpoint.Code) time.Duration {
	switch code {
	case endpoint.BadConnection, endpoint.NoSuchURL, endpoint.WrongExposure, endpoint.PublicWayIn, endpoint.Moved, endpoint.RolloutFailed:
		return 0
	case endpoint.NoSuchRule:
		if !r.TimeoutSet || r.DuringPlan {
			return 0
		}
	case endpoint.Unauthorized, endpoint.Forbidden:
		return refusalLimit
	case endpoint.CredentialWithheld:
		// A default backend may have answered, and the route that comes may lead to HTTPS.
		return grace
	case endpoint.StockNotFound:
		return stockNotFoundLimit
	case endpoint.ObjectMissing, endpoint.KindMissing:
		if r.DuringPlan && !r.TimeoutSet {
			return planLimit
		}
	default:
	}
	return forever
}

// deadline is the time for the whole wait.
func (r Request) deadline() time.Duration {
	if r.Timeout == 0 {
		// Every step of the one attempt has its own limit. This one is for a credential command.
		return 2*time.Minute + 6*(r.Probe.Timeout+r.Probe.Hold)
	}
	return r.Timeout
}

// timeLeft is how much longer the current problem is put up with.
func (p *progress) timeLeft() time.Duration {
	return p.request.limit(p.problem.Code) - time.Since(p.codeSince)
}

// givesUp reports whether the wait ends at its current problem. counted is false after an attempt that a change caused.
func (p *progress) givesUp(counted bool) bool {
	switch {
	case p.timeLeft() <= 0:
		p.ending = wait.GaveUp
	case counted && p.pace.exhausted():
		p.ending = wait.OutOfAttempts
	default:
		return false
	}
	return true
}

// graceIsOver reports whether an answer that every host gets now passes. That suspicion alone must never make a wait fail.
func (r *run) graceIsOver(ctx context.Context) bool {
	ambiguous := r.settling(ctx, endpoint.Indistinct)
	ambiguous.length = min(ambiguous.length, grace)
	return ambiguous.isOver(time.Now()) || r.stage >= endpoint.StageReachable
}

// settling is the time that a problem gets to go away, after which the wait passes in spite of it.
type settling struct {
	// since is zero until the problem has been seen.
	since  time.Time
	length time.Duration
	// latest ends it early, so that the wait still has time to pass.
	latest time.Time
}

func (r *run) settling(ctx context.Context, code endpoint.Code) settling {
	s := settling{since: r.firstSeen[code], length: settlingTime}
	if r.request.DuringPlan || r.request.Planned != nil {
		s.length = shortSettlingTime
	}
	retry := r.pace.Retry
	fewAttemptsLeft := retry.MaxAttempts > 0 && (r.pace.attempts+retry.Successes > retry.MaxAttempts || retry.StableFor > 0)
	if r.streak.count > 0 || fewAttemptsLeft {
		s.length = 0
	}
	deadline, _ := ctx.Deadline()
	needed := retry.MaxInterval + retry.StableFor + time.Duration(retry.Successes)*retry.Interval + time.Second
	s.latest = deadline.Add(-needed)
	return s
}

// end returns when the time is over, for an attempt that began at a time and sees the problem.
func (s settling) end(began time.Time) time.Time {
	end := cmp.Or(s.since, began).Add(s.length)
	if s.latest.Before(end) {
		return s.latest
	}
	return end
}

func (s settling) isOver(began time.Time) bool { return !time.Now().Before(s.end(began)) }

// hasEnded also sees a deadline whose timer is late, since a socket's own deadline may fire first.
func hasEnded(ctx context.Context) bool {
	deadline, limited := ctx.Deadline()
	return ctx.Err() != nil || (limited && !time.Now().Before(deadline))
}
