// Package provider translates between Terraform and the wait: schemas,
// validation, outputs and lifecycle. No other package imports Terraform's libraries.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

var (
	_ provider.ProviderWithValidateConfig     = (*k8sreach)(nil)
	_ provider.ProviderWithEphemeralResources = (*k8sreach)(nil)
	_ provider.ProviderWithActions            = (*k8sreach)(nil)
)

type k8sreach struct {
	version string
	// runner is shared with every type, and filled in by Configure.
	runner *runner
}

// New returns the provider.
func New(version string) provider.Provider {
	return &k8sreach{version: version, runner: &runner{}}
}

func (p *k8sreach) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "k8sreach", p.version
}

func (p *k8sreach) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = providerSchema()
}

func (p *k8sreach) ValidateConfig(ctx context.Context, req provider.ValidateConfigRequest, resp *provider.ValidateConfigResponse) {
	var config providerConfig
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		config.waiter(ctx, p.version, &resp.Diagnostics)
	}
}

// Configure touches no file and no socket: the cluster may be created in this same apply.
func (p *k8sreach) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	p.runner.waiter.Store(nil)
	if !req.Config.Raw.IsFullyKnown() {
		return
	}
	var config providerConfig
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		p.runner.waiter.Store(config.waiter(ctx, p.version, &resp.Diagnostics))
	}
}

func (p *k8sreach) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return &waitResource{p.runner} }}
}

func (p *k8sreach) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &endpointDataSource{p.runner} },
		func() datasource.DataSource { return &endpointSetDataSource{p.runner} },
	}
}

func (p *k8sreach) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return &endpointEphemeral{p.runner} }}
}

func (p *k8sreach) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return &waitAction{p.runner} }}
}
