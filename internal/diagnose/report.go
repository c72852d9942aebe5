package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// Terraform wraps paragraphs but leaves indented lines alone, so those are kept short.
const listedWidth = 110

// Explain writes the message for a failed wait.
func Explain(reader kube.Reader, evidence Evidence) Report {
	q := &inquiry{Evidence: evidence, reader: reader}
	found := q.conclude()

	stuck := fmt.Sprintf("Cluster %s. Stuck before the stage %q", q.Site.Cluster(), min(q.Stage+1, q.Until))
	if q.Stuck = message.Rounded(q.Stuck); q.Stuck > 0 {
		stuck += fmt.Sprintf(" for %s", q.Stuck)
	}
	if q.is(endpoint.WrongExposure) {
		stuck = fmt.Sprintf("Cluster %s. No address is handed on", q.Site.Cluster())
	}
	paragraphs := []string{stuck + ".\nLast observation: " + sentence(q.Problem.Text)}
	if seen := slices.Concat(q.timeline(), q.warningEvents(found.cause)); len(seen) > 0 {
		paragraphs = append(paragraphs, strings.Join(seen, "\n"))
	}
	if conclusion := slices.Concat(found.lines(), q.notes()); len(conclusion) > 0 {
		paragraphs = append(paragraphs, strings.Join(conclusion, "\n"))
	}
	return Report{
		Summary: q.Subject() + " " + q.verdict(),
		Detail:  strings.Join(paragraphs, "\n\n"),
		Reason:  strings.TrimSpace(sentence(q.Problem.Text) + " " + found.cause),
	}
}

// Unconnected writes the message for provider settings that lead to no cluster.
func Unconnected(query endpoint.Query, err error) Report {
	text := "The provider cannot connect: " + err.Error() + "."
	return Report{Summary: "Cannot look for " + query.Subject(), Detail: text, Reason: text}
}

func (e Evidence) verdict() string {
	if e.Problem != nil && e.Problem.Code == endpoint.WrongExposure {
		return fmt.Sprintf("is %s, not %s", e.Exposure, e.Expect)
	}
	waited := message.Rounded(e.Waited)
	switch {
	case e.Ending == Interrupted:
		return fmt.Sprintf("was not ready when interrupted after %s", waited)
	case e.Ending == OutOfAttempts:
		return "is not ready after " + message.Count(e.Attempts, "attempt")
	case e.Ending == GaveUp && e.Problem != nil && e.Problem.Code == endpoint.NoSuchURL:
		return "has no URL that fits"
	case e.Ending == GaveUp:
		return fmt.Sprintf("is not ready; gave up after %s", waited)
	}
	return fmt.Sprintf("is not ready after %s", waited)
}

func (f finding) lines() []string {
	var lines []string
	if f.cause != "" {
		lines = append(lines, "Likely cause: "+f.cause)
	}
	if f.next != "" {
		lines = append(lines, "Next step: "+f.next)
	}
	if f.command != "" {
		lines = append(lines, "  "+f.command)
	}
	return lines
}

// timeline is left out when it would only repeat the last observation.
func (q *inquiry) timeline() []string {
	if len(q.Timeline) < 2 {
		return nil
	}
	lines := []string{"Timeline:"}
	for _, moment := range q.Timeline {
		lines = append(lines, fmt.Sprintf("  %6s  %s", message.Rounded(moment.After), message.Printable(moment.Text, listedWidth)))
	}
	return lines
}

func (q *inquiry) notes() []string {
	var notes []string
	if q.is(endpoint.BalancerPending, endpoint.WrongExposure) {
		notes = q.Settings.Remarks()
	}
	if q.is(endpoint.BalancerPending) {
		if misplaced := q.misplacedRequest(); misplaced != "" {
			notes = append(notes, misplaced)
		}
	}
	if q.Ending == GaveUp && q.is(endpoint.ObjectMissing, endpoint.KindMissing) {
		notes = append(notes, "Data sources and ephemerals hold up plans, so they give up on a missing object after a minute unless timeout is set. "+
			"If this same apply creates the object, use the resource k8sreach_wait.")
	}
	if q.IgnoredProxyVariable != "" && q.is(endpoint.TimedOut, endpoint.Unroutable, endpoint.Refused, endpoint.NameNotFound) {
		notes = append(notes, q.IgnoredProxyVariable+" is set, but probes ignore it. To use a proxy, set the provider's probe_proxy_url.")
	}
	if q.Unchecked != nil && !q.is(endpoint.Forbidden) {
		q.hidden = append(q.hidden, q.Unchecked.Verb+" "+q.Unchecked.Ref.Resource.String())
	}
	if slices.Sort(q.hidden); len(q.hidden) > 0 {
		notes = append(notes, "Some evidence is missing, as RBAC does not allow: "+strings.Join(slices.Compact(q.hidden), ", ")+".")
	}
	for i, note := range notes {
		notes[i] = "Note: " + note
	}
	return notes
}

// sentence ends a clause with a full stop. Its first word is capitalised only if it is a plain word, not a name.
func sentence(clause string) string {
	first, _, _ := strings.Cut(clause, " ")
	if first != "" && strings.IndexFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) < 0 && first != "localhost" {
		clause = string(unicode.ToUpper(rune(clause[0]))) + clause[1:]
	}
	return strings.TrimSuffix(clause, ".") + "."
}
