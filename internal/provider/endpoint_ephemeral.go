package provider

import (
	"context"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
)

var _ ephemeral.EphemeralResourceWithValidateConfig = (*endpointEphemeral)(nil)

type endpointEphemeral struct{ *runner }

func (e *endpointEphemeral) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_endpoint"
}

func (e *endpointEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Waits for an endpoint during both plan and apply, and stores nothing. Use it to configure another provider.",
		Attributes:          merged[schema.Attribute](argumentAttributes(), outputAttributes()),
		Blocks:              merged[schema.Block](argumentBlocks()),
	}
}

func (e *endpointEphemeral) ValidateConfig(ctx context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse) {
	parse[endpointModel](ctx, req.Config, &resp.Diagnostics)
}

func (e *endpointEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	model, j := parse[endpointModel](ctx, req.Config, &resp.Diagnostics)
	if e.settingsUnknown() && !installedByOpenTofu() {
		// Only a plan has unknown settings, and the apply opens this again.
		model.outputs = unknownOutputs()
	} else if result, ok := e.wait(ctx, j.duringPlan(), &resp.Diagnostics); ok {
		model.outputs = outputsOf(j.Query, result)
	}
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.Result.Set(ctx, model)...)
	}
}

// installedByOpenTofu matters because OpenTofu rejects an unknown result as a provider's bug, so there
// our own error is clearer. The protocol does not name the CLI, but the folder of the binary does.
func installedByOpenTofu() bool { return strings.Contains(os.Args[0], "registry.opentofu.org") }
