package wait

import (
	"context"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// doubtTime is how long an answer that every host gets is held to come from a default backend.
// It outlasts Traefik's 2 s between reloads. Longer would punish applications that really answer so.
const doubtTime = 3 * time.Second

// pastDoubt reports whether such an answer now passes. Doubt alone must never make a wait fail.
func (r *run) pastDoubt(ctx context.Context) bool {
	retry := r.pace.Retry
	deadline, _ := ctx.Deadline()
	needed := retry.MaxInterval + retry.StableFor + time.Duration(retry.Successes)*retry.Interval + time.Second
	return r.streak.count > 0 || time.Until(deadline) < needed ||
		(retry.MaxAttempts > 0 && (r.pace.attempts+retry.Successes > retry.MaxAttempts || retry.StableFor > 0)) ||
		(r.history.cause == endpoint.Indistinct && time.Since(r.history.causeSince) >= doubtTime) ||
		r.last.stage >= endpoint.StageReachable
}
