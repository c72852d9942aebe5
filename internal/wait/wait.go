// Package wait is the one loop that takes any kind of object through the
// stages: it owns retries, deadlines, cancellation and progress.
package wait

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// Cluster is where objects are read.
type Cluster interface {
	Site() (endpoint.Site, error)
	Open(context.Context, kube.Purpose) kube.View
}

// Network is where names are looked up and probes are sent.
type Network interface {
	Lookup(ctx context.Context, name endpoint.Address) ([]endpoint.Address, *endpoint.Problem)
	CanonicalName(ctx context.Context, name endpoint.Address) endpoint.Address
	Probe(ctx context.Context, target probe.Target, options probe.Options) *endpoint.Problem
	Proxied() bool
}

// Waiter waits for endpoints of one cluster.
type Waiter struct {
	Cluster Cluster
	Network Network
	// ProxyVariable is set when the environment has a proxy, which probes ignore.
	ProxyVariable string
}

// Request is a wait's arguments, with what its front end adds.
type Request struct {
	spec.Wait
	// DuringPlan is true for a wait that holds up a plan, and so gives up sooner on a missing object.
	DuringPlan bool
	// Previous is an earlier result, whose address is preferred while it answers.
	Previous *Found
	// OnProgress is called at each change of stage or cause. It may be nil.
	OnProgress func(Progress)
}

// Progress is where a wait stands.
type Progress struct {
	Subject     string
	Stage       endpoint.Stage
	Observation string
	// LikelyCause gathers evidence for the observation. It returns "" if that adds nothing.
	LikelyCause func(context.Context) string
}

// Found is an endpoint, with what is needed to tell later whether it still holds.
type Found struct {
	endpoint.Endpoint
	UID types.UID
	// Published are the entrance's addresses before any was dropped by its lookup.
	Published []endpoint.Address
}

// Result is how a wait ended.
type Result struct {
	// Found is nil exactly when Failure is set.
	Found   *Found
	Failure *Failure
	// Name is the object's name, which is empty if a selector matched none.
	Name     string
	Stage    endpoint.Stage
	Warnings []string
}

// Failure says why there is no endpoint.
type Failure struct {
	diagnose.Report
	Code        endpoint.Code
	Interrupted bool
}

// followAfter spares a wait that passes at once the cost of watches. None is missed, since a watch starts from the first read.
const followAfter = 250 * time.Millisecond

// Wait blocks until the endpoint has passed spec.Until, or cannot, or ctx ends.
func (w *Waiter) Wait(ctx context.Context, spec Request) Result {
	site, err := w.Cluster.Site()
	if err != nil {
		return Result{Name: spec.Query.Name, Failure: unconnected(spec.Query, err)}
	}
	limited, view, stop := w.open(ctx, spec, kube.Ref{})
	r := w.newRun(spec, site, view, nil)
	r.loop(limited)
	stop()
	view.Close()
	return r.result(ctx)
}

// open applies the deadline and opens a view under it, which the caller closes after stop.
func (w *Waiter) open(ctx context.Context, spec Request, fleet kube.Ref) (_ context.Context, _ kube.View, stop func()) {
	timeout := spec.Timeout
	if timeout == 0 {
		// Every step of the one attempt has its own limit, except a credential command.
		timeout = time.Minute + 6*spec.Probe.Timeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	view := w.Cluster.Open(ctx, kube.Purpose{Set: fleet})
	follow := time.AfterFunc(followAfter, view.Follow)
	return ctx, view, func() {
		follow.Stop()
		cancel()
	}
}

func unconnected(query endpoint.Query, err error) *Failure {
	return &Failure{Report: diagnose.Unconnected(query, err), Code: endpoint.BadConnection}
}
