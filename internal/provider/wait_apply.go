package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// apply carries out a plan and returns the new state. After an error that has the old arguments, so the next apply tries again.
func (r *runner) apply(ctx context.Context, config spec.Config, plan spec.Values, state stored, diags *diag.Diagnostics) stored {
	if !plan["stage"].Unknown {
		return stored{plan, state.memo}
	}
	request := requestFor(config, plan, state)
	result := r.wait(ctx, request, config.OnlyWarn, diags)
	outputs := spec.WaitOutputs.Of(result.Outcome(config.Query))
	moved := result.Failure != nil && result.Failure.Code == endpoint.Moved
	subject := config.Query.Subject()

	switch {
	case result.Found != nil:
		next := stored{asPlanned(plan, outputs), memo{
			UID: result.Found.UID, Published: endpoint.Strings(result.Found.Published),
			WaysIn:   endpoint.Strings(result.Found.WaysIn),
			Observed: result.Found.Observed, ProbeScheme: request.Query.ProbeScheme,
		}}
		if differing := differences(next.values, outputs); len(differing) > 0 {
			next.Found = resultOf(outputs)
			diags.AddWarning(subject+" is not quite as planned", message.Textf(
				"It answers, but Terraform allows no change to what the plan showed. "+
					"Until the next plan these outputs keep their planned values: %s.",
				message.Join(", ", differing...)).String())
		}
		return next

	case diags.HasError() && moved:
		state.Doubted = identity(plan)
		return state.outdated("it moved between a plan and its apply", nil)

	case diags.HasError():
		return state

	case request.Planned == nil && (result.Failure.Code == endpoint.WrongExposure || result.Failure.Code == endpoint.PublicWayIn ||
		!mayKeep(plan, state)):
		return stored{values: asPlanned(plan, outputs)}
	}

	diags.AddWarning(subject+" keeps its last good result",
		"Until a wait passes, ready is false and url stays "+state.values["url"].Text+".")
	kept := stored{asPlanned(plan, overlaid(outputs, spec.EndpointOutputs.From(state.values))), state.memo}
	kept.ProbeScheme, kept.Next = request.Query.ProbeScheme, resultOf(kept.values)
	// The result is then not one of these arguments, or no longer true.
	if request.Planned == nil || moved {
		kept.Doubted = identity(kept.values)
	}
	return kept
}

func requestFor(config spec.Config, plan spec.Values, state stored) wait.Request {
	request := wait.Request{Wait: config.Wait}
	request.Query = state.stayingOutside(config.Query)
	if state.hasResult() {
		request.Previous = state.lastFound()
	}
	if plan["url"].IsKnown() {
		request.Planned = &wait.Found{Endpoint: spec.StoredEndpoint(plan), Observed: state.Observed}
		// A write-only argument may have come or gone since, unseen by the plan.
		request.Query.ProbeScheme = state.query().ProbeScheme
	}
	return request
}

// asPlanned fills in only what the plan left unknown. Anything else Terraform would report as a bug in the provider.
func asPlanned(plan, outputs spec.Values) spec.Values {
	values := maps.Clone(plan)
	for name, value := range outputs {
		switch planned := plan[name]; {
		case planned.Unknown:
			values[name] = value
		case planned.Type == spec.Map:
			values[name] = spec.MapOf(asPlanned(planned.Map, overlaid(absent(planned.Map), value.Map)))
		}
	}
	return values
}

// absent has an absent value for each name, so that no unknown one is left where the result has none.
func absent(values spec.Values) spec.Values {
	none := spec.Values{}
	for name := range values {
		none[name] = spec.Value{}
	}
	return none
}

// differences names the outputs that the state does not have as they were found.
func differences(state, found spec.Values) []message.Text {
	var names []message.Text
	for _, name := range slices.Sorted(maps.Keys(found)) {
		switch {
		case state[name].Equal(found[name]):
		case found[name].Type == spec.Text:
			names = append(names, message.Textf("%s (really %s)", name, found[name].Text))
		default:
			names = append(names, message.Textf("%s", name))
		}
	}
	return names
}
