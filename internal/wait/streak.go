package wait

import (
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// streak counts the attempts that have passed in a row. It is zero while there is none.
type streak struct {
	count int
	since time.Time
}

func (s streak) isRunning() bool { return s.count > 0 }

// extended returns the streak after one more pass.
func (s streak) extended() streak {
	if !s.isRunning() {
		s.since = time.Now()
	}
	s.count++
	return s
}

// shortfall is nil once there have been enough passes, for long enough.
func (s streak) shortfall(retry Retry) *endpoint.Problem {
	switch {
	case s.count < retry.Successes:
		return endpoint.Problemf(endpoint.NotYetStable, "it passes, but not yet %d times in a row", retry.Successes)
	case time.Since(s.since) < retry.StableFor:
		return endpoint.Problemf(endpoint.NotYetStable, "it passes, but not yet for %s without a break", retry.StableFor)
	}
	return nil
}
