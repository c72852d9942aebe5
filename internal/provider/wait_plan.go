package provider

import (
	"cmp"
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// ModifyPlan makes the outputs unknown exactly when the apply will wait.
func (r *waitResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var plan, state waitModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	}
	if resp.Diagnostics.HasError() {
		return
	}
	if state.Ready.ValueBool() && reflect.DeepEqual(plan.whatIsWaitedFor(), state.whatIsWaitedFor()) {
		plan.outputs = state.outputs
	} else {
		plan.outputs = unknownOutputs()
		plan.Host = plan.plannedHost(ctx, state)
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
}

// whatIsWaitedFor leaves out the outputs and the arguments that only say how to wait.
func (m waitModel) whatIsWaitedFor() waitModel {
	m.outputs, m.Timeout, m.OnFailure, m.Retry = outputs{}, types.String{}, types.String{}, types.List{}
	return m
}

// plannedHost is rule_host wherever the apply is sure to give it, because an unknown name would replace a DNS record.
func (m waitModel) plannedHost(ctx context.Context, state waitModel) types.String {
	j := m.job(ctx, &diag.Diagnostics{})
	host := types.StringValue(j.Query.RuleHost)
	asBefore := state.Host.Equal(host)
	mayBeNull := (j.onlyWarn || m.OnFailure.IsUnknown()) && (!asBefore || !m.ExpectExposure.IsNull() || !m.mayKeep(ctx, state))
	mayBeInside := m.From.IsUnknown() || j.Query.From == endpoint.FromCluster || (j.Query.From == endpoint.FromAuto && cluster.InPod() && !asBefore)
	if j.Query.RuleHost == "" || mayBeNull || mayBeInside {
		return types.StringUnknown()
	}
	return host
}

// mayKeep reports whether the stored result may outlive a failed wait: it must be of the same object, and of the exposure now asked for.
func (m waitModel) mayKeep(ctx context.Context, state waitModel) bool {
	for _, value := range []types.String{m.Kind, m.Namespace, m.Name, m.Selector, m.AddressScope, m.ExpectExposure} {
		if value.IsUnknown() {
			return false
		}
	}
	now, before := m.job(ctx, &diag.Diagnostics{}), state.job(ctx, &diag.Diagnostics{})
	wanted := cmp.Or(now.Expect, now.Query.Scope)
	return !state.URL.IsNull() && now.Query.Subject() == before.Query.Subject() && (wanted == "" || string(wanted) == state.Exposure.ValueString())
}

// keepingHost stops from = "auto" from turning inward once rule_host is planned or stored as the host.
func keepingHost(query endpoint.Query, host types.String) endpoint.Query {
	if query.From == endpoint.FromAuto && query.RuleHost != "" && host.ValueString() == query.RuleHost {
		query.From = endpoint.FromOutside
	}
	return query
}
