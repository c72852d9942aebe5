package probe

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const (
	maxRedirects = 10
	// redirectConnectLimit keeps a port that drops packets from using up a wait that would pass without it.
	redirectConnectLimit = 2 * time.Second
)

func (a *attempt) followsRedirects() bool {
	return a.Redirects != nil && len(a.options.Status) == 0 && a.options.Body == nil
}

// redirect returns the request that the reply asks for, if it stays on the URL's host and the endpoint's own ports.
func (e exchange) redirect(ctx context.Context) (exchange, bool) {
	request, err := e.newRequest(ctx, e.path)
	isRedirect := slices.Contains([]int{301, 302, 303, 307, 308}, e.status) && e.header.Get("Location") != ""
	if err != nil || !isRedirect || e.Redirects == nil {
		return exchange{}, false
	}
	from := asSeenByServer(request)
	to, err := from.Parse(e.header.Get("Location"))
	if err != nil || (to.Scheme != "http" && to.Scheme != "https") ||
		!strings.EqualFold(strings.TrimSuffix(to.Hostname(), "."), from.Hostname()) {
		return exchange{}, false
	}
	named, _ := strconv.Atoi(to.Port())
	port := e.ownPort(cmp.Or(named, endpoint.DefaultPort(to.Scheme)))
	if to.Scheme == from.Scheme && to.Host == from.Host {
		port = e.URL.Port
	}

	next := *e.attempt
	next.URL.Port, next.overTLS = port, to.Scheme == "https"
	next.H2C = e.H2C && port == e.URL.Port
	next.leftTLS = e.leftTLS || (e.overTLS && !next.overTLS)
	if e.Stage < endpoint.StageLive {
		next.connectLimit = redirectConnectLimit
	}
	return exchange{attempt: &next, path: to.RequestURI()}, port != 0 && next.maySend(to.RequestURI())
}

// ownPort returns the port to dial for one that a redirect names, or 0 if that is not the endpoint's.
func (e exchange) ownPort(named int) int {
	if named == e.URL.Port || slices.Contains(slices.Collect(maps.Values(e.Redirects.Ports)), named) {
		return named
	}
	return e.Redirects.Ports[named]
}

// overHTTPS returns the answer of the same URL over HTTPS if that is where the reply leads, and else the exchange itself.
func (e exchange) overHTTPS(ctx context.Context) (exchange, *endpoint.Problem) {
	next, ok := e.redirect(ctx)
	path, _, _ := strings.Cut(e.path, "?")
	nextPath, _, _ := strings.Cut(next.path, "?")
	if !ok || e.overTLS || !next.overTLS || path != nextPath || len(e.options.Status) > 0 {
		return e, nil
	}
	becomesURL := next.URL.Port == e.Redirects.HTTPSPort
	if e.options.Body != nil && !e.withholds() && (!becomesURL || e.options.Body.Match(e.body)) {
		return e, nil
	}
	e.result.HTTPS = becomesURL
	if e.withholds() {
		next.path = next.withWithheldQuery(next.path)
	}
	secure, problem := next.get(ctx, next.path)
	if problem != nil {
		return e, secure.unlessTolerated(problem)
	}
	return secure, nil
}

// follow goes where the redirects lead, and judges each answer.
func (e exchange) follow(ctx context.Context) *endpoint.Problem {
	start := e
	var visited []string
	for {
		next, ok := e.redirect(ctx)
		if !ok {
			return nil
		}
		// A page may send a client round once in order to set a cookie.
		visit := next.identity(ctx)
		if slices.Contains(visited, visit) || len(visited) == maxRedirects {
			return start.withEvidence(start.loop(next, len(visited) == maxRedirects))
		}
		visited = append(visited, visit)

		var problem *endpoint.Problem
		e, problem = next.get(ctx, next.path)
		if problem != nil {
			return e.unlessTolerated(problem)
		}
		problem = e.judge(ctx)
		if problem != nil {
			problem.Text = message.Textf("after a redirect from %s, %s", start.shownURL(), problem.Text)
			return problem
		}
	}
}

func (e exchange) identity(ctx context.Context) string {
	request, err := e.newRequest(ctx, e.path)
	if err != nil {
		return e.path
	}
	return request.URL.String() + " " + request.Header.Get("Cookie")
}

func (e exchange) loop(again exchange, endless bool) *endpoint.Problem {
	problem := endpoint.Problemf(endpoint.RedirectLoop, "%s redirects in a loop, back to %s", e.request(), again.shownURL())
	if endless {
		problem = endpoint.Problemf(endpoint.RedirectLoop, "%s redirects more than %d times", e.request(), maxRedirects)
	}
	return problem.Advise("An application that redirects to HTTPS behind a proxy that ends TLS must trust X-Forwarded-Proto. " +
		`To accept the redirect, set {probe.status=["3xx"]}.`)
}

// unlessTolerated lets a redirect pass whose target got no further than the TLS handshake, because its certificate may be
// waiting for the DNS record. Any other target that does not answer is evidence that clients get no page.
func (e exchange) unlessTolerated(problem *endpoint.Problem) *endpoint.Problem {
	mayLackCertificate := e.overTLS && !e.connected
	switch {
	case problem == clientRejected:
		return nil
	case e.Stage == endpoint.StageLive, problem.Code.IsAccess(), e.overTLS && e.options.InsistsOnVerifying():
		return e.withEvidence(problem)
	case !mayLackCertificate:
		problem.Text = message.Textf("after a redirect to %s, %s", e.shownURL(), problem.Text)
		return e.withEvidence(problem.Advise(`Read the application's log. To accept the redirect by itself, set {probe.status=["3xx"]}.`))
	}
	e.result.Tolerated = problem
	return nil
}

// location is a redirect's target, without the query or credentials that it may have.
func (r reply) location() string {
	to, err := url.Parse(r.header.Get("Location"))
	if err != nil || r.status/100 != http.StatusMultipleChoices/100 {
		return ""
	}
	return (&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String()
}
