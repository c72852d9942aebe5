package provider

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// runner runs waits for every type, and reports how they end.
type runner struct {
	// waiter is nil while the provider's settings are unknown.
	waiter atomic.Pointer[wait.Waiter]
}

func (r *runner) settingsUnknown() bool { return r.waiter.Load() == nil }

// unknownCluster makes every wait fail before it reads anything.
type unknownCluster struct{ wait.Cluster }

func (unknownCluster) Site() (endpoint.Site, error) {
	return endpoint.Site{}, errors.New("its settings are not known until apply, and this read is not postponed for that. " +
		"Use the resource k8sreach_wait, or add depends_on with the resource that creates the cluster")
}

func (r *runner) current() *wait.Waiter {
	return cmp.Or(r.waiter.Load(), &wait.Waiter{Cluster: unknownCluster{}})
}

// wait runs a job. It is false if there is an error, from parsing or from the wait.
func (r *runner) wait(ctx context.Context, j job, diags *diag.Diagnostics) (wait.Result, bool) {
	if diags.HasError() {
		return wait.Result{}, false
	}
	result := r.current().Wait(ctx, j.logged(ctx))
	if result.Found != nil {
		tflog.Info(ctx, "Endpoint is ready", map[string]any{"object": j.Query.Subject(), "stage": result.Stage.String(), "url": result.Found.URL.String()})
	}
	for _, warning := range result.Warnings {
		diags.AddWarning(j.Query.Subject()+" passed with a reservation", warning)
	}
	j.report(result.Failure, diags)
	return result, !diags.HasError()
}

// logged returns the job's spec with its progress also going to Terraform's log.
func (j job) logged(ctx context.Context) wait.Request {
	spec := j.Request
	spec.OnProgress = func(progress wait.Progress) {
		tflog.Info(ctx, "Waiting: "+progress.Observation, map[string]any{"object": progress.Subject, "stage": progress.Stage.String()})
		if j.OnProgress != nil {
			j.OnProgress(progress)
		}
	}
	return spec
}

// report keeps an interrupt an error even under on_failure = "warn": it says nothing about the endpoint.
func (j job) report(failure *wait.Failure, diags *diag.Diagnostics) {
	switch {
	case failure == nil:
	case j.onlyWarn && !failure.Interrupted:
		diags.AddWarning(failure.Summary, failure.Detail)
	default:
		diags.AddError(failure.Summary, failure.Detail)
	}
}

// configured is a model that holds the arguments of a wait.
type configured interface {
	job(context.Context, *diag.Diagnostics) job
}

// parse reads a configuration into its model and checks it.
func parse[M configured](ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) (model M, _ job) {
	if model = modelOf[M](ctx, config, diags); diags.HasError() {
		return model, job{}
	}
	return model, model.job(ctx, diags)
}
