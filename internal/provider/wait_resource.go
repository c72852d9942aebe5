package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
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
	resp.Schema.MarkdownDescription = "Waits for an endpoint during apply and remembers the result. " +
		"This is the type to feed DNS records from."
	resp.Schema.Attributes, resp.Schema.Blocks = schemaOf[schema.Attribute, schema.Block](spec.Resource, spec.WaitOutputs.Attributes()...)
}

func (r *waitResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	validateWait(spec.Resource, req.Config.Raw, &resp.Diagnostics)
}

func (r *waitResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if !req.Plan.Raw.IsNull() {
		state := load(ctx, valuesOf(req.State.Raw), req.Private, &resp.Diagnostics)
		resp.Plan.Raw = withOutputs(req.Plan.Raw, plannedOutputs(valuesOf(req.Plan.Raw), state))
	}
}

// Create saves nothing on failure, so there is no tainted resource to replace.
func (r *waitResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	config := parse(spec.Resource, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	state := r.apply(ctx, config, valuesOf(req.Plan.Raw), stored{}, diags)
	if !diags.HasError() {
		resp.State.Raw = withOutputs(req.Plan.Raw, spec.WaitOutputs.From(state.values))
		state.save(ctx, resp.Private, diags)
	}
}

func (r *waitResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := r.refresh(ctx, load(ctx, valuesOf(req.State.Raw), req.Private, diags), diags)
	if !state.isReady() {
		resp.State.Raw = withOutputs(req.State.Raw, spec.WaitOutputs.From(state.values))
		state.save(ctx, resp.Private, diags)
	}
}

func (r *waitResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	// Only the configuration has the write-only arguments.
	config := parse(spec.Resource, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	state := r.apply(ctx, config, valuesOf(req.Plan.Raw), load(ctx, valuesOf(req.State.Raw), req.Private, diags), diags)
	arguments := req.Plan.Raw
	if diags.HasError() {
		arguments = req.State.Raw
	}
	resp.State.Raw = withOutputs(arguments, spec.WaitOutputs.From(state.values))
	state.save(ctx, resp.Private, diags)
}

// ImportState only explains itself, where the framework would tell the user to contact us.
func (r *waitResource) ImportState(_ context.Context, _ resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resp.Diagnostics.AddError("There is nothing to import",
		"A k8sreach_wait owns nothing in the cluster. Declare it and apply: if the endpoint already answers, that passes at once.")
}

// Delete has nothing to do, and so needs no cluster.
func (r *waitResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
