package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
)

var _ datasource.DataSourceWithValidateConfig = (*endpointDataSource)(nil)

type endpointDataSource struct{ *runner }

// endpointModel serves the data source and the ephemeral resource.
type endpointModel struct {
	objectArguments
	outputs
}

func (d *endpointDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_endpoint"
}

func (d *endpointDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Waits for an endpoint at every read, and so during every plan. To feed DNS records, prefer the resource `k8sreach_wait`.",
		Attributes:          merged[schema.Attribute](argumentAttributes(), outputAttributes()),
		Blocks:              argumentBlocks(),
	}
}

func (d *endpointDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	parse[endpointModel](ctx, req.Config, &resp.Diagnostics)
}

func (d *endpointDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	model, j := parse[endpointModel](ctx, req.Config, &resp.Diagnostics)
	if result, ok := d.wait(ctx, j.duringPlan(), &resp.Diagnostics); ok {
		model.outputs = outputsOf(j.Query, result)
		resp.Diagnostics.Append(resp.State.Set(ctx, objectOf(ctx, model))...)
	}
}
