package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

var _ datasource.DataSourceWithValidateConfig = (*dataSource)(nil)

type dataSource struct{ *runner }

func (d *dataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_endpoint"
}

func (d *dataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.MarkdownDescription = "Waits for an endpoint at every read, and so during every plan. " +
		"To feed DNS records, prefer the resource `k8sreach_wait`."
	resp.Schema.Attributes, resp.Schema.Blocks = schemaOf[schema.Attribute, schema.Block](spec.Endpoint,
		spec.WaitOutputs.Attributes()...)
}

func (d *dataSource) ValidateConfig(
	_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse,
) {
	validateWait(spec.Endpoint, req.Config.Raw, &resp.Diagnostics)
}

func (d *dataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	resp.State.Raw = withOutputs(req.Config.Raw, d.read(ctx, req.Config.Raw, &resp.Diagnostics))
}
