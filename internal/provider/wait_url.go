package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/lifecycle"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/waiter"
)

func (r *runner) urlResource() resource.Resource {
	return &waitResource[spec.URLConfig, spec.URLConfig]{
		name: "wait_url",
		description: "Waits during apply until a URL's name resolves, its certificate verifies and it answers. " +
			"It needs no cluster, and a refresh sends nothing." + operatorsGuide,
		table:    spec.URLResource,
		outputs:  spec.URLOutputs.Attributes(),
		validate: validate[spec.URLConfig],
		rules: func(_ spec.URLConfig, diags *diag.Diagnostics) lifecycle.Resource[spec.URLConfig] {
			return lifecycle.ForURL(reportingWaiter{runner: r, diags: diags})
		},
	}
}

func (r *runner) urlDataSource() datasource.DataSource {
	return &dataSource[spec.URLConfig]{
		name: "url",
		description: "Waits for a URL at every read, and so during every plan. It needs no cluster. " +
			"If the same apply creates the site, use the resource `k8sreach_wait_url`." + operatorsGuide,
		table:    spec.URL,
		outputs:  spec.URLOutputs.Attributes(),
		validate: validate[spec.URLConfig],
		wait: func(ctx context.Context, config spec.URLConfig, diags *diag.Diagnostics) spec.Values {
			result := reportingWaiter{runner: r, diags: diags}.WaitForURL(ctx, config)
			return spec.URLOutputs.Of(result.URLOutcome)
		},
	}
}

// newURLWaiter is nil while it is unknown how to reach the network. The cluster's settings may be unknown.
func newURLWaiter(config tftypes.Value, diags *diag.Diagnostics) *waiter.Waiter {
	network := parse(spec.Network, config, diags)
	if !network.SaysHowToConnect() {
		return nil
	}
	return waiter.New(cluster.Unknown{}, network)
}

func (w reportingWaiter) WaitForURL(ctx context.Context, config spec.URLConfig) waiter.URLResult {
	urlWaiter := w.runner.withoutCluster.Load()
	if urlWaiter == nil {
		result := waiter.NetworkUnknown(config)
		report(result.Failure, config.OnlyWarn, w.diags)
		return result
	}
	end := w.runner.running.begin()
	result := urlWaiter.WaitForURL(ctx, config, func(progress wait.Progress) {
		tflog.Info(ctx, "Waiting: "+progress.Observation, map[string]any{"url": progress.Subject})
	})
	if most := end(); result.Failure != nil {
		result.Failure.Detail += "\n\n" + urlWaiter.ExplainURLCommand(config).Paragraph("k8sreach")
		result.Failure.Report = result.Failure.AmongWaits(most)
	}
	for _, warning := range result.Warnings {
		w.diags.AddWarning(config.URL.String()+" passed with a reservation", warning)
	}
	report(result.Failure, config.OnlyWarn, w.diags)
	return result
}
