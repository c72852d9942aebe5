package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

var (
	_ resource.ResourceWithValidateConfig = (*waitResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*waitResource)(nil)
)

type waitResource struct{ *runner }

type waitModel struct {
	objectArguments
	Triggers types.Map `tfsdk:"triggers"`
	outputs
}

func (r *waitResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_wait"
}

func (r *waitResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	own := merged[schema.Attribute](argumentAttributes(), outputAttributes())
	own["triggers"] = schema.MapAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: "Any values; when one changes, the resource waits again. Defaults to none.",
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Waits for an endpoint during apply and remembers the result. This is the type to feed DNS records from.",
		Attributes:          own,
		Blocks:              merged[schema.Block](argumentBlocks()),
	}
}

func (r *waitResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	parse[waitModel](ctx, req.Config, &resp.Diagnostics)
}

// Create saves nothing on failure, so there is no tainted resource to replace.
func (r *waitResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan waitModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...); resp.Diagnostics.HasError() {
		return
	}
	if r.apply(ctx, &plan, waitModel{}, resp.Private, &resp.Diagnostics) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

// Read only ever turns ready off. The outputs stay, so that dependants see no change before the next wait has passed.
func (r *waitResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state waitModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() || !state.Ready.ValueBool() {
		return
	}
	outdated := "the provider's settings are not known until apply"
	if waiter := r.waiter.Load(); waiter != nil {
		// Stored arguments were valid once. A stricter rule in a later version must not block a destroy.
		query := keepingHost(state.job(ctx, &diag.Diagnostics{}).Query, state.Host)
		standing := waiter.Check(ctx, query, *recall(ctx, state.outputs, req.Private, &resp.Diagnostics))
		if outdated = standing.Outdated; standing.Unknown != "" {
			resp.Diagnostics.AddWarning("Could not refresh "+query.Subject(), "The stored endpoint is kept, because "+standing.Unknown+".")
		}
	}
	if outdated != "" {
		state.Ready, state.Reason = types.BoolValue(false), types.StringValue("The stored endpoint must be checked again: "+outdated+".")
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

// Update leaves the old state on failure, so that the next apply tries again.
func (r *waitResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state waitModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	if !plan.Ready.IsUnknown() || r.apply(ctx, &plan, state, resp.Private, &resp.Diagnostics) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

// apply waits and fills in the plan's outputs. It is false if that has added an error.
func (r *waitResource) apply(ctx context.Context, plan *waitModel, state waitModel, private privateState, diags *diag.Diagnostics) bool {
	j := plan.job(ctx, diags)
	if !state.URL.IsNull() {
		j.Previous = recall(ctx, state.outputs, private, diags)
	}
	j.Query = keepingHost(j.Query, plan.Host)
	result, ok := r.wait(ctx, j, diags)
	if !ok {
		return false
	}
	plan.outputs = outputsOf(j.Query, result)
	if result.Found != nil {
		remember(ctx, result.Found, private, diags)
	} else if result.Failure.Code != endpoint.WrongExposure && plan.mayKeep(ctx, state) {
		plan.endpointOutputs = state.endpointOutputs
		diags.AddWarning(j.Query.Subject()+" keeps its last good result", "Until a wait passes, ready is false and url stays "+state.URL.ValueString()+".")
	}
	return !diags.HasError()
}

// Delete has nothing to do, and so needs no cluster.
func (r *waitResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
