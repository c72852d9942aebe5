package wait

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// stagger is how long a lane has to itself before the next one starts.
const stagger = 50 * time.Millisecond

// race tries lanes in order of preference, without letting a dead one hold up the rest.
type race struct {
	// grace is how long better lanes get to catch up with one that has passed.
	grace time.Duration
	// again is the pause before failed lanes are tried again while another hangs. 0 is never.
	again time.Duration
}

type laneResult struct {
	lane    int
	problem *endpoint.Problem
}

// run returns the best lane that passes, or the most telling problem. No try outlives it.
func (r race) run(ctx context.Context, lanes int, try func(ctx context.Context, lane int) *endpoint.Problem) (int, *endpoint.Problem) {
	if lanes == 1 {
		return 0, try(ctx, 0)
	}
	var tries sync.WaitGroup
	defer tries.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	results := make(chan laneResult, lanes)
	running, problems := make([]bool, lanes), make([]*endpoint.Problem, lanes)
	start := func(lane int) {
		running[lane] = true
		tries.Go(func() { results <- laneResult{lane, try(ctx, lane)} })
	}
	restartFailed := func(below int) {
		for lane := range below {
			if problems[lane] != nil && !running[lane] && ctx.Err() == nil {
				start(lane)
			}
		}
	}
	next, best := 0, lanes
	startNext := func() {
		if next < lanes && best == lanes {
			start(next)
			next++
		}
	}

	var graceOver <-chan time.Time
	staggered, again := time.Tick(stagger), time.Tick(r.again)
	for startNext(); ; {
		select {
		case <-staggered:
			startNext()
		case <-again:
			if best == lanes {
				restartFailed(lanes)
			}
		case <-graceOver:
			return best, nil
		case result := <-results:
			running[result.lane] = false
			switch {
			case result.problem != nil:
				// A second try that the deadline cut short knows less than the first.
				if problems[result.lane] == nil || ctx.Err() == nil {
					problems[result.lane] = result.problem
				}
				startNext()
			case best < lanes:
				best = min(best, result.lane)
			default:
				best, graceOver = result.lane, time.After(r.grace)
				// The endpoint may have come up between two lanes' tries.
				if r.grace > 0 && r.again > 0 {
					restartFailed(best)
				}
			}
		}
		if best < lanes && !slices.Contains(running[:best], true) {
			return best, nil
		}
		if best == lanes && !slices.Contains(problems, nil) {
			return 0, mostTelling(problems)
		}
	}
}

// everyLane runs all lanes at once, and returns a problem if any has one.
func everyLane(ctx context.Context, lanes int, try func(ctx context.Context, lane int) *endpoint.Problem) *endpoint.Problem {
	problems := make([]*endpoint.Problem, lanes)
	var tries sync.WaitGroup
	for lane := range lanes {
		tries.Go(func() { problems[lane] = try(ctx, lane) })
	}
	tries.Wait()
	if failed := slices.DeleteFunc(problems, func(p *endpoint.Problem) bool { return p == nil }); len(failed) > 0 {
		return mostTelling(failed)
	}
	return nil
}

// silences are the causes that say least, because no server spoke. The later in the list, the more it says.
var silences = []endpoint.Code{
	endpoint.NoUsableAddress, endpoint.Unroutable, endpoint.NameNotFound, endpoint.ProxyFailed, endpoint.TimedOut, endpoint.Refused, endpoint.Closed,
}

// mostTelling returns the problem that got furthest, and of those the first.
func mostTelling(problems []*endpoint.Problem) *endpoint.Problem {
	depth := func(p *endpoint.Problem) int {
		if i := slices.Index(silences, p.Code); i >= 0 {
			return i
		}
		return len(silences)
	}
	return slices.MaxFunc(problems, func(a, b *endpoint.Problem) int { return depth(a) - depth(b) })
}
