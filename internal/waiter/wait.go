// Package waiter is the one loop that takes any kind of object through the
// stages: it owns retries, deadlines, cancellation and progress.
package waiter

import (
	"context"
	"net"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// Cluster is where objects are read, and what is asked through the API server.
type Cluster interface {
	Site() (endpoint.Site, error)
	Open(context.Context, kube.Purpose) kube.View
	DialPod(ctx context.Context, pod endpoint.ObjectName, port int) (net.Conn, *kube.Error)
	Get(ctx context.Context, path string, limit time.Duration) (kube.Reply, *kube.Error)
}

// Network is where names are looked up and probes are sent.
type Network interface {
	Lookup(context.Context, endpoint.Address, endpoint.Family) ([]endpoint.Address, *endpoint.Problem)
	CanonicalName(context.Context, endpoint.Address) endpoint.Address
	Probe(context.Context, probe.Target, probe.Options) probe.Result
	Proxied() bool
	IsThisMachine(context.Context, endpoint.Address) bool
}

// Waiter waits for endpoints of one cluster.
type Waiter struct {
	Cluster Cluster
	Network Network
	// ProxyVariable is set when the environment has a proxy, which probes ignore.
	ProxyVariable string
	// Words name arguments in messages. Nil stands for Terraform's.
	Words message.Words

	settings spec.NetworkSettings
	oldPods  oldPodLog
}

// Request is a wait's arguments, with what its front end adds.
type Request struct {
	spec.Wait
	// DuringPlan is true for a wait that holds up a plan, and so gives up sooner on what is missing.
	DuringPlan bool
	// Previous is an earlier result, whose address is preferred while it answers.
	Previous *Found
	// Planned is a result that others already rely on. No other URL, address or exposure will do.
	Planned *Found
	// OnProgress is called at each change of stage or observation. It may be nil.
	OnProgress func(Progress)
}

// Progress is where a wait stands.
type Progress struct {
	Subject     string
	Stage       endpoint.Stage
	Observation string
	// Excerpt is the start of what the server answered, if that may be shown.
	Excerpt string
	// LikelyCause gathers evidence for the observation. It returns "" if that adds nothing.
	LikelyCause func(context.Context) string
}

// Found is an endpoint, with what is needed to tell later whether it still holds.
type Found struct {
	endpoint.Endpoint
	UID types.UID
	// Published are the group's addresses before any was dropped by its lookup.
	Published []endpoint.Address
	// WaysIn are all addresses that expect_exposure = "internal" has checked.
	WaysIn []endpoint.Address
	// Observed is true if the answers, and not the objects, showed that the scheme is HTTPS.
	Observed bool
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

// followAfter spares a wait that passes at its first attempt the cost of watches. Nothing is missed: a watch starts from the first read.
const followAfter = time.Second

// Wait blocks until the endpoint has passed the stage that the request asks for, or cannot, or ctx ends.
func (w *Waiter) Wait(ctx context.Context, request Request) Result {
	r, failure := w.run(ctx, request)
	if failure != nil {
		return Result{Name: request.Query.Name, Failure: failure}
	}
	return r.result(ctx)
}

// run returns a wait that has ended, or why it could not begin.
func (w *Waiter) run(ctx context.Context, request Request) (*run, *Failure) {
	site, failure := w.site(request)
	if failure != nil {
		return nil, failure
	}
	limited, view, stop := w.open(ctx, request, kube.Purpose{})
	defer view.Close()
	defer stop()
	r := w.newRun(request, site, view)
	r.loop(limited)
	return r, nil
}

func (w *Waiter) site(request Request) (endpoint.Site, *Failure) {
	site, err := w.locate()
	// A request that was not parsed has no stage, and must not pass for that.
	if err == nil && (kind.Find(request.Query.Kind) == nil || request.Until == endpoint.StageNone) {
		err = message.Errorf("this version cannot wait for the kind %q until %q", request.Query.Kind, request.Until)
	}
	if err != nil {
		return site, &Failure{Report: diagnose.Unconnected(request.Query, err, w.Words), Code: endpoint.BadConnection}
	}
	return site, nil
}

// locate describes the cluster, and where this machine is relative to it.
func (w *Waiter) locate() (endpoint.Site, error) {
	site, err := w.Cluster.Site()
	server, _ := endpoint.ParseAddress(endpoint.ParseURL(site.Server).Host)
	site.APIAtOwnAddress = sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), exposureLimit)
		defer cancel()
		return w.Network.IsThisMachine(ctx, server)
	})
	return site, err
}

// open applies the deadline and opens a view under it, which the caller closes after stop.
func (w *Waiter) open(ctx context.Context, request Request, purpose kube.Purpose) (_ context.Context, _ kube.View, stop func()) {
	ctx, cancel := context.WithTimeout(ctx, request.deadline())
	view := w.Cluster.Open(ctx, purpose)
	follow := time.AfterFunc(followAfter, view.Follow)
	return ctx, view, func() {
		follow.Stop()
		cancel()
	}
}
