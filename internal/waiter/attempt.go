package waiter

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/diagnose"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// verdict is the outcome of one attempt.
type verdict struct {
	seen  resolve.Resolution
	began time.Time
	// stage is the last one passed, and problem is nil if that is far enough.
	stage   endpoint.Stage
	problem *endpoint.Problem
	// exposure is that of the first group, as far as it is known.
	exposure endpoint.Exposure
	// rejected are the candidates that were tried or judged, and found wanting.
	rejected []rejection

	winner *candidate
	// proof is what the probes showed of the winner. It is nil if none was sent.
	proof    *proof
	found    *Found
	warnings []message.Text
}

type rejection struct {
	candidate
	problem *endpoint.Problem
}

// attempt takes one resolution through the stages. It runs beside the loop, on its own copy of the settings.
type attempt struct {
	*Waiter
	request    Request
	site       endpoint.Site
	reader     kube.Reader
	slots      chan struct{}
	metNoRoute *atomic.Bool
	// pinned is the only candidate to try, during a streak. If proof is set from the start too, it is not probed again.
	pinned *candidate
	// graceIsOver accepts an answer that every host gets.
	graceIsOver bool
	// settling is the time that a failing address gets.
	settling settling
	names    *lookups
	early    *earlyProbes
	verdict
}

func (a *attempt) judge(ctx context.Context) verdict {
	a.began, a.problem = time.Now(), a.seen.NoAddress
	if a.problem == nil {
		a.problem = a.inTurn(ctx)
	}
	return a.verdict
}

func (a *attempt) inTurn(ctx context.Context) *endpoint.Problem {
	if a.slots != nil {
		select {
		case a.slots <- struct{}{}:
			defer func() { <-a.slots }()
		case <-ctx.Done():
			return endpoint.Problemf(endpoint.TimedOut, "its turn did not come, as slow endpoints held all %d probe slots", cap(a.slots))
		}
	}
	a.names = startLookups(ctx, a.Network, a.seen.Target, a.request.Query.Family)
	defer a.names.stop()
	chosen, problem := a.passStages(ctx)
	if problem != nil {
		return problem
	}
	return a.accept(ctx, chosen)
}

func (a *attempt) passStages(ctx context.Context) (candidate, *endpoint.Problem) {
	candidates, problem := a.candidates(ctx)
	if problem != nil {
		return candidate{}, problem
	}
	a.stage = endpoint.StageAddress
	if a.stage == a.request.Until {
		return candidates[0], nil
	}

	probes, problem := a.passBackends(candidates[0])
	if !probes {
		return candidates[0], problem
	}
	winner := candidates[0]
	a.early = a.startEarlyProbes(ctx, winner)
	defer a.early.stop()
	if a.proof == nil {
		winner, a.proof, problem = a.passProbes(ctx, candidates)
	}
	if problem == nil && a.proof.stage >= endpoint.StageReachable {
		winner, problem = a.checkRecord(ctx, winner)
	}
	if problem != nil {
		a.exposure = a.exposureOf(ctx, candidates[0].group, 0)
		return candidate{}, problem
	}
	a.stage, a.warnings = a.proof.stage, append(a.warnings, a.proof.warnings...)
	return winner, nil
}

// passProbes takes the stages that send traffic.
func (a *attempt) passProbes(ctx context.Context, candidates []candidate) (candidate, *proof, *endpoint.Problem) {
	winner, shown, problem := a.reach(ctx, candidates)
	if problem != nil || a.request.Until < endpoint.StageLive {
		return winner, &shown, problem
	}
	a.stage = shown.stage
	shown.stage = endpoint.StageLive
	return winner, &shown, a.live(ctx, winner)
}

// passBackends also reports whether the attempt goes on to probes.
func (a *attempt) passBackends(first candidate) (probes bool, _ *endpoint.Problem) {
	if a.seen.NotReady != nil {
		return false, a.seen.NotReady
	}
	noProbe := a.whyNoProbe(first)
	probes = a.request.Until > endpoint.StageBackends && noProbe.IsZero()
	switch unchecked := a.seen.Unchecked; {
	case unchecked == nil:
		a.stage = endpoint.StageBackends
	case probes:
		a.warn("Backends were not counted, because RBAC does not allow this user to %s. A passing probe stands in for the count.",
			unchecked.Request())
	default:
		return false, unchecked.Problem()
	}
	if !probes && a.request.Until > endpoint.StageBackends {
		a.warnings = append(a.warnings, noProbe)
	}
	return probes, nil
}

// whyNoProbe is the warning of a wait that cannot go beyond backends.
func (a *attempt) whyNoProbe(first candidate) message.Text {
	const ended = `so the wait ended at the stage "backends".`
	request := a.request
	switch undialable := controller.Undialable(first.address); {
	case a.seen.Unprobeable != "":
		return message.Textf("%s cannot be probed, "+ended, a.seen.Unprobeable)
	case undialable != "" && !request.Query.ThroughAPI && (request.Until < endpoint.StageLive || !request.Probe.BehindCDN):
		return message.Textf("%s cannot be dialled, "+ended+` After the DNS record, `+
			`add a wait with {until="live"} and {probe.behind_cdn=true}.`, undialable)
	case a.seen.Rules[0].Certificate == controller.CertificateMissing && first.group.PlainPort == 0 && a.mayGoWithoutCertificate():
		return withoutCertificate
	}
	return message.Text{}
}

// accept makes a candidate the result.
func (a *attempt) accept(ctx context.Context, chosen candidate) *endpoint.Problem {
	found := &Found{Endpoint: chosen.endpoint(a.seen), UID: a.seen.UID(), Published: chosen.published, Observed: chosen.secure}
	found.Exposure = a.exposureOf(ctx, chosen.group, exposureLimit)
	if planned := a.request.Planned; planned != nil && areOpposite(planned.Exposure, found.Exposure) {
		return moved("the plan has the endpoint as %s, but it is now %s", planned.Exposure, found.Exposure)
	}
	if problem := a.unintendedExposure(found); problem != nil {
		return problem
	}
	found.WaysIn = a.seen.AddressesOfWaysIn()
	a.winner, a.found = &chosen, found

	a.warnings = append(a.warnings, a.seen.Warnings...)
	a.warnOfExposure()
	if search := a.seen.Controller; search.Err != nil {
		a.warn("The controller's Service was not checked, because %s. If it changes the port or ends TLS, the URL does not show that. "+
			"Grant that right, or set {ingress_controller} to a Service that this user may get.", search.Missing)
	}
	if a.site.Cleartext {
		a.warnings = append(a.warnings, diagnose.Cleartext(a.site))
	}
	return nil
}

func (a *attempt) warn(format string, values ...any) {
	a.warnings = append(a.warnings, message.Textf(format, values...))
}
