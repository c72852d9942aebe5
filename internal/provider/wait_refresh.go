package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// refresh turns ready off if the stored result no longer holds, and notes what the next wait should then give.
func (r *runner) refresh(ctx context.Context, state stored, diags *diag.Diagnostics) stored {
	if !state.hasResult() {
		return state
	}
	query := state.query()
	switch {
	case query.Kind == "":
		// An error here would block a destroy. Validation gives one while the configuration still has that kind.
		because := message.Textf("this version of the provider has no kind %q", state.values["kind"].Text).String()
		diags.AddWarning("Could not refresh the endpoint", "The stored endpoint is kept, because "+because+".")
		return state.outdated(because, nil)
	case r.settingsUnknown():
		return state.outdated("the provider's settings are not known until apply", nil)
	}

	drift := r.current().Check(ctx, query, *state.lastFound())
	switch {
	case drift.Unknown != "":
		diags.AddWarning("Could not refresh "+query.Subject(), "The stored endpoint is kept, because "+drift.Unknown+".")
	case drift.Next != nil:
		return state.outdated(drift.Outdated, spec.EndpointOutputs.Of(*drift.Next))
	case drift.Outdated != "":
		return state.outdated(drift.Outdated, nil)
	case !state.isReady():
		state.Next = state.lastResult()
	case state.Found != nil:
		return state.outdated("the last wait found it other than planned", state.Found)
	}
	return state
}
