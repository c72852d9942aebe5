package waiter

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// New returns a waiter that uses the real network.
func New(cluster Cluster, network spec.NetworkSettings) *Waiter {
	w := &Waiter{Cluster: cluster, Network: probe.New(network.ProbeProxy, network.Lookup), settings: network}
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"} {
		if os.Getenv(name) != "" {
			w.ProxyVariable = name
		}
	}
	return w
}

// Outcome is the result as the outputs tell it.
func (r Result) Outcome(query endpoint.Query) spec.Outcome {
	outcome := spec.Outcome{Query: query, Name: r.Name, Stage: r.Stage}
	if r.Failure != nil {
		outcome.Reason = r.Failure.Reason
	} else {
		outcome.Endpoint = &r.Found.Endpoint
	}
	return outcome
}

// Outcome is the result as the outputs tell it.
func (r SetResult) Outcome(query endpoint.Query) spec.SetOutcome {
	outcome := spec.SetOutcome{Query: query}
	if r.Members != nil {
		outcome.Members = make(map[string]spec.Outcome, len(r.Members))
	}
	if r.Failure != nil {
		outcome.Reason = r.Failure.Reason
	}
	for name, member := range r.Members {
		outcome.Members[name] = member.Outcome(query)
	}
	return outcome
}

// FirstNotReady names a member that failed. It is empty if the fault is with the membership.
func (r SetResult) FirstNotReady() string {
	for _, name := range slices.Sorted(maps.Keys(r.Members)) {
		if failure := r.Members[name].Failure; failure != nil && failure.Code != endpoint.Unfinished {
			return name
		}
	}
	return ""
}

// ExplainCommand looks at a wait's object again, or at the member of a set with a name. It is false if there is no cluster to name.
func (w *Waiter) ExplainCommand(wait spec.Wait, member string) (spec.Command, bool) {
	cluster, ok := w.Cluster.(interface{ Flags() []string })
	if !ok {
		return spec.Command{}, false
	}
	command, flags := spec.ExplainCommand(wait, cmp.Or(member, wait.Query.Name), w.settings), cluster.Flags()
	command.Words = append(command.Words, flags...)
	return command, len(flags) > 0
}
