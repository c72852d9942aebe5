package wait

import (
	"math/rand/v2"
	"time"
)

// pace counts the scheduled attempts, and says when the next one is due.
type pace struct {
	retry    Retry
	attempts int
	backoff  time.Duration
	// due is zero while no attempt is scheduled.
	due time.Time
}

func newPace(settings Settings) pace {
	retry := settings.Retry
	if settings.Timeout == 0 {
		retry.MaxAttempts = 1
	}
	return pace{retry: retry, attempts: 1, backoff: retry.Interval}
}

// timer fires when the next attempt is due. Pauses double. Jitter only shortens one, and never below the interval.
func (p *pace) timer() <-chan time.Time {
	if p.due.IsZero() {
		jitter := rand.N(p.backoff/5 + 1) //nolint:gosec // Jitter is no secret.
		p.due = time.Now().Add(max(p.retry.Interval, p.backoff-jitter))
		p.backoff = min(p.backoff, p.retry.MaxInterval/2) * 2
	}
	return time.After(time.Until(p.due))
}

// count takes note that the timer has fired.
func (p *pace) count() {
	p.attempts++
	p.due = time.Time{}
}

// restart goes back to the shortest pause.
func (p *pace) restart() {
	p.backoff = p.retry.Interval
	p.due = time.Time{}
}

func (p *pace) isExhausted() bool {
	return p.retry.MaxAttempts > 0 && p.attempts >= p.retry.MaxAttempts
}

// hasNoAttemptToSpare is true if the attempts that are left may all be needed for the successes.
func (p *pace) hasNoAttemptToSpare() bool {
	if p.retry.MaxAttempts == 0 {
		return false
	}
	return p.retry.StableFor > 0 || p.attempts+p.retry.Successes > p.retry.MaxAttempts
}
