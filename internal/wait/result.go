package wait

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
)

// Evidence is gathered after the wait's deadline, under one of these.
const (
	evidenceTime            = 3 * time.Second
	evidenceTimeInterrupted = 500 * time.Millisecond
	otherPortTime           = time.Second
)

// result turns a finished run into its Result. ctx is the caller's, without the wait's deadline.
func (r *run) result(ctx context.Context) Result {
	result := Result{Name: r.spec.Query.Name, Stage: r.last.stage}
	if object := r.last.seen.Object; object != nil {
		result.Name = object.GetName()
	}
	if r.last.problem == nil {
		result.Found, result.Warnings = r.last.found, r.last.warnings
		return result
	}

	evidence := r.evidence()
	if ctx.Err() != nil {
		evidence.Ending = diagnose.Interrupted
	}
	result.Failure = &Failure{Code: r.last.problem.Code, Interrupted: ctx.Err() != nil}
	r.inquire(ctx, func(ctx context.Context, reader kube.Reader) {
		if !result.Failure.Interrupted {
			evidence.OpenPorts = r.otherOpenPorts(ctx)
		}
		result.Failure.Report = diagnose.Explain(reader, evidence)
	})
	return result
}

func (r *run) evidence() diagnose.Evidence {
	evidence := diagnose.Evidence{
		Query: r.spec.Query, Site: r.site, Resolution: r.last.seen, Problem: r.last.problem,
		Stage: r.last.stage, Until: r.spec.Until, Expect: r.spec.Expect, Exposure: r.last.exposure,
		Ending: r.ending, Attempts: r.pace.attempts, Timeline: r.history.timeline,
		Waited: time.Since(r.history.started), Stuck: time.Since(r.history.stageSince),
	}
	if !r.Network.Proxied() {
		evidence.IgnoredProxyVariable = r.ProxyVariable
	}
	return evidence
}

// inquire gives gather a fresh look at the cluster under a short deadline, which an interrupt shortens further.
func (w *Waiter) inquire(ctx context.Context, gather func(context.Context, kube.Reader)) {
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
	gather(limited, view.Session())
}

// otherOpenPorts finds out whether the default choice of port was the mistake.
func (r *run) otherOpenPorts(ctx context.Context) []string {
	seen := r.last.seen
	silent := slices.Contains([]endpoint.Code{endpoint.Refused, endpoint.TimedOut, endpoint.Closed, endpoint.NoReply}, r.last.problem.Code)
	if !seen.PortByDefault || !silent || len(seen.Entrances) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, otherPortTime)
	defer cancel()
	entrance := seen.Entrances[0]
	ips := entrance.Addresses[:1]
	if !ips[0].IsIP() {
		if ips, _ = r.Network.Lookup(ctx, ips[0]); len(ips) == 0 {
			return nil
		}
	}

	names := slices.Sorted(maps.Keys(entrance.URLs))
	open := make([]string, min(len(names), 16))
	_ = everyLane(ctx, len(open), func(ctx context.Context, i int) *endpoint.Problem {
		url := entrance.URLs[names[i]]
		if url != entrance.URL && url.Scheme != "udp" && url.Scheme != "sctp" &&
			r.Network.Probe(ctx, probe.Target{Address: ips[0], URL: url}, probe.Options{Protocol: probe.TCP, Timeout: otherPortTime}) == nil {
			open[i] = fmt.Sprintf("%s (%d)", names[i], url.Port)
		}
		return nil
	})
	return slices.DeleteFunc(open, func(port string) bool { return port == "" })
}
