package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// explainedGroups is how many causes get an example with its own diagnosis.
const explainedGroups = 2

// FleetEvidence is what a wait for a set knows.
type FleetEvidence struct {
	// Roster has a Problem when the members could not be listed, or are too few.
	Roster     Evidence
	Members    int
	Stragglers []Evidence
}

// ExplainFleet writes the message for a failed wait for a set, with the stragglers grouped by cause.
func ExplainFleet(reader kube.Reader, evidence FleetEvidence) Report {
	roster := evidence.Roster
	if roster.Problem != nil && (len(evidence.Stragglers) == 0 || roster.Problem.Code.IsAccess()) {
		return Explain(reader, roster)
	}
	count := fmt.Sprintf("%d of %s not ready", len(evidence.Stragglers), message.Count(evidence.Members, "member"))
	paragraphs := []string{fmt.Sprintf("Cluster %s: %s.", roster.Site.Cluster(), count)}
	if roster.Problem != nil {
		paragraphs[0] += " " + sentence(roster.Problem.Text)
	}

	var reasons []string
	for i, group := range byCause(evidence.Stragglers) {
		var names []string
		for _, straggler := range group {
			names = append(names, straggler.Query.Name)
		}
		example := group[0]
		heading := fmt.Sprintf("%s (%d): %s", example.Problem.Code, len(group), endpoint.Enumerate(names))
		lines := []string{sentence(heading)}
		if i < explainedGroups {
			found := (&inquiry{Evidence: example, reader: reader}).conclude()
			lines = slices.Concat(lines, []string{fmt.Sprintf("For %s, %s.", example.Query.Name, example.Problem.Text)}, found.lines())
		}
		paragraphs, reasons = append(paragraphs, strings.Join(lines, "\n")), append(reasons, heading)
	}
	roster.Problem = nil
	return Report{
		Summary: fmt.Sprintf("The %s set %q in namespace %s %s", roster.Query.Kind, roster.Query.Selector, roster.Query.Namespace, roster.verdict()),
		Detail:  strings.Join(paragraphs, "\n\n"),
		Reason:  count + "; " + strings.Join(reasons, "; ") + ".",
	}
}

// byCause puts what ended the wait first, and then the largest group.
func byCause(stragglers []Evidence) [][]Evidence {
	var groups [][]Evidence
	for _, straggler := range stragglers {
		i := slices.IndexFunc(groups, func(group []Evidence) bool { return group[0].Problem.Code == straggler.Problem.Code })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], straggler)
	}
	slices.SortStableFunc(groups, func(a, b []Evidence) int {
		return cmp.Or(cmp.Compare(b[0].Ending, a[0].Ending), cmp.Compare(len(b), len(a)))
	})
	return groups
}
