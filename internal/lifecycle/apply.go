package lifecycle

import (
	"context"
	"maps"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// Ending is how a wait ended, as far as that matters to the state.
type Ending int

// The endings.
const (
	// Passed has found a result.
	Passed Ending = iota
	// NotReady says nothing against the stored result.
	NotReady
	// Moved has found another result than the plan promised.
	Moved
	// Unsafe has found a result that must not be handed out, such as one of the wrong exposure.
	Unsafe
)

// Outcome is what a wait gave.
type Outcome struct {
	// Subject names what was waited for.
	Subject string
	Ending  Ending
	// IsError is true for a failure that fails the apply, and false for one that is only a warning.
	IsError bool
	Stage   string
	Reason  string
	Outputs Outputs
	// Origin is that of the new result. After a failure it is what to store with the old result, if that is kept.
	Origin Origin
}

// Applied is what an apply leaves behind.
type Applied[A any] struct {
	State State[A]
	// Failed is true after an error. State then has the old arguments, so that the next apply tries again.
	Failed   bool
	Warnings []Warning
}

// Apply carries out a plan. The arguments come from the configuration, since only that has the write-only ones.
func (r Resource[A]) Apply(ctx context.Context, arguments A, plan Plan, state State[A]) Applied[A] {
	if plan.Action == Store {
		state.Arguments = arguments
		return Applied[A]{State: state}
	}
	outcome := r.Type.Wait(ctx, arguments, plan, state)
	switch {
	case outcome.Ending == Passed:
		return r.storeResult(arguments, plan, outcome)
	case outcome.IsError:
		return r.fail(plan, outcome, state)
	case plan.Action == Confirm:
		return r.keepResult(arguments, plan, outcome, state)
	case outcome.Ending != Unsafe && r.Type.Compare(arguments, state).FitsResult:
		return r.keepResult(arguments, plan, outcome, state)
	}
	return Applied[A]{State: stateAfter(NoResult, arguments, plan, outcome)}
}

func stateAfter[A any](phase Phase, arguments A, plan Plan, outcome Outcome) State[A] {
	return State[A]{
		Arguments: arguments,
		Phase:     phase,
		Stage:     outcome.Stage,
		Reason:    outcome.Reason,
		Outputs:   asPlanned(plan.Outputs, outcome.Outputs),
	}
}

// asPlanned takes from a wait only what the plan left unknown. Terraform reports anything else as a provider's bug.
func asPlanned(planned, found spec.Values) spec.Values {
	values := maps.Clone(planned)
	for name, value := range planned {
		switch {
		case value.Unknown:
			values[name] = found[name]
		case value.Type == spec.Map:
			values[name] = spec.MapOf(asPlanned(value.Map, found[name].Map))
		}
	}
	return values
}

func (r Resource[A]) storeResult(arguments A, plan Plan, outcome Outcome) Applied[A] {
	state := stateAfter(Ready, arguments, plan, outcome)
	state.Private.Origin = outcome.Origin
	differing := differences(state.Outputs, outcome.Outputs)
	if len(differing) == 0 {
		return Applied[A]{State: state}
	}
	state.Private.Actual = outcome.Outputs
	detail := message.Textf("The wait passed, but Terraform allows no change to what the plan showed. "+
		"Until the next plan these outputs keep their planned values: %s.", message.Join(", ", differing...))
	warning := Warning{Summary: outcome.Subject + " is not quite as planned", Detail: detail.String()}
	return Applied[A]{State: state, Warnings: []Warning{warning}}
}

// differences names the outputs that the state does not have as they were found.
func differences(stored, found Outputs) []message.Text {
	var names []message.Text
	for _, name := range slices.Sorted(maps.Keys(found)) {
		switch {
		case stored[name].Equal(found[name]):
		case found[name].Type == spec.Text:
			names = append(names, message.Textf("%s (really %s)", name, found[name].Text))
		default:
			names = append(names, message.Textf("%s", name))
		}
	}
	return names
}

// fail leaves the state as it was, except that a promise which could not be kept is not made again.
func (r Resource[A]) fail(plan Plan, outcome Outcome, state State[A]) Applied[A] {
	if outcome.Ending == Moved {
		state = r.outdated(state, "it changed between a plan and its apply", nil)
		state.Private.Distrusted = r.Type.Identity(plan.Outputs)
	}
	return Applied[A]{State: state, Failed: true}
}

// keepResult follows a wait that failed with only a warning. The old result stays, so that dependants are unharmed.
func (r Resource[A]) keepResult(arguments A, plan Plan, outcome Outcome, old State[A]) Applied[A] {
	outcome.Outputs = overlaid(outcome.Outputs, r.Type.Result(old.Outputs))
	state := stateAfter(Unconfirmed, arguments, plan, outcome)
	state.Private = old.Private
	state.Private.Origin = outcome.Origin
	state.Private.Expected = state.Outputs
	// The result is then not one of these arguments, or no longer true.
	if plan.Action == Discover || outcome.Ending == Moved {
		state.Private.Distrusted = r.Type.Identity(state.Outputs)
	}
	main := r.Type.MainOutput()
	warning := Warning{
		Summary: outcome.Subject + " keeps its last good result",
		Detail:  "Until a wait passes, ready is false and " + string(main) + " stays " + main.In(old.Outputs).Text + ".",
	}
	return Applied[A]{State: state, Warnings: []Warning{warning}}
}
