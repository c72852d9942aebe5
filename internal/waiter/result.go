package waiter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// Evidence is gathered after the wait's deadline, under one of these.
const (
	evidenceTime            = 3 * time.Second
	evidenceTimeInterrupted = 500 * time.Millisecond
	otherPortTime           = time.Second
)

// result turns a finished run into its Result. ctx is the caller's, without the wait's deadline.
func (r *run) result(ctx context.Context) Result {
	result := r.outcome()
	if result.Failure == nil {
		return result
	}
	evidence := r.evidence()
	if ctx.Err() != nil {
		evidence.Ending, result.Failure.Interrupted = wait.Interrupted, true
	}
	r.gather(ctx, func(ctx context.Context, reader kube.Reader) {
		if !result.Failure.Interrupted {
			evidence.OpenPorts = r.otherOpenPorts(ctx)
		}
		result.Failure.Report = diagnose.Explain(reader, evidence)
	})
	return result
}

// outcome is a Result whose failure has only the last observation, which costs no request.
func (r *run) outcome() Result {
	result := Result{Name: r.request.Query.Name, Stage: r.stage}
	if object := r.last.seen.Object; object != nil {
		result.Name = object.GetName()
	}
	if r.problem != nil {
		result.Failure = &Failure{Code: r.problem.Code, Report: diagnose.Report{Reason: r.evidence().Observation()}}
		return result
	}
	result.Found = r.last.found
	for _, warning := range r.last.warnings {
		result.Warnings = append(result.Warnings, warning.In(r.Words))
	}
	return result
}

func (r *run) evidence() diagnose.Evidence {
	evidence := r.progress.evidence(r.site, r.Words)
	evidence.Resolution, evidence.Exposure = r.last.seen, r.last.exposure
	if !r.Network.Proxied() {
		evidence.IgnoredProxyVariable = r.ProxyVariable
	}
	return evidence
}

func (s *set) result(ctx context.Context, ready bool) SetResult {
	var result SetResult
	if s.problem == nil || s.problem.Is(endpoint.ObjectMissing) {
		result.Members = make(map[string]Result, len(s.members))
	}
	evidence := diagnose.SetEvidence{Membership: s.evidence(s.site, s.Words), Members: len(s.members), MinReady: s.quorum.MinReady}
	for _, name := range slices.Sorted(maps.Keys(s.members)) {
		m := s.members[name]
		if result.Members != nil {
			result.Members[name] = m.outcome()
		}
		if !m.ready() {
			evidence.NotReady = append(evidence.NotReady, m.evidence())
		}
	}
	if ready {
		return result
	}
	result.Failure = &Failure{Interrupted: ctx.Err() != nil}
	if result.Failure.Interrupted {
		evidence.Membership.Ending = wait.Interrupted
	}
	s.gather(ctx, func(_ context.Context, reader kube.Reader) {
		result.Failure.Report = diagnose.ExplainSet(reader, evidence)
	})
	return result
}

// gather gives use a fresh look at the cluster under a short deadline, which an interrupt shortens further.
func (w *Waiter) gather(ctx context.Context, use func(context.Context, kube.Reader)) {
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), evidenceTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(evidenceTimeInterrupted):
			cancel()
		case <-limited.Done():
		}
	})()
	view := w.Cluster.Open(limited, kube.Purpose{})
	defer view.Close()
	use(limited, view.Session())
}

// otherOpenPorts finds out whether the default choice of port was the mistake.
func (r *run) otherOpenPorts(ctx context.Context) []string {
	seen, query := r.last.seen, r.request.Query
	silent := r.problem.Is(endpoint.Refused, endpoint.TimedOut, endpoint.Closed, endpoint.NoReply)
	if !silent || query.ServicePort != "" || query.ProbePort != "" || query.ThroughAPI ||
		len(seen.Groups) == 0 || seen.Route.Frontend.Service == nil || len(seen.Groups[0].URLs) < 2 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, otherPortTime)
	defer cancel()
	group := seen.Groups[0]
	ips := group.Addresses[:1]
	if !ips[0].IsIP() {
		ips, _ = r.Network.Lookup(ctx, ips[0], query.Family)
	}
	if len(ips) == 0 {
		return nil
	}

	names := slices.Sorted(maps.Keys(group.URLs))
	open := make([]string, min(len(names), 16))
	options := probe.Options{Protocol: probe.TCP, Timeout: otherPortTime}
	_ = tryAll(ctx, len(open), func(ctx context.Context, i int) *endpoint.Problem {
		url := group.URLs[names[i]]
		if url != group.URL && url.Scheme != "udp" && url.Scheme != "sctp" &&
			r.Network.Probe(ctx, probe.Target{Address: ips[0], URL: url}, options).Problem == nil {
			open[i] = fmt.Sprintf("%s (%d)", names[i], url.Port)
		}
		return nil
	})
	return slices.DeleteFunc(open, func(port string) bool { return port == "" })
}
