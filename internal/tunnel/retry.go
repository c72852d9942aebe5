package tunnel

import (
	"context"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// The pause between rounds of all pods doubles from the first of these to the second.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
)

// limits are those of a wait whose user has asked for the whole timeout, since a client has no other way to say so.
// A port that may come late is waited for only before any client is held, and only if the user has set the timeout.
func (t *Tunnel) limits(client *client) wait.Settings {
	if client == nil && t.options.TimeoutSet {
		return wait.Settings{TimeoutSet: true, Timeout: t.options.Timeout}
	}
	return wait.Settings{TimeoutSet: true}
}

// attempt tries one pod. limited ends with the timeout. Once the pod has taken the connection, a problem is final.
type attempt func(limited context.Context, pod resolve.Pod, port int) (taken bool, _ *endpoint.Problem)

// retry repeats an attempt until it has no problem, the timeout passes or the client leaves. The client may be nil.
func (t *Tunnel) retry(ctx context.Context, client *client, try attempt) *failure {
	started := time.Now()
	limited, cancel := context.WithTimeout(ctx, t.options.Timeout)
	defer cancel()

	var (
		last  failure
		since time.Time
		tried []endpoint.ObjectName
	)
	end := func(ending wait.Ending) *failure {
		last.ending = ending
		last.waited = time.Since(started)
		return &last
	}
	pause := firstPause
	for {
		service := t.pods.current()
		problem := service.problem
		if problem == nil {
			pod := t.pods.choose(service, tried)
			tried = append(tried, pod.ObjectName)
			var taken bool
			taken, problem = try(limited, pod, service.portOf(pod))
			if problem == nil {
				return nil
			}
			if taken {
				return &failure{service: service, problem: problem, brokeOff: true}
			}
		}
		if !last.problem.Is(problem.Code) {
			since = time.Now()
		}
		// An attempt that the deadline cut short says less than the one before.
		if limited.Err() == nil || last.problem == nil {
			last = failure{service: service, problem: problem}
		}
		limit := t.limits(client).Limit(problem.Code)
		if time.Since(since) >= limit {
			return end(wait.GaveUp)
		}
		hasAnotherPod := service.problem == nil && len(untried(service, tried)) > 0
		if hasAnotherPod && limited.Err() == nil {
			continue
		}

		// A problem with a limit of its own must be seen again in time, so it cannot wait for a turn.
		inTurn := service.problem == nil && limit == wait.Forever
		if !t.pause(limited, client, service, pause, inTurn) {
			if ctx.Err() == nil && limited.Err() != nil {
				return end(wait.TimedOut)
			}
			return end(wait.Interrupted)
		}
		pause = min(2*pause, longestPause)
		tried = nil
	}
}

// pause reports whether to try again.
func (t *Tunnel) pause(ctx context.Context, client *client, service *snapshot, length time.Duration, inTurn bool) bool {
	ctx, left := context.WithCancel(ctx)
	defer left()
	defer client.watchLeaving(left)()

	var turn chan<- struct{}
	var served <-chan struct{}
	var over <-chan time.Time
	if inTurn {
		turn = t.turns.current
		served = t.turns.served()
	} else {
		over = time.After(length)
	}
	started := time.Now()
	for {
		select {
		case turn <- struct{}{}:
			defer t.turns.end()
			turn = nil
			// The time spent in line counts towards the back-off.
			over = time.After(min(length+time.Since(started), longestPause))
		case <-over:
			return true
		case <-served:
			return true
		case <-service.outdated:
			return true
		case <-t.holdingStopped:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// turns lets held connections pause one after the other, so that a hundred cost the API server no more than one.
type turns struct {
	// current holds a value while it is some connection's turn.
	current chan struct{}

	mu   sync.Mutex
	wake chan struct{}
}

func newTurns() *turns { return &turns{current: make(chan struct{}, 1), wake: make(chan struct{})} }

func (t *turns) end() { <-t.current }

// served is closed when a pod next serves a connection.
func (t *turns) served() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.wake
}

func (t *turns) wakeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.wake)
	t.wake = make(chan struct{})
}
