package waiter

import (
	"cmp"
	"context"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// answersInARow is what an attempt needs once the controller's own 404 was met, since replicas load a route at different times.
const answersInARow = 5

// destination is where a candidate is probed.
type destination struct {
	candidate
	// host is the URLs' where the group leaves it open, and ip is what is dialled.
	host   string
	ip     endpoint.Address
	dialer probe.Dialer
	// internal is true if the way there is known to stay off the internet.
	internal bool
}

// proof is what passing probes showed.
type proof struct {
	stage endpoint.Stage
	// secure is true if the URL turned out to be HTTPS.
	secure bool
	// onlyRedirect is true if a redirect answered, and its target did not.
	onlyRedirect bool
	warnings     []message.Text
}

func (p *proof) warn(format string, values ...any) {
	p.warnings = append(p.warnings, message.Textf(format, values...))
}

// ask probes every rule at one destination.
func (a *attempt) ask(ctx context.Context, to destination) (proof, *endpoint.Problem) {
	shown, problem := a.askForURL(ctx, to)
	if problem != nil {
		return proof{}, problem
	}
	to.secure = to.secure || shown.secure
	for _, rule := range a.seen.Rules[1:] {
		target, served := a.target(to, rule, endpoint.StageReachable)
		if !served {
			continue
		}
		more, problem := a.askForRule(ctx, target, rule, to.served().PlainPort)
		if problem != nil {
			return proof{}, problem
		}
		shown.stage = min(shown.stage, more.stage)
		for _, warning := range more.warnings {
			if !slices.ContainsFunc(shown.warnings, warning.Same) {
				shown.warnings = append(shown.warnings, warning)
			}
		}
	}
	return shown, nil
}

// askForRule probes one rule, and puts up with what must not hold up a DNS record.
func (a *attempt) askForRule(ctx context.Context, target probe.Target, rule resolve.Rule, plainPort int) (proof, *endpoint.Problem) {
	options := a.optionsFor(rule)
	result := a.probe(ctx, target, options)
	shown := proof{stage: endpoint.StageReachable, secure: result.HTTPS, onlyRedirect: result.Tolerated != nil, warnings: result.Warnings}
	switch {
	case result.Problem.Is(endpoint.Indistinct) && a.graceIsOver:
		shown.warnings = append(shown.warnings, indistinctWarning(result.Problem))
	case result.Problem != nil && rule.Certificate != controller.CertificateNotManaged && endpoint.UsesTLS(target.URL.Scheme):
		return a.withoutCertificate(ctx, target, rule, plainPort, result.Problem)
	case result.Problem != nil:
		return shown, result.Problem
	}
	if result.Tolerated != nil {
		a.warnOfCertificate(&shown, target, result.Tolerated, onlyAsFarAsRedirect)
	}
	return shown, nil
}

var onlyAsFarAsRedirect = message.Textf("only as far as its redirect")

func indistinctWarning(problem *endpoint.Problem) message.Text {
	return message.Textf("%s. %s", problem.Text, message.Or(problem.Advice, message.Textf(
		"The answer may come from a default backend or a blanket redirect instead of this route. Set {probe.body_regex} to tell them apart.")))
}

// probe makes as many probes as an answer takes.
func (a *attempt) probe(ctx context.Context, target probe.Target, options probe.Options) probe.Result {
	var passed probe.Result
	for count := 1; ; count++ {
		result := a.Network.Probe(ctx, target, options)
		if result.Problem.Is(endpoint.NoRoute, endpoint.StockNotFound) {
			a.metNoRoute.Store(true)
		}
		switch {
		case result.Problem != nil:
			return result
		case passed.Tolerated == nil:
			passed = result
		}
		if !a.metNoRoute.Load() || count == answersInARow {
			return passed
		}
		if passed.Tolerated != nil {
			// The redirect's target may drop packets, which is not worth waiting for again.
			target.Redirects = nil
		}
	}
}

// optionsFor leaves out what applies to the URL alone.
func (a *attempt) optionsFor(rule resolve.Rule) probe.Options {
	options := a.request.Probe
	if rule.Key != a.seen.Rules[0].Key {
		options.Path, options.Status, options.Body = "", nil, nil
	}
	return options
}

// target is false for a rule that the destination does not serve.
func (a *attempt) target(to destination, rule resolve.Rule, stage endpoint.Stage) (probe.Target, bool) {
	group := to.served()
	url, served := rule.URL(group)
	url.Host = cmp.Or(url.Host, to.host)
	target := probe.Target{
		Address: to.ip, Dialer: to.dialer, URL: url, Host: rule.Host, Headers: rule.Match.Headers, Query: rule.Match.Query, H2C: rule.H2C,
		Call: rule.Match.Call, Stream: probe.Protocol(rule.Stream), Expect: a.expectation(rule, stage), Stage: stage,
		Internal: to.internal,
	}
	settings := a.seen.Settings
	if service := a.seen.Controller.Service; service != nil {
		settings = controller.ServiceSettings(service)
	}
	_, target.GetsProxyHeader = settings.ProxyProtocol()
	if rule.Key == "" {
		target.Host = group.HostHeader
	}
	if !rule.OnlyRedirects {
		target.Redirects = &probe.Redirects{Ports: group.Ports}
	}
	return target, served
}

func (a *attempt) expectation(rule resolve.Rule, stage endpoint.Stage) probe.Expectation {
	// A probe block that is only there to go through the API server asks no more than none.
	options := a.request.Probe
	switch {
	case rule.Answer == kind.FromServer && (!options.Given || (a.request.Query.ThroughAPI && !options.AsksForProtocol())):
		return probe.AnyServer
	case rule.Answer == kind.FromServer, rule.Answer == kind.FromListener:
		return probe.Answer
	case rule.Answer == kind.FromPort:
		return probe.OpenPort
	case rule.CatchAll:
		return probe.CatchAllRoute
	case rule.Answer == kind.FromOwnRoute && stage < endpoint.StageLive:
		return probe.OwnRoute
	}
	return probe.Route
}
