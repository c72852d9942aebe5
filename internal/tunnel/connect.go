package tunnel

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// The pause between rounds of all pods doubles from the first of these to the second.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
)

// limits are those of a wait whose user has asked for the whole timeout, since a client has no other way to say so.
var limits = wait.Settings{TimeoutSet: true}

func (t *Tunnel) connect(ctx context.Context, conn net.Conn) {
	client := &client{Conn: conn}
	defer context.AfterFunc(ctx, client.reset)()
	failed := t.hold(ctx, client)
	if failed == nil {
		client.close()
		return
	}
	// The client may end the process as soon as it hears of the failure, so that is logged first.
	t.options.OnFailure(failed.problem)
	client.reset()
	// Evidence is gathered even while the tunnel closes, since a client that gave up waiting needs the reason most.
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), evidenceTime)
	defer cancel()
	t.failures.add(failed.problem, func() diagnose.Report { return t.explain(limited, *failed) })
}

// hold tries until a pod has taken the client, and returns when that connection has ended.
func (t *Tunnel) hold(ctx context.Context, client *client) *failure {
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
			taken, problem = t.try(ctx, limited, client, pod.ObjectName, service.portOf(pod))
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
		if time.Since(since) >= limits.Limit(problem.Code) {
			return end(wait.GaveUp)
		}
		hasAnotherPod := service.problem == nil && len(untried(service, tried)) > 0
		if hasAnotherPod && limited.Err() == nil {
			continue
		}

		select {
		case <-service.outdated:
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-t.holdingStopped:
			return end(wait.Interrupted)
		case <-limited.Done():
			if ctx.Err() != nil {
				return end(wait.Interrupted)
			}
			return end(wait.TimedOut)
		}
		tried = nil
	}
}

// try serves the client from one pod. limited bounds the dial, and ctx the connection. Unless taken, the pod has got
// none of its bytes.
func (t *Tunnel) try(
	ctx, limited context.Context, client *client, pod endpoint.ObjectName, port int,
) (taken bool, _ *endpoint.Problem) {
	conn, failed := t.options.Forwarder.DialPod(limited, pod, port)
	if failed != nil {
		return false, failed.Problem()
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err := client.relay(conn)
	refusal := notConnected(err, pod, port)
	switch {
	case ctx.Err() != nil:
		client.reset()
		return true, nil
	case err == nil:
		return true, nil
	case refusal != nil:
		return !client.canReplay(), refusal
	case client.finished:
		// Servers such as PostgreSQL reset a connection after the client's goodbye, which is not worth a warning.
		client.reset()
		return true, nil
	}
	return true, endpoint.Problemf(endpoint.Closed,
		"the connection to pod %s on port %d was lost: %s", pod, port, err)
}

// notConnected returns nil unless err says that the kubelet never reached the port.
func notConnected(err error, pod endpoint.ObjectName, port int) *endpoint.Problem {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return endpoint.Problemf(endpoint.Refused, "pod %s refused the connection on port %d", pod, port)
	case errors.Is(err, syscall.EHOSTUNREACH):
		return endpoint.Problemf(endpoint.NoBackends, "pod %s has stopped", pod)
	}
	return nil
}
