package tunnel

import (
	"context"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

const (
	// lookTime bounds a look, which holds up every plan.
	lookTime = 2 * time.Second
	// refusalTime is how long a look listens. The kubelet sends a refusal right behind its acceptance of the connection.
	refusalTime = 100 * time.Millisecond
)

// Look says why a connection could not be served now, or returns nil. It connects to a pod, and sends nothing.
func (t *Tunnel) Look(ctx context.Context) *Failure {
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	seen := t.pods.first(ctx)
	problem := seen.problem
	if problem == nil {
		problem = t.tryAny(ctx, seen)
	}
	if problem == nil {
		return nil
	}
	return &Failure{Report: t.explain(ctx, failure{seen: seen, problem: problem, ending: diagnose.OutOfAttempts}), Code: problem.Code}
}

// tryAny returns the last pod's problem if all have one. An API server that has answered, but is slow, is no problem.
func (t *Tunnel) tryAny(ctx context.Context, seen *snapshot) (problem *endpoint.Problem) {
	var tried []endpoint.ObjectName
	for range seen.Forward.Pods {
		pod := t.pods.choose(seen, tried)
		tried = append(tried, pod.ObjectName)
		latest := t.tryEmpty(ctx, pod, seen.portOf(pod))
		switch {
		case ctx.Err() != nil:
			return problem
		case latest == nil || latest.Code.IsAccess():
			return latest
		}
		problem = latest
	}
	return problem
}

func (t *Tunnel) tryEmpty(ctx context.Context, pod resolve.Pod, port int) *endpoint.Problem {
	conn, failed := t.options.Forwarder.DialPod(ctx, pod.ObjectName, port)
	if failed != nil {
		return failed.Problem()
	}
	defer conn.Close()
	defer time.AfterFunc(refusalTime, func() { _ = conn.Close() }).Stop()
	_, err := conn.Read(make([]byte, 1))
	return notConnected(err, pod.ObjectName, port)
}
