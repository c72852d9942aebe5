package waiter

import (
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// timelineLength keeps the first observation and the latest few.
const timelineLength = 4

// progress is what has been seen so far of one object, or of a set's membership.
type progress struct {
	request Request
	pace    *pacer

	// stage is the last one passed, and problem is nil if that is far enough.
	stage   endpoint.Stage
	problem *endpoint.Problem
	ending  wait.Ending

	started, stageSince, codeSince time.Time
	// firstSeen has when the attempt began that first met each code.
	firstSeen map[endpoint.Code]time.Time
	timeline  []wait.Moment
}

func newProgress(request Request) progress {
	now := time.Now()
	return progress{request: request, pace: newPacer(request), started: now, stageSince: now, firstSeen: map[endpoint.Code]time.Time{}}
}

// observe notes an observation whose making began at a time, and reports whether it is a new problem.
func (p *progress) observe(stage endpoint.Stage, problem *endpoint.Problem, began time.Time) bool {
	before := p.problem
	isNews := problem != nil && (stage != p.stage || !problem.Same(before))
	if stage != p.stage {
		p.stageSince = began
	}
	if problem != nil && !before.Is(problem.Code) {
		p.codeSince = time.Now()
	}
	if problem != nil && p.firstSeen[problem.Code].IsZero() {
		p.firstSeen[problem.Code] = began
	}
	p.stage, p.problem = stage, problem
	if !isNews {
		return false
	}
	if len(p.timeline) == timelineLength {
		p.timeline = slices.Delete(slices.Clone(p.timeline), 1, 2)
	}
	p.timeline = append(p.timeline, wait.Moment{After: began.Sub(p.started), Text: problem.Text})
	return true
}

func (p *progress) evidence(site endpoint.Site, words message.Words) diagnose.Evidence {
	history := wait.History{
		Problem: p.problem, Stage: p.stage, Until: p.request.Until, Ending: p.ending, Attempts: p.pace.attempts,
		Timeline: p.timeline, Waited: time.Since(p.started), Stuck: time.Since(p.stageSince),
	}
	failed := diagnose.Failed{History: history, Site: site, Words: words}
	return diagnose.Evidence{Failed: failed, Query: p.request.Query, Expect: p.request.Expect, DuringPlan: p.request.DuringPlan}
}
