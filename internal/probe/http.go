package probe

import (
	"cmp"
	"context"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

func (a *attempt) http(ctx context.Context) *endpoint.Problem {
	a.cookies, _ = cookiejar.New(nil)
	first, problem := a.get(ctx, a.firstPath())
	if problem != nil {
		return first.withEvidence(problem)
	}
	own, problem := first.overHTTPS(ctx)
	if problem == nil && a.result.Tolerated == nil && own.withholds() {
		return own.judgeWithoutCredentials(ctx)
	}
	if problem == nil {
		problem = own.judge(ctx)
	}
	if problem == nil && a.result.Tolerated == nil && a.followsRedirects() {
		problem = own.follow(ctx)
	}
	// This comes last, because a wait puts up with it after a while.
	if problem == nil && a.Expect == OwnRoute && a.options.Body == nil && own.status != http.StatusNotFound && own.isSameForEveryHost(ctx) {
		return endpoint.Problemf(endpoint.Indistinct, "%s answered %s, but so does a host that has no rule", own.request(), own.reply)
	}
	return problem
}

// firstPath joins the URL's path, the probe's, and the query that the rule needs.
func (a *attempt) firstPath() string {
	path := cmp.Or(a.URL.Path, "/")
	if a.options.Path != "" {
		path = strings.TrimSuffix(a.URL.Path, "/") + a.userPath()
	}
	_, _, hasQuery := strings.Cut(path, "?")
	_, query, _ := strings.Cut(a.options.Path, "?")
	given, _ := url.ParseQuery(query)
	needed := url.Values{}
	for name, value := range a.Query {
		if !given.Has(name) {
			needed.Set(name, value)
		}
	}
	switch {
	case len(needed) == 0:
		return path
	case hasQuery:
		return path + "&" + needed.Encode()
	}
	return path + "?" + needed.Encode()
}

// judgeWithoutCredentials never passes. It tells a route that is still coming, and may yet lead to HTTPS, from one that is there.
func (e exchange) judgeWithoutCredentials(ctx context.Context) *endpoint.Problem {
	problem := e.withheldProblem(e.reply)
	if !e.Expect.isRoute() {
		return problem
	}
	missing := e.missingRoute(ctx)
	if missing == nil {
		return problem
	}
	missing.Text = message.Textf("%s; the probe's credential was not sent, since the connection is unencrypted", missing.Text)
	missing.Advice = message.Join(" ", missing.Advice, problem.Advice)
	return e.withEvidence(missing)
}

// judge applies the expectation and the options to one answer.
func (e exchange) judge(ctx context.Context) *endpoint.Problem {
	listed := e.options.lists(e.status)
	var problem *endpoint.Problem
	if e.Expect.isRoute() && (!listed || e.status != http.StatusNotFound) {
		problem = e.missingRoute(ctx)
	}
	if problem == nil && !listed {
		problem = e.proxyRefusal()
	}
	switch {
	case problem != nil:
	case len(e.options.Status) > 0 && !listed:
		problem = endpoint.Problemf(endpoint.WrongStatus, "%s answered %s, but {probe.status} wants %s", e.request(), e.reply,
			e.options.statuses()).
			Advise("%sCheck {probe.path} and {probe.status}, then the application's log. Redirects are not followed.", e.lead())
	case !listed && e.status >= http.StatusInternalServerError:
		problem = e.serverError()
	case e.options.Body != nil && e.cutOff:
		problem = endpoint.Problemf(endpoint.WrongBody, "%s answered %s, but its body ended early, after %s",
			e.request(), e.reply, message.Count(len(e.body), "byte")).
			Advise("Read the application's log. For a stream, leave $ out of {probe.body_regex}.")
	case e.options.Body != nil && !e.options.Body.Match(e.body):
		problem = endpoint.Problemf(endpoint.WrongBody, "%s answered %s, but its body does not match {probe.body_regex}", e.request(), e.reply).
			Advise("%sFetch the URL and compare. Only the first MiB is searched.", e.lead())
	case e.status == http.StatusNotFound && !listed:
		problem = e.notFound()
	}
	return e.withEvidence(problem)
}

// notFound judges a 404 that is not known to be the controller's. An application need have nothing at its root,
// but a path that the user named must exist.
func (e exchange) notFound() *endpoint.Problem {
	switch {
	case e.options.Path != "" && !e.options.withheld:
		return endpoint.Problemf(endpoint.WrongStatus, "%s answered %s for {probe.path}", e.request(), e.reply).
			Advise("%sCorrect {probe.path}. If that 404 is the answer to expect, set {probe.status=[404]}.", e.lead())
	case e.Expect == CatchAllRoute && e.options.Body == nil && !e.page().IsFromBackend():
		e.warn(endpoint.UnknownNotFound, "%s answered 404. Under a rule for every host, an unknown controller's own 404 cannot be told from the application's. "+
			"Set {probe.path} to a page that it serves, with {probe.status=[200]}.", e.request())
	}
	return nil
}

func (e exchange) serverError() *endpoint.Problem {
	// Only known phrases are part of the observation: an error page may echo the probe's headers.
	if phrase := e.page().NoBackendPhrase(); phrase != "" {
		return endpoint.Problemf(endpoint.WrongStatus, "%s answered %s (%q)", e.request(), e.reply, phrase).
			Advise("That is how a proxy says that it has no healthy backend. Check the pods and the proxy's health check.")
	}
	problem := endpoint.Problemf(endpoint.WrongStatus, "%s answered %s", e.request(), e.reply)
	if e.lead().IsZero() && e.status >= http.StatusBadGateway && e.status <= http.StatusGatewayTimeout {
		return problem.Advise("A proxy often answers so when it cannot reach the pods. Check the Service's targetPort and the application's log.")
	}
	return problem.Advise("%sRead the application's log, or set {probe.path} to a health check.", e.lead())
}
