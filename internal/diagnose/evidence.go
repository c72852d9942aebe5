// Package diagnose explains a failed wait: rules lead from evidence to a
// likely cause and a next step. Evidence that cannot be read is left out.
package diagnose

import (
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// Ending is why a wait stopped.
type Ending int

// The endings.
const (
	TimedOut Ending = iota
	OutOfAttempts
	// GaveUp is for a problem that more waiting would not mend.
	GaveUp
	Interrupted
)

// Moment is one entry of a timeline.
type Moment struct {
	After time.Duration
	Text  message.Text
}

// Evidence is what the wait itself knows.
type Evidence struct {
	Query endpoint.Query
	Site  endpoint.Site
	// Words name arguments in the report.
	Words message.Words
	// DuringPlan is true for a wait that holds up a plan.
	DuringPlan bool
	resolve.Resolution
	Problem *endpoint.Problem

	// Stage is the last one passed, and Stuck is for how long none has followed.
	Stage, Until  endpoint.Stage
	Waited, Stuck time.Duration
	Attempts      int
	Ending        Ending
	Timeline      []Moment

	Expect, Exposure endpoint.Exposure
	// OpenPorts are other ports of the Service that accept connections.
	OpenPorts []string
	// IgnoredProxyVariable names a proxy variable that is set but that probes do not use.
	IgnoredProxyVariable string
}

// Subject names the object, by its real name if a selector has found it.
func (e Evidence) Subject() string {
	if e.Object == nil {
		return e.Query.Subject()
	}
	return say("%s %s", e.Query.Kind, kube.NameOf(e.Object)).String()
}

// Observation is the problem as a sentence.
func (e Evidence) Observation() string { return sentence(e.Problem.Text.In(e.Words)) }

func (e Evidence) is(codes ...endpoint.Code) bool { return e.Problem.Is(codes...) }

func (e Evidence) lacksRoute() bool { return e.is(endpoint.NoRoute, endpoint.StockNotFound) }

func (e Evidence) hasWrongExposure() bool { return e.Problem != nil && e.Problem.Code.IsExposure() }

// Report is a failure in words.
type Report struct {
	// Summary is a headline, Detail the whole message, and Reason a single line for an output.
	Summary, Detail, Reason string
}
