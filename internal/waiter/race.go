package waiter

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// stagger is how long an address has to itself before the next one starts.
const stagger = 50 * time.Millisecond

// race tries addresses in order of preference, without letting a dead one hold up the rest.
type race struct {
	// grace is how long better addresses get to catch up with one that has passed.
	grace time.Duration
	// again is the pause before failed addresses are tried again while another hangs. 0 is never.
	again time.Duration
	// stagger replaces the usual one, unless it is 0.
	stagger time.Duration
}

type tryResult struct {
	i       int
	problem *endpoint.Problem
}

// run returns the index of the best try that passes, or the most telling problem. No try outlives it.
func (r race) run(ctx context.Context, tries int, try func(ctx context.Context, i int) *endpoint.Problem) (int, *endpoint.Problem) {
	if tries == 1 {
		return 0, try(ctx, 0)
	}
	var group sync.WaitGroup
	defer group.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	results := make(chan tryResult, tries)
	running, problems := make([]bool, tries), make([]*endpoint.Problem, tries)
	start := func(i int) {
		running[i] = true
		group.Go(func() { results <- tryResult{i, try(ctx, i)} })
	}
	restartFailed := func(below int) {
		for i := range below {
			if problems[i] != nil && !running[i] && ctx.Err() == nil {
				start(i)
			}
		}
	}
	next, best := 0, tries
	startNext := func() {
		if next < tries && best == tries {
			start(next)
			next++
		}
	}

	var graceOver <-chan time.Time
	staggered, again := time.Tick(cmp.Or(r.stagger, stagger)), time.Tick(r.again)
	for startNext(); ; {
		select {
		case <-staggered:
			startNext()
		case <-again:
			if best == tries {
				restartFailed(tries)
			}
		case <-graceOver:
			return best, nil
		case result := <-results:
			running[result.i] = false
			switch {
			case result.problem != nil:
				// A second try that the deadline cut short knows less than the first.
				if problems[result.i] == nil || ctx.Err() == nil {
					problems[result.i] = result.problem
				}
				startNext()
			case best < tries:
				best = min(best, result.i)
			default:
				best, graceOver = result.i, time.After(r.grace)
				// The endpoint may have come up between two tries.
				if r.grace > 0 && r.again > 0 {
					restartFailed(best)
				}
			}
		}
		if best < tries && !slices.Contains(running[:best], true) {
			return best, nil
		}
		if best == tries && !slices.Contains(problems, nil) {
			return 0, mostTelling(problems)
		}
	}
}

// tryAll makes all tries at once, and returns a problem if any has one.
func tryAll(ctx context.Context, tries int, try func(ctx context.Context, i int) *endpoint.Problem) *endpoint.Problem {
	problems := make([]*endpoint.Problem, tries)
	var group sync.WaitGroup
	for i := range tries {
		group.Go(func() { problems[i] = try(ctx, i) })
	}
	group.Wait()
	if failed := slices.DeleteFunc(problems, func(p *endpoint.Problem) bool { return p == nil }); len(failed) > 0 {
		return mostTelling(failed)
	}
	return nil
}

// silences are the causes that say least, because no server spoke. The later in the list, the more it says.
var silences = []endpoint.Code{
	endpoint.NoUsableAddress, endpoint.Unroutable, endpoint.LookupFailed, endpoint.NameNotFound, endpoint.ProxyFailed,
	endpoint.TimedOut, endpoint.Refused, endpoint.Closed,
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
