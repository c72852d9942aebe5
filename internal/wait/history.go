package wait

import (
	"regexp"
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// timelineLength keeps the first observation and the latest few.
const timelineLength = 4

// history is what a wait has seen so far.
type history struct {
	started, stageSince, causeSince time.Time

	stage    endpoint.Stage
	cause    endpoint.Code
	gist     string
	timeline []diagnose.Moment
}

func newHistory() history {
	now := time.Now()
	return history{started: now, stageSince: now, causeSince: now}
}

var duration = regexp.MustCompile(`\b[\d.m]+s\b`)

// add notes an observation, and reports whether it is news.
func (h *history) add(stage endpoint.Stage, problem *endpoint.Problem) bool {
	now := time.Now()
	if len(h.timeline) == 0 {
		// The first observation holds from the start, however long it took to make.
		now = h.started
	}
	if stage != h.stage {
		h.stage, h.stageSince, h.gist = stage, now, ""
	}
	if problem.Code != h.cause {
		h.cause, h.causeSince = problem.Code, now
	}
	gist := duration.ReplaceAllString(problem.Text, "")
	if gist == h.gist {
		return false
	}
	h.gist = gist
	if len(h.timeline) == timelineLength {
		h.timeline = slices.Delete(slices.Clone(h.timeline), 1, 2)
	}
	h.timeline = append(h.timeline, diagnose.Moment{After: now.Sub(h.started), Text: problem.Text})
	return true
}
