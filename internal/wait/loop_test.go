package wait

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// script is a check without a cluster, whose attempts are a function of the time.
type script struct {
	started  time.Time
	attempt  func(now time.Duration, input Input[struct{}, int]) Outcome[int]
	attempts *[]time.Duration
}

func (script) Resolve(kube.Reader, struct{}) struct{} { return struct{}{} }
func (script) Compare(_, _ struct{}, _ *int) Change   { return Unchanged }

func (s script) Attempt(_ context.Context, input Input[struct{}, int]) Outcome[int] {
	*s.attempts = append(*s.attempts, time.Since(s.started))
	return s.attempt(time.Since(s.started), input)
}

func failing(code endpoint.Code) Outcome[int] {
	return Outcome[int]{Problem: endpoint.Problemf(code, "not yet"), Source: FromProbes}
}

func TestWhenTheLoopMakesItsNextAttempt(t *testing.T) {
	const second = time.Second
	hourly := Retry{Interval: time.Hour, MaxInterval: time.Hour, Successes: 1}
	everySecond := Retry{Interval: second, MaxInterval: second, Successes: 1}
	for name, c := range map[string]struct {
		settings Settings
		attempt  func(now time.Duration, input Input[struct{}, int]) Outcome[int]
		want     []time.Duration
		ending   string
	}{
		"at the pace": {
			settings: Settings{Timeout: 2500 * time.Millisecond, Retry: everySecond},
			attempt:  func(time.Duration, Input[struct{}, int]) Outcome[int] { return failing(endpoint.Refused) },
			want:     []time.Duration{0, second, 2 * second},
			ending:   "failed, ending 0, 3 counted",
		},
		"once more when the limit is reached": {
			settings: Settings{Timeout: time.Minute, Retry: hourly},
			attempt:  func(time.Duration, Input[struct{}, int]) Outcome[int] { return failing(endpoint.Forbidden) },
			want:     []time.Duration{0, 15 * second},
			ending:   "failed, ending 2, 1 counted",
		},
		"when the problem ends by itself": {
			settings: Settings{Timeout: time.Minute, Retry: hourly},
			attempt: func(now time.Duration, _ Input[struct{}, int]) Outcome[int] {
				if now > 0 {
					return Outcome[int]{}
				}
				outcome := failing(endpoint.RollingOut)
				outcome.RetryAt = time.Now().Add(7 * second)
				return outcome
			},
			want:   []time.Duration{0, 7 * second},
			ending: "passed, 1 counted",
		},
		"a single attempt is finished, and no more": {
			settings: Settings{Retry: everySecond},
			attempt: func(now time.Duration, _ Input[struct{}, int]) Outcome[int] {
				outcome := failing(endpoint.Refused)
				if now < 4*second {
					outcome.RetryAt = time.Now().Add(2 * second)
					outcome.Unfinished = true
				}
				return outcome
			},
			want:   []time.Duration{0, 2 * second, 4 * second},
			ending: "failed, ending 1, 1 counted",
		},
		"successes start over for another result": {
			settings: Settings{Until: endpoint.StageReachable, Timeout: time.Minute, Retry: Retry{Interval: second, MaxInterval: second, Successes: 3}},
			attempt: func(now time.Duration, input Input[struct{}, int]) Outcome[int] {
				return Outcome[int]{Differs: now == second && input.Purpose == Confirm}
			},
			want:   []time.Duration{0, second, 2 * second, 3 * second},
			ending: "passed, 4 counted",
		},
		"a problem is put up with after its settling time": {
			settings: Settings{Timeout: time.Minute, Retry: everySecond, DuringPlan: true},
			attempt: func(_ time.Duration, input Input[struct{}, int]) Outcome[int] {
				if input.Settling.IsOver(endpoint.AddressFailing, time.Now()) {
					return Outcome[int]{}
				}
				return failing(endpoint.AddressFailing)
			},
			want:   []time.Duration{0, second, 2 * second, 3 * second},
			ending: "passed, 4 counted",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			var attempts []time.Duration
			ctx, scope := Begin(t.Context(), c.settings, nil, kube.Purpose{})
			defer scope.Close()
			status := Run(ctx, scope, c.settings, script{time.Now(), c.attempt, &attempts}, nil)
			ending := fmt.Sprintf("passed, %d counted", status.Attempts)
			if status.Problem != nil {
				ending = fmt.Sprintf("failed, ending %d, %d counted", status.Ending, status.Attempts)
			}
			if !slices.Equal(attempts, c.want) || ending != c.ending {
				t.Errorf("%s: attempts at %v, %s; want %v, %s", name, attempts, ending, c.want, c.ending)
			}
		})
	}
}
