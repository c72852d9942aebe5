package waiter

import (
	"context"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// recheckEvery is the pace at which both ports are asked while only HTTPS serves the route.
const recheckEvery = 250 * time.Millisecond

// askForURL probes the URL's own rule, and lets the answers decide between HTTP and HTTPS where the objects do not.
func (a *attempt) askForURL(ctx context.Context, to destination) (proof, *endpoint.Problem) {
	rule, known := a.seen.Rules[0], to.secure
	to.secure = false
	plain, _ := a.target(to, rule, endpoint.StageReachable)
	askPlain := func() (proof, *endpoint.Problem) { return a.askForRule(ctx, plain, rule, to.group.PlainPort) }
	if to.https == nil || (!known && (a.request.Planned != nil || len(a.request.Probe.Status) > 0)) {
		return askPlain()
	}

	to.secure = true
	secure, _ := a.target(to, rule, endpoint.StageReachable)
	plain.Redirects.HTTPSPort = secure.URL.Port
	if known {
		return a.askOverHTTPS(ctx, secure, plain, rule)
	}
	shown, problem := askPlain()
	if !shown.secure && lacksRoute(problem) && a.seen.Route.Frontend.Unprofiled {
		return a.whileOnlyHTTPS(ctx, secure, askPlain, problem)
	}
	return shown, problem
}

// askOverHTTPS probes a URL that earlier answers have made HTTPS. As they did, it passes on the redirect alone while there is no
// certificate, but it sends no secret in the clear for that.
func (a *attempt) askOverHTTPS(ctx context.Context, secure, plain probe.Target, rule resolve.Rule) (proof, *endpoint.Problem) {
	shown, failed := a.askForRule(ctx, secure, rule, 0)
	if failed == nil || failed.Code.IsAccess() || a.request.Probe.InsistsOnVerifying() {
		return shown, failed
	}
	without := *a
	without.request.Probe = a.request.Probe.WithoutSecrets()
	without.request.Probe.Status, without.request.Probe.Body = nil, nil
	shown, problem := without.askForRule(ctx, plain, rule, 0)
	switch {
	case !shown.secure:
	case shown.onlyRedirect:
		return shown, problem
	case failed.Is(endpoint.BadCertificate):
		a.warnOfCertificate(&shown, secure, failed, onlyAsFarAsRedirect)
		return shown, problem
	}
	return proof{}, failed
}

func lacksRoute(problem *endpoint.Problem) bool {
	return problem.Is(endpoint.Refused, endpoint.NoRoute, endpoint.StockNotFound)
}

// whileOnlyHTTPS takes HTTPS for the URL if it serves the route throughout the grace, and HTTP never does.
// The two are asked side by side, so that a port 443 that drops packets does not hold up a route that comes on port 80.
func (a *attempt) whileOnlyHTTPS(
	ctx context.Context, secure probe.Target, askPlain func() (proof, *endpoint.Problem), problem *endpoint.Problem,
) (proof, *endpoint.Problem) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	served := make(chan probe.Result, 1)
	asking.Go(func() { served <- a.servesThroughout(ctx, secure, problem.Is(endpoint.Refused)) })

	onlyHTTPS := endpoint.Problemf(endpoint.OnlyHTTPS, "%s, while HTTPS serves the route", problem.Text).
		Advise(`If the controller has it only there, set {url_scheme="https"}.`)
	for {
		var result probe.Result
		ended := false
		select {
		case result = <-served:
			ended = true
		case <-time.After(recheckEvery):
		}
		if result.Problem.Is(endpoint.OnlyHTTPS) {
			return proof{}, onlyHTTPS
		}
		if result.Problem != nil {
			return proof{}, problem
		}
		shown, latest := askPlain()
		switch {
		case hasEnded(ctx) && ended:
			return proof{}, onlyHTTPS
		case hasEnded(ctx):
		case !lacksRoute(latest):
			return shown, latest
		case ended:
			shown = proof{stage: endpoint.StageReachable, secure: true, warnings: result.Warnings}
			shown.warn(`The URL is HTTPS because only HTTPS served the route for %s; over HTTP, %s. `+
				`Set {url_scheme="https"} to say so and skip that wait.`, grace, latest.Text)
			return shown, nil
		}
	}
}

// servesThroughout has the problem OnlyHTTPS if ctx ended after an answer.
// An answer that every host gets counts only if HTTPS is the one port that is open, since it shows no route.
func (a *attempt) servesThroughout(ctx context.Context, target probe.Target, isOnlyPort bool) probe.Result {
	var since time.Time
	for {
		result := a.probe(ctx, target, a.request.Probe)
		if isOnlyPort && result.Problem.Is(endpoint.Indistinct) {
			result.Problem, result.Warnings = nil, append(result.Warnings, indistinctWarning(result.Problem))
		}
		if since.IsZero() && result.Problem == nil {
			since = time.Now()
		}
		switch {
		case !since.IsZero() && hasEnded(ctx):
			return probe.Result{Problem: &endpoint.Problem{Code: endpoint.OnlyHTTPS}}
		case result.Problem != nil, time.Since(since) >= grace:
			return result
		}
		pause(ctx, recheckEvery)
	}
}
