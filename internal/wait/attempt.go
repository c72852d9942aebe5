package wait

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// verdict is the outcome of one attempt.
type verdict struct {
	seen resolve.Resolution
	took time.Duration
	// stage is the last one passed, and problem is nil if that is far enough.
	stage   endpoint.Stage
	problem *endpoint.Problem
	// exposure is that of the first entrance, as far as it is known.
	exposure endpoint.Exposure

	winner   *candidate
	found    *Found
	warnings []string
}

// attempt takes one resolution through the stages. It runs beside the loop, and only reads the run's fixed settings.
type attempt struct {
	*run
	seen resolve.Resolution
	// pinned is the only candidate to try, during a streak.
	pinned *candidate
	// trusting accepts an answer that every host gets.
	trusting bool
	names    *lookups
	verdict
}

func uidOf(seen resolve.Resolution) types.UID {
	if seen.Object == nil {
		return ""
	}
	return seen.Object.GetUID()
}

func (a *attempt) judge(ctx context.Context) verdict {
	started := time.Now()
	if a.problem = a.seen.NoAddress; a.problem == nil {
		a.problem = a.inTurn(ctx)
	}
	a.verdict.seen, a.took = a.seen, time.Since(started)
	return a.verdict
}

func (a *attempt) inTurn(ctx context.Context) *endpoint.Problem {
	if a.slots != nil {
		select {
		case a.slots <- struct{}{}:
			defer func() { <-a.slots }()
		case <-ctx.Done():
			return endpoint.Pending(endpoint.TimedOut, "its turn did not come, as slow endpoints held all %d probe slots", cap(a.slots))
		}
	}
	a.names = startLookups(ctx, a.Network, a.seen.Plan, a.spec.Probe.Timeout)
	defer a.names.stop()
	chosen, problem := a.passStages(ctx)
	if problem == nil {
		a.accept(ctx, chosen)
	}
	return problem
}

func (a *attempt) passStages(ctx context.Context) (candidate, *endpoint.Problem) {
	candidates, problem := a.candidates(ctx)
	if problem == nil {
		candidates, problem = a.guarded(ctx, candidates)
	}
	if problem != nil {
		return candidate{}, problem
	}
	if a.stage = endpoint.StageAddress; a.stage == a.spec.Until {
		return candidates[0], nil
	}

	if probes, problem := a.passBackends(); !probes {
		return candidates[0], problem
	}

	winner, problem := a.reach(ctx, candidates)
	if problem != nil {
		a.exposure = a.exposureOf(ctx, candidates[0].entrance, 0)
		return candidate{}, problem
	}
	if a.stage = endpoint.StageReachable; a.stage == a.spec.Until {
		return winner, nil
	}

	if problem = a.live(ctx, winner); problem == nil {
		a.stage = endpoint.StageLive
	}
	return winner, problem
}

// passBackends also reports whether the attempt goes on to probes.
func (a *attempt) passBackends() (probes bool, _ *endpoint.Problem) {
	if a.seen.NotReady != nil {
		return false, a.seen.NotReady
	}
	noProbe := a.whyNoProbe()
	probes = a.spec.Until > endpoint.StageBackends && noProbe == ""
	switch unchecked := a.seen.Unchecked; {
	case unchecked == nil:
		a.stage = endpoint.StageBackends
	case probes:
		a.warn("Backends were not counted, because RBAC does not allow this user to %s. A passing probe stands in for the count.", unchecked.Request())
	default:
		return false, unchecked.Problem()
	}
	if !probes && a.spec.Until > endpoint.StageBackends {
		a.warn(`%s, so the wait ended at the stage "backends".`, noProbe)
	}
	return probes, nil
}

func (a *attempt) whyNoProbe() string {
	switch {
	case a.seen.Unprobeable != "":
		return a.seen.Unprobeable + " cannot be probed"
	case a.spec.Query.Scheme == "udp":
		return "UDP cannot be probed"
	case a.seen.Certificate == resolve.CertificateMissing && !a.spec.Probe.InsistsOnVerifying() &&
		a.seen.Entrances[0].PlainPort == 0 && a.spec.Until < endpoint.StageLive:
		return "The certificate does not exist yet and no HTTP listener serves the same route"
	}
	return ""
}

// accept makes a candidate the result.
func (a *attempt) accept(ctx context.Context, chosen candidate) {
	a.winner = &chosen
	a.found = &Found{Endpoint: a.seen.Endpoint(chosen.entrance, chosen.address), UID: uidOf(a.seen), Published: chosen.published}
	a.found.Exposure = a.exposureOf(ctx, chosen.entrance, exposurePatience)
	a.warnOfExposure(a.found)
	if a.seen.FrontHidden {
		a.warn("The controller's Service was not checked, because %s. If it changes the port or ends TLS, the URL does not show that. "+
			"Grant that right, or set ingress_controller to a Service that this user may get.", a.seen.FrontMissing)
	}
}

func (a *attempt) warn(format string, args ...any) {
	a.warnings = append(a.warnings, fmt.Sprintf(format, args...))
}
