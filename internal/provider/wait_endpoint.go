package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/lifecycle"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

func (r *runner) endpointResource() resource.Resource {
	return &waitResource[spec.Config, spec.ResourceArguments]{
		name: "wait",
		description: "Waits for an endpoint during apply and remembers the result. " +
			"This is the type to feed DNS records from.",
		table:    spec.Resource,
		outputs:  spec.WaitOutputs.Attributes(),
		validate: validateWait,
		rules: func(config spec.Config, diags *diag.Diagnostics) lifecycle.Resource[spec.ResourceArguments] {
			return lifecycle.ForEndpoint(reportingWaiter{runner: r, onlyWarn: config.OnlyWarn, diags: diags})
		},
	}
}

func (r *runner) endpointDataSource() datasource.DataSource {
	return &dataSource[spec.Config]{
		name: "endpoint",
		description: "Waits for an endpoint at every read, and so during every plan. " +
			"To feed DNS records, prefer the resource `k8sreach_wait`.",
		table:    spec.Endpoint,
		outputs:  spec.WaitOutputs.Attributes(),
		validate: validateWait,
		wait:     r.waitDuringPlan,
	}
}
