package probe

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// checkSiblings finds another rule, a default backend or a blanket redirect that answers before the route exists.
// It runs last, because a wait puts up with its problem after a while.
func checkSiblings(ctx context.Context, a attempt, e exchange) Result {
	expectsControllersPage := e.status == http.StatusNotFound && a.options.lists(e.status) && e.page().IsNoRoute()
	if a.target.Expect != OwnRoute || a.options.Body != nil || expectsControllersPage {
		return Result{}
	}
	alike := make([]bool, len(a.target.Siblings))
	var comparisons sync.WaitGroup
	for i, sibling := range a.target.Siblings {
		comparisons.Go(func() { alike[i] = answersAlike(ctx, e, sibling) })
	}
	comparisons.Wait()

	for i, sibling := range a.target.Siblings {
		if alike[i] {
			return Result{Problem: e.withEvidence(indistinctFrom(e, sibling))}
		}
	}
	return Result{}
}

func answersAlike(ctx context.Context, e exchange, sibling endpoint.Sibling) bool {
	// Both go without the user's headers and query, which a page may repeat.
	own := request{
		via:         e.request.via.anonymous(),
		path:        e.request.pathWithoutQuery(),
		ruleHeaders: e.request.ruleHeaders,
		readsPage:   true,
	}
	beside := own
	beside.via.serverName = cmp.Or(sibling.Host, own.via.serverName)
	beside.path = sibling.Path + strings.TrimPrefix(own.path, sibling.InPlaceOf)

	control := beside.send(ctx)
	if control.status != e.status {
		return false
	}
	// Only now is the page worth reading: it may be a stream.
	first := own.send(ctx)
	if !isLike(first, control) {
		return false
	}
	// A short number tells two applications apart only if it is no counter.
	return isSameButForIDs(first, control) || !isSameButForIDs(first, own.send(ctx))
}

func indistinctFrom(e exchange, sibling endpoint.Sibling) *endpoint.Problem {
	outside := "a path outside its rule"
	party := message.Textf("another rule for this host")
	if sibling.Host != "" {
		outside = "a host that has no rule"
		party = message.Textf("a default backend, a rule for many hosts or a blanket redirect")
	}
	return endpoint.Problemf(endpoint.Indistinct, "%s, but so does %s", e.summary(), outside).
		Advise("The answer may come from %s instead. Set {probe.body_regex} to tell them apart.",
			message.Or(sibling.ServedBy, party))
}
