package provider

import (
	"cmp"
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

var (
	_ resource.ResourceWithValidateConfig = (*waitResource)(nil)
	_ resource.ResourceWithImportState    = (*waitResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*waitResource)(nil)
)

type waitResource struct{ *runner }

func (r *waitResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_wait"
}

func (r *waitResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.MarkdownDescription = "Waits for an endpoint during apply and remembers the result. This is the type to feed DNS records from."
	resp.Schema.Attributes, resp.Schema.Blocks = schemaOf[schema.Attribute, schema.Block](spec.Resource, spec.WaitOutputs.Attributes()...)
}

func (r *waitResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	validateWait(spec.Resource, req.Config.Raw, &resp.Diagnostics)
}

// Create saves nothing on failure, so there is no tainted resource to replace.
func (r *waitResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	outputs := r.apply(ctx, req.Config.Raw, valuesOf(req.Plan.Raw), nil, resp.Private, &resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		resp.State.Raw = withOutputs(req.Plan.Raw, outputs)
	}
}

// Read only ever turns ready off. The outputs stay, so that dependants see no change before the next wait has passed.
func (r *waitResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := valuesOf(req.State.Raw)
	if !state["ready"].IsTrue() {
		return
	}
	query := keepingHost(configOf(state).Query, state["host"])
	var outdated string
	switch waiter := r.waiter.Load(); {
	case query.Kind == "":
		// An error here would block a destroy. Validation gives one while the configuration still has that kind.
		outdated = message.Textf("this version of the provider has no kind %q", state["kind"].Text).String()
		resp.Diagnostics.AddWarning("Could not refresh the endpoint", "The stored endpoint is kept, because "+outdated+".")
	case waiter == nil:
		outdated = "the provider's settings are not known until apply"
	default:
		stored, probeScheme := recall(ctx, state, req.Private, &resp.Diagnostics)
		query.ProbeScheme = cmp.Or(probeScheme, query.ProbeScheme)
		drift := waiter.Check(ctx, query, *stored)
		outdated = drift.Outdated
		if drift.Unknown != "" {
			resp.Diagnostics.AddWarning("Could not refresh "+query.Subject(), "The stored endpoint is kept, because "+drift.Unknown+".")
		}
	}
	if outdated != "" {
		resp.State.Raw = withOutputs(req.State.Raw, spec.Values{
			"ready": spec.FlagOf(false), "reason": spec.TextOf("The stored endpoint must be checked again: " + outdated + "."),
		})
	}
}

// Update leaves the old state on failure, so that the next apply tries again.
func (r *waitResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var outputs spec.Values
	if valuesOf(req.Plan.Raw)["ready"].Unknown {
		outputs = r.apply(ctx, req.Config.Raw, valuesOf(req.Plan.Raw), valuesOf(req.State.Raw), resp.Private, &resp.Diagnostics)
	}
	if !resp.Diagnostics.HasError() {
		resp.State.Raw = withOutputs(req.Plan.Raw, outputs)
	}
}

// apply waits and returns the outputs.
func (r *waitResource) apply(ctx context.Context, raw tftypes.Value, plan, state spec.Values, private privateState, diags *diag.Diagnostics) spec.Values {
	config := parse(spec.Resource, raw, diags)
	if diags.HasError() {
		return nil
	}
	request := wait.Request{Wait: config.Wait}
	request.Query = keepingHost(config.Query, plan["host"])
	if state["url"].IsKnown() {
		request.Previous, _ = recall(ctx, state, private, diags)
	}
	result := r.wait(ctx, request, config.OnlyWarn, diags)
	outputs := spec.WaitOutputs.Of(outcomeOf(config.Query, result))
	if result.Found != nil {
		remember(ctx, result.Found, config.Query.ProbeScheme, private, diags)
	} else if !diags.HasError() && result.Failure.Code != endpoint.WrongExposure && mayKeep(plan, state) {
		maps.Copy(outputs, spec.EndpointOutputs.From(state))
		diags.AddWarning(config.Query.Subject()+" keeps its last good result",
			"Until a wait passes, ready is false and url stays "+state["url"].Text+".")
	}
	return outputs
}

// ImportState only explains itself, where the framework would tell the user to contact us.
func (r *waitResource) ImportState(_ context.Context, _ resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resp.Diagnostics.AddError("There is nothing to import",
		"A k8sreach_wait owns nothing in the cluster. Declare it and apply: if the endpoint already answers, that passes at once.")
}

// Delete has nothing to do, and so needs no cluster.
func (r *waitResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
