package waiter

import (
	"context"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// Explanation is the result of one look, and how it came about.
type Explanation struct {
	Result
	// Subject names the object, and Cluster the cluster.
	Subject, Cluster string
	Stages           []StageReport
	Candidates       []CandidateReport
}

// State is what became of a stage or a candidate.
type State string

// The states of a stage.
const (
	Passed  State = "passed"
	Failed  State = "failed"
	Skipped State = "skipped"
)

// The states of a candidate.
const (
	Chosen  State = "chosen"
	Dropped State = "dropped"
	Unused  State = "unused"
)

// StageReport is one stage with what was seen of it.
type StageReport struct {
	Stage    string   `json:"stage"`
	State    State    `json:"state"`
	Evidence []string `json:"evidence"`
}

// CandidateReport is one address with its fate. URL and Via are empty for one that was dropped before it had them.
type CandidateReport struct {
	Address string       `json:"address"`
	URL     string       `json:"url,omitempty"`
	Via     endpoint.Via `json:"via,omitempty"`
	State   State        `json:"state"`
	Why     string       `json:"why"`
}

// Explain makes one full attempt, whatever the request says about waiting.
func (w *Waiter) Explain(ctx context.Context, request Request) Explanation {
	request.Timeout, request.TimeoutSet = 0, true
	request.Retry.Successes, request.Retry.StableFor = 1, 0
	r, failure := w.run(ctx, request)
	if failure != nil {
		return Explanation{Result: Result{Name: request.Query.Name, Failure: failure}, Subject: request.Query.Subject()}
	}
	explanation := Explanation{Result: r.result(ctx), Subject: r.evidence().Subject(), Cluster: r.site.Cluster()}
	l := look{verdict: r.last, request: r.request, words: w.Words}
	for stage := endpoint.StageAddress; stage <= endpoint.StageLive; stage++ {
		explanation.Stages = append(explanation.Stages, l.stageReport(stage))
	}
	explanation.Candidates = l.candidateReports()
	return explanation
}

// look is an attempt that has ended.
type look struct {
	verdict
	request Request
	words   message.Words
}

// failedAt is the stage that the problem belongs to. That is not always the one after the last that was passed.
func (l look) failedAt() endpoint.Stage {
	switch {
	case l.problem.Code.IsExposure():
		return endpoint.StageAddress
	case l.stage == endpoint.StageAddress && l.seen.NotReady == nil && l.seen.Unchecked != nil && !l.problem.Is(endpoint.Forbidden):
		return min(endpoint.StageReachable, l.request.Until)
	}
	return min(l.stage+1, l.request.Until)
}

func (l look) stageReport(stage endpoint.Stage) StageReport {
	state, evidence := l.judge(stage)
	report := StageReport{Stage: stage.String(), State: state, Evidence: []string{}}
	for _, text := range slices.DeleteFunc(evidence, message.Text.IsZero) {
		report.Evidence = append(report.Evidence, text.In(l.words))
	}
	return report
}

func (l look) judge(stage endpoint.Stage) (State, []message.Text) {
	skipped := func(format string, values ...any) (State, []message.Text) {
		return Skipped, []message.Text{message.Textf(format, values...)}
	}
	switch {
	case stage > l.request.Until:
		return skipped("only with {until=%s}", stage)
	case l.problem != nil && stage > l.failedAt():
		return skipped("an earlier stage failed")
	case l.problem != nil && stage == l.failedAt() && stage == endpoint.StageAddress:
		return Failed, append(l.routeEvidence(), l.problem.Text)
	case l.problem != nil && stage == l.failedAt():
		return Failed, []message.Text{l.problem.Text}
	case stage == endpoint.StageAddress:
		return Passed, append(l.routeEvidence(), l.addressEvidence()...)
	case stage == endpoint.StageBackends && l.seen.Unchecked != nil:
		return skipped("RBAC does not allow this user to %s", l.seen.Unchecked.Request())
	case stage == endpoint.StageBackends:
		return Passed, []message.Text{l.backendEvidence()}
	case stage > l.stage:
		return skipped("it cannot be checked; see the warning")
	}
	return Passed, []message.Text{l.probeEvidence(stage)}
}

// routeEvidence says which of the object's routes was selected, and what serves it.
func (l look) routeEvidence() []message.Text {
	var texts []message.Text
	route := l.seen.Route
	switch {
	case route.Frontend == nil, route.Verify != nil:
	case route.Frontend.Service != nil:
		texts = append(texts, message.Textf("type %s, port %s", route.Frontend.Service.Spec.Type, route.Key))
	case route.Key == route.Listener:
		texts = append(texts, message.Textf("listener %s", route.Key))
	case route.Listener != "":
		texts = append(texts, message.Textf("rule %s on the listener %s", route.Key, route.Listener))
	default:
		texts = append(texts, message.Textf("rule %s", route.Key))
	}
	if parent := l.seen.Parent; parent != nil && parent.GetUID() != l.seen.UID() {
		texts = append(texts, message.Textf("its Gateway is %s", kube.NameOf(parent)))
	}
	if service := l.seen.Controller.Service; service != nil && route.Verify == nil {
		texts = append(texts, message.Textf("its controller is behind Service %s", kube.NameOf(service)))
	}
	return texts
}

func (l look) addressEvidence() []message.Text {
	var texts []message.Text
	for _, group := range l.seen.Groups {
		texts = append(texts, message.Textf("via %s: %s", group.Via, message.List(group.Addresses)))
	}
	exposure := l.exposure
	if l.found != nil {
		exposure = l.found.Exposure
	}
	if exposure != "" && exposure != endpoint.UnknownExposure {
		texts = append(texts, message.Textf("the endpoint is %s", exposure))
	}
	return texts
}

func (l look) backendEvidence() message.Text {
	ready := slices.Compact(slices.Sorted(slices.Values(l.seen.Endpoints)))
	var rollout message.Text
	if l.request.Query.Rollout {
		rollout = message.Textf("no rollout is under way")
	}
	if len(ready) == 0 {
		return message.Join("; ", message.Textf("no condition is unmet, and no endpoints are counted"), rollout)
	}
	count := message.Count(len(ready), "ready endpoint")
	counted := message.Textf("%s of %s: %s", count, message.List(l.seen.Route.Backends), message.List(ready))
	return message.Join("; ", counted, rollout)
}

func (l look) probeEvidence(stage endpoint.Stage) message.Text {
	c, query := l.answered(), l.request.Query
	switch {
	case l.seen.Route.Verify != nil:
		return message.Textf("every request that checks the %s got a good answer from the API server", query.Kind)
	case query.ThroughAPI:
		return message.Textf("a ready pod answered through the API server")
	case c == nil || l.rejectionOf(*c) != nil:
		return message.Textf("an address outside the cluster answered for the one inside")
	case stage == endpoint.StageLive && l.request.Probe.BehindCDN:
		return message.Textf("%s answered by its own name", c.url())
	case stage == endpoint.StageLive:
		return message.Textf("%s leads to this endpoint, and answered by its own name", c.url())
	case query.ProbePort != "":
		return message.Textf("port %s answered at %s", query.ProbePort, c.address)
	case c.url().Host == c.address.String():
		return message.Textf("%s answered", c.url())
	}
	return message.Textf("%s answered at %s", c.url(), c.address)
}

// answered is the candidate that passed "reachable". If "live" then failed there is no winner, and it is the first not rejected.
func (l look) answered() *candidate {
	all := l.candidates()
	i := slices.IndexFunc(all, func(c candidate) bool { return l.rejectionOf(c) == nil })
	if l.winner != nil || i < 0 {
		return l.winner
	}
	return &all[i]
}

func (l look) candidates() (all []candidate) {
	for _, group := range l.seen.Groups {
		all = append(all, candidatesOf(group, nil)...)
	}
	return all
}

func (l look) rejectionOf(c candidate) *endpoint.Problem {
	if i := slices.IndexFunc(l.rejected, func(r rejection) bool { return r.is(c) }); i >= 0 {
		return l.rejected[i].problem
	}
	return nil
}

func (l look) candidateReports() []CandidateReport {
	reports := []CandidateReport{}
	for _, c := range l.candidates() {
		state, why := l.fate(c)
		if state == Chosen {
			c = *l.winner
		}
		reports = append(reports, CandidateReport{c.address.String(), c.url().String(), c.group.Via, state, why.In(l.words)})
	}
	for _, address := range l.seen.Dropped {
		why := message.Textf("{ip_family} or {address_scope} rules it out").In(l.words)
		reports = append(reports, CandidateReport{Address: address.String(), State: Dropped, Why: why})
	}
	return reports
}

func (l look) fate(c candidate) (State, message.Text) {
	problem, won := l.rejectionOf(c), l.winner != nil && l.winner.is(c)
	probed := l.proof != nil && l.stage >= endpoint.StageReachable && !l.request.Query.ThroughAPI
	switch {
	case won && probed && problem == nil:
		return Chosen, message.Textf("it is the first in order that answered")
	case won:
		return Chosen, message.Textf("it is the first in order")
	case problem != nil:
		return Dropped, problem.Text
	case l.winner != nil:
		return Unused, message.Textf("it comes after the chosen one")
	}
	return Unused, message.Textf("the stage %q failed", l.failedAt())
}
