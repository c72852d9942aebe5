package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// explainedGroups is how many causes get an example with its own diagnosis.
const explainedGroups = 2

// SetEvidence is what a wait for a set knows.
type SetEvidence struct {
	// Membership has a Problem when the members could not be listed, or are too few.
	Membership        Evidence
	Members, MinReady int
	NotReady          []Evidence
}

// ExplainSet writes the message for a failed wait for a set, with the members that are not ready grouped by code.
func ExplainSet(reader kube.Reader, evidence SetEvidence) Report {
	membership := evidence.Membership
	if membership.Problem != nil && (len(evidence.NotReady) == 0 || membership.Problem.Code.IsAccess()) {
		return Explain(reader, membership)
	}
	count := fmt.Sprintf("%d of %s not ready", len(evidence.NotReady), message.Count(evidence.Members, "member"))
	if evidence.MinReady > 0 {
		count += say(", and {min_ready} is %d", evidence.MinReady).In(membership.Words)
	}
	paragraphs := []string{say("Cluster %s: %s.", membership.Site.Cluster(), count).String()}
	if membership.Problem != nil {
		paragraphs[0] += " " + membership.Observation()
	}

	var reasons []string
	for i, group := range byCode(evidence.NotReady) {
		var names []string
		for _, member := range group {
			names = append(names, member.Query.Name)
		}
		example := group[0]
		heading := fmt.Sprintf("%s (%d): %s", example.Problem.Code, len(group), message.List(names))
		lines := []string{sentence(heading)}
		if i < explainedGroups {
			found := (&diagnosis{Evidence: example, reader: reader}).conclude()
			lines = slices.Concat(lines, []string{
				fmt.Sprintf("For %s, %s.", example.Query.Name, example.Problem.Text.In(example.Words)),
			},
				example.answer(), found.lines(example.Words))
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n"))
		reasons = append(reasons, heading)
	}
	membership.Problem = nil
	where := ""
	if namespace := membership.Query.Namespace; namespace != "" {
		where = " in namespace " + namespace
	}
	return Report{
		Summary: fmt.Sprintf("The %s set %q%s %s",
			membership.Query.Kind, membership.Query.Selector, where, membership.verdict()),
		Detail: strings.Join(paragraphs, "\n\n"),
		Reason: count + "; " + strings.Join(reasons, "; ") + ".",
	}
}

// byCode puts what ended the wait first, and then the largest group.
func byCode(members []Evidence) [][]Evidence {
	var groups [][]Evidence
	for _, member := range members {
		i := slices.IndexFunc(groups, func(group []Evidence) bool { return group[0].Problem.Code == member.Problem.Code })
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], member)
	}
	slices.SortStableFunc(groups, func(a, b []Evidence) int {
		return cmp.Or(cmp.Compare(b[0].Ending, a[0].Ending), cmp.Compare(len(b), len(a)))
	})
	return groups
}
