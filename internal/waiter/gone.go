package waiter

import (
	"context"
	"errors"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

const (
	// notDeletedLimit is the time for deletions that are only on their way, as from a namespace or an operator.
	notDeletedLimit = time.Minute
	// outageLimit is how long a destroy tries a cluster that may itself be gone.
	outageLimit = 15 * time.Second
)

// GoneResult is how a wait for objects to go ended.
type GoneResult struct {
	// Failure is nil if none is left.
	Failure *Failure
	// Unreachable is true if the failure is only that the cluster seems to be gone.
	Unreachable bool
	// Warning names the balancers outside the scope that are still being deleted. It is nil if there is none.
	Warning *diagnose.Report
}

// goneLimit is limit for a wait for objects to go.
func (r Request) goneLimit(seen diagnose.GoneEvidence) time.Duration {
	code := seen.Problem.Code
	switch {
	case r.Timeout == 0:
		return 0
	case seen.SeemsGone():
		return outageLimit
	case code == endpoint.NotDeleted && !r.TimeoutSet:
		return notDeletedLimit
	}
	return r.limit(code)
}

// WaitUntilGone blocks until no object that may have a load balancer is left in a scope, or it gives up, or ctx ends.
func (w *Waiter) WaitUntilGone(ctx context.Context, gone spec.Gone, onProgress func(observation string)) GoneResult {
	evidence := diagnose.GoneEvidence{Scope: resolve.Scope{Namespace: gone.Namespace, Selector: gone.Selector, Class: gone.Class}}
	evidence.Words = w.Words
	started := time.Now()
	site, err := w.Cluster.Site()
	if err != nil {
		evidence.Problem = endpoint.Problemf(endpoint.BadConnection, "the provider cannot connect: %s", err)
		_, evidence.NoCluster = errors.AsType[*kube.NoClusterError](err)
	} else {
		evidence.Site = site
		evidence = w.followLeftovers(ctx, Request{Wait: spec.Wait{Timeout: gone.Timeout, TimeoutSet: gone.TimeoutSet}}, evidence, onProgress)
	}
	if evidence.Problem == nil {
		return GoneResult{Warning: diagnose.OthersDeleting(evidence)}
	}
	evidence.Waited = time.Since(started)
	failure := &Failure{Code: evidence.Problem.Code, Interrupted: ctx.Err() != nil}
	if failure.Interrupted {
		evidence.Ending = diagnose.Interrupted
	}
	w.gather(ctx, func(_ context.Context, reader kube.Reader) { failure.Report = diagnose.ExplainGone(reader, evidence) })
	return GoneResult{Failure: failure, Unreachable: evidence.SeemsGone()}
}

// followLeftovers returns the evidence with the last observation.
func (w *Waiter) followLeftovers(
	ctx context.Context, request Request, seen diagnose.GoneEvidence, onProgress func(string),
) diagnose.GoneEvidence {
	ctx, view, stop := w.open(ctx, request, kube.Purpose{})
	defer view.Close()
	defer stop()
	session := view.Session()
	var codeSince time.Time
	for {
		began := time.Now()
		remains := resolve.Leftovers(session, seen.Scope)
		problem := remains.Problem
		seen.Answered = seen.Answered || remains.Answered
		if problem != nil && !problem.Same(seen.Problem) {
			onProgress(problem.Text.In(w.Words))
		}
		if problem != nil && !seen.Problem.Is(problem.Code) {
			codeSince = began
		}
		seen.Problem = problem
		if !problem.Is(endpoint.APIUnavailable, resolve.PartlyListed) {
			seen.Left = remains.Left
		}
		if problem == nil {
			seen.Others = resolve.BeingDeleted(session, seen.Scope.Namespace)
			return seen
		}
		timeLeft := request.goneLimit(seen) - time.Since(codeSince)
		if timeLeft <= 0 {
			seen.Ending = diagnose.GaveUp
			return seen
		}

		view.Follow()
		select {
		case <-session.Changed():
			pause(ctx, listPause)
		case <-time.After(timeLeft):
		case <-ctx.Done():
			// An answer may have come without changing the observation, as a TLS handshake does.
			seen.Answered = seen.Answered || resolve.Leftovers(session, seen.Scope).Answered
			return seen
		}
	}
}
