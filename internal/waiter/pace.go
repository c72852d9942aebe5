package waiter

import (
	"math/rand/v2"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// pacer counts attempts and times the next one.
type pacer struct {
	spec.Retry
	attempts int
	backoff  time.Duration
	// restarted is true when the running timer is no longer the right one.
	restarted bool
	timer     *time.Timer
}

func newPacer(request Request) *pacer {
	p := &pacer{Retry: request.Retry, attempts: 1, backoff: request.Retry.Interval, timer: time.NewTimer(time.Hour)}
	p.timer.Stop()
	if request.Timeout == 0 {
		p.MaxAttempts = 1
	}
	return p
}

func (p *pacer) exhausted() bool { return p.MaxAttempts > 0 && p.attempts >= p.MaxAttempts }

// restart goes back to the shortest pause.
func (p *pacer) restart() { p.backoff, p.restarted = p.Interval, true }

// schedule sets the timer. Jitter only shortens a pause, and never below the interval.
func (p *pacer) schedule() {
	jitter := rand.N(p.backoff/5 + 1) //nolint:gosec // Jitter is no secret.
	p.timer.Reset(max(p.Interval, p.backoff-jitter))
	p.backoff, p.restarted = min(p.backoff, p.MaxInterval/2)*2, false
}
