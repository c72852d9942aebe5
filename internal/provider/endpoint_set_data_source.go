package provider

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

var _ datasource.DataSourceWithValidateConfig = (*endpointSetDataSource)(nil)

type endpointSetDataSource struct{ *runner }

type endpointSetModel struct {
	arguments
	MinCount  types.Int64  `tfsdk:"min_count"`
	Endpoints types.Map    `tfsdk:"endpoints"`
	Ready     types.Bool   `tfsdk:"ready"`
	Reason    types.String `tfsdk:"reason"`
	ID        types.String `tfsdk:"id"`
}

func (m endpointSetModel) job(ctx context.Context, diags *diag.Diagnostics) job {
	p := parser{diags: diags}
	m.minCount(p)
	return m.jobFor(ctx, p, m.query(p))
}

func (m endpointSetModel) minCount(p parser) int {
	return p.integer("min_count", m.MinCount, 1, 0, math.MaxInt32)
}

func (d *endpointSetDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_endpoint_set"
}

func (d *endpointSetDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	own := merged[schema.Attribute](argumentAttributes(), attributes{
		"selector":  schema.StringAttribute{Required: true, MarkdownDescription: "A label selector, as for `kubectl -l`. Every object that it matches must be ready."},
		"min_count": optionalNumber("How many objects the selector must match at least. Defaults to `1`."),
		"endpoints": schema.MapNestedAttribute{
			Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: outputAttributes()},
			MarkdownDescription: "The endpoints by object name. Null, never partial, when the set is not ready.",
		},
		"ready":  schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether there are enough objects and all of them passed."},
		"reason": computedText("Why `ready` is false; else null."),
		"id":     computedText("`kind/namespace/selector`."),
	})
	delete(own, "name")
	resp.Schema = schema.Schema{
		MarkdownDescription: "Waits for every object that matches a selector in one namespace, with one list and one watch per resource type.",
		Attributes:          own,
		Blocks:              argumentBlocks(),
	}
}

func (d *endpointSetDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	parse[endpointSetModel](ctx, req.Config, &resp.Diagnostics)
}

func (d *endpointSetDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	model, j := parse[endpointSetModel](ctx, req.Config, diags)
	if diags.HasError() {
		return
	}
	result := d.current().WaitForAll(ctx, j.duringPlan().logged(ctx), model.minCount(parser{diags: diags}))
	if j.report(result.Failure, diags); diags.HasError() {
		return
	}

	model.ID, model.Ready = idOf(j.Query, ""), types.BoolValue(result.Failure == nil)
	if result.Failure != nil {
		model.Reason = types.StringValue(result.Failure.Reason)
	} else {
		endpoints := make(map[string]attr.Value, len(result.Members))
		for name, member := range result.Members {
			endpoints[name] = objectOf(ctx, outputsOf(j.Query, member))
		}
		model.Endpoints = types.MapValueMust(model.Endpoints.ElementType(ctx), endpoints)
	}
	warnOfMembers(result.Members, diags)
	diags.Append(resp.State.Set(ctx, objectOf(ctx, model))...)
}

// warnOfMembers gives each distinct warning once, with the members it concerns.
func warnOfMembers(members map[string]wait.Result, diags *diag.Diagnostics) {
	concerned := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		for _, warning := range members[name].Warnings {
			concerned[warning] = append(concerned[warning], name)
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(concerned)) {
		diags.AddWarning("Members of the set passed with a reservation", endpoint.Enumerate(concerned[warning])+": "+warning)
	}
}
