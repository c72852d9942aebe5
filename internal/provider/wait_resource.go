package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/lifecycle"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

var (
	_ resource.ResourceWithValidateConfig = (*waitResource)(nil)
	_ resource.ResourceWithImportState    = (*waitResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*waitResource)(nil)
)

// waitResource is k8sreach_wait. It only translates: the package lifecycle decides.
type waitResource struct{ *runner }

func (r *waitResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_wait"
}

func (r *waitResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.MarkdownDescription = "Waits for an endpoint during apply and remembers the result. " +
		"This is the type to feed DNS records from."
	resp.Schema.Attributes, resp.Schema.Blocks = schemaOf[schema.Attribute, schema.Block](spec.Resource,
		spec.WaitOutputs.Attributes()...)
}

func (r *waitResource) ValidateConfig(
	_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	validateWait(spec.Resource, req.Config.Raw, &resp.Diagnostics)
}

func (r *waitResource) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse,
) {
	if req.Plan.Raw.IsNull() {
		return
	}
	rules := r.lifecycle(&resp.Diagnostics)
	state := rules.Load(valuesOf(req.State.Raw), readPrivate(ctx, req.Private, &resp.Diagnostics))
	planned := spec.ReadResourceArguments(valuesOf(req.Plan.Raw))
	resp.Plan.Raw = withOutputs(req.Plan.Raw, rules.Plan(planned, state))
}

// Create saves nothing on failure, so there is no tainted resource to replace.
func (r *waitResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	state, ok := r.apply(ctx, req.Config.Raw, req.Plan.Raw, lifecycle.EndpointState{}, diags)
	if ok {
		resp.State.Raw = withOutputs(req.Plan.Raw, state.Values())
		writePrivate(ctx, resp.Private, state.Private, diags)
	}
}

func (r *waitResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	rules := r.lifecycle(diags)
	stored := rules.Load(valuesOf(req.State.Raw), readPrivate(ctx, req.Private, diags))
	state, warnings := rules.Refresh(ctx, stored)
	addWarnings(diags, warnings)
	// A refresh that leaves the resource ready has changed no output.
	if state.Phase != lifecycle.Ready {
		resp.State.Raw = withOutputs(req.State.Raw, state.Values())
	}
	writePrivate(ctx, resp.Private, state.Private, diags)
}

// Update keeps the old arguments on failure, so that the next apply tries again.
func (r *waitResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	stored := r.lifecycle(diags).Load(valuesOf(req.State.Raw), readPrivate(ctx, req.Private, diags))
	state, ok := r.apply(ctx, req.Config.Raw, req.Plan.Raw, stored, diags)
	arguments := req.Plan.Raw
	if !ok {
		arguments = req.State.Raw
	}
	resp.State.Raw = withOutputs(arguments, state.Values())
	writePrivate(ctx, resp.Private, state.Private, diags)
}

// ImportState only explains itself, where the framework would tell the user to contact us.
func (r *waitResource) ImportState(
	_ context.Context, _ resource.ImportStateRequest, resp *resource.ImportStateResponse,
) {
	resp.Diagnostics.AddError("There is nothing to import",
		"A k8sreach_wait owns nothing in the cluster. Declare it and apply: "+
			"if the endpoint already answers, that passes at once.")
}

// Delete has nothing to do, and so needs no cluster.
func (r *waitResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

// apply carries out a plan. It is false after an error.
func (r *waitResource) apply(
	ctx context.Context, config, plan tftypes.Value, state lifecycle.EndpointState, diags *diag.Diagnostics,
) (lifecycle.EndpointState, bool) {
	// Arguments that were unknown during validation can be checked only now.
	parse(spec.Resource, config, diags)
	if diags.HasError() {
		return state, false
	}
	arguments := spec.ReadResourceArguments(valuesOf(config))
	rules := lifecycle.ForEndpoint(reportingWaiter{runner: r.runner, onlyWarn: arguments.OnlyWarn, diags: diags})
	applied := rules.Apply(ctx, arguments, rules.ReadPlan(valuesOf(plan)), state)
	addWarnings(diags, applied.Warnings)
	return applied.State, !applied.Failed
}

func (r *waitResource) lifecycle(diags *diag.Diagnostics) lifecycle.Resource[spec.ResourceArguments] {
	return lifecycle.ForEndpoint(reportingWaiter{runner: r.runner, diags: diags})
}
