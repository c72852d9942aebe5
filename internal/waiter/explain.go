package waiter

import (
	"cmp"
	"context"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/reach"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// Explanation is the result of one attempt, and how it came about.
type Explanation struct {
	Result
	// Subject names the object, and Cluster the cluster.
	Subject    string
	Cluster    string
	Stages     []reach.StageReport
	Candidates []reach.CandidateReport
}

// Explain makes one full attempt, whatever the request says about waiting.
func (w *Waiter) Explain(ctx context.Context, request Request) Explanation {
	request.Timeout = 0
	request.TimeoutSet = true
	request.Retry.Successes = 1
	request.Retry.StableFor = 0
	one, failure := w.prepare(request)
	if failure != nil {
		return Explanation{Result: Result{Name: request.Query.Name, Failure: failure}, Subject: request.Query.Subject()}
	}
	status := one.run(ctx)
	explanation := Explanation{
		Result:  one.diagnosed(ctx, status),
		Subject: one.evidence(status).Subject(),
		Cluster: one.check.Site.Cluster(),
	}
	explanation.Stages, explanation.Candidates = one.check.Explain(status, w.Words)
	return explanation
}

// ExplainCommand looks at a wait's object again, or at the member of a set with a name.
// It is false if there is no cluster to name.
func (w *Waiter) ExplainCommand(asked spec.Wait, member string) (spec.Command, bool) {
	cluster, ok := w.Cluster.(interface{ Flags() []string })
	if !ok {
		return spec.Command{}, false
	}
	flags := cluster.Flags()
	command := spec.ExplainCommand(asked, cmp.Or(member, asked.Query.Name), w.settings)
	command.Words = append(command.Words, flags...)
	return command, len(flags) > 0
}
