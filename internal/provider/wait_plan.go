package provider

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// ModifyPlan makes the outputs unknown exactly when the apply will wait.
func (r *waitResource) ModifyPlan(_ context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	plan, state := valuesOf(req.Plan.Raw), valuesOf(req.State.Raw)
	outputs := spec.WaitOutputs.From(state)
	if !state["ready"].IsTrue() || !waitsForTheSame(plan, state) {
		outputs = spec.WaitOutputs.Unknown()
		outputs["host"] = plannedHost(plan, state)
	}
	resp.Plan.Raw = withOutputs(req.Plan.Raw, outputs)
}

// configOf ignores faults. Those of a plan are reported by validation, and stored arguments were
// valid once: a stricter rule in a later version must not block a destroy.
func configOf(values spec.Values) spec.Config {
	config, _ := spec.Resource.Parse(values)
	return config
}

// waitsForTheSame leaves out the arguments that only say how to wait.
func waitsForTheSame(plan, state spec.Values) bool {
	return !slices.ContainsFunc(spec.Resource.Arguments, func(a spec.Argument[spec.Config]) bool {
		return !slices.Contains([]string{"timeout", "on_failure", "retry"}, a.Name) && !plan[a.Name].Equal(state[a.Name])
	})
}

// plannedHost is rule_host wherever the apply is sure to give it, because an unknown name would replace a DNS record.
func plannedHost(plan, state spec.Values) spec.Value {
	config := configOf(plan)
	host, from := spec.TextOf(config.Query.RuleHost), config.Query.From
	asBefore := state["host"].Equal(host)
	mayBeNull := (config.OnlyWarn || plan["on_failure"].Unknown) && (!asBefore || !plan["expect_exposure"].IsAbsent() || !mayKeep(plan, state))
	mayBeInside := plan["from"].Unknown || from == endpoint.FromCluster || (from == endpoint.FromAuto && cluster.InPod() && !asBefore)
	if config.Query.RuleHost == "" || mayBeNull || mayBeInside {
		return spec.Value{Unknown: true}
	}
	return host
}

// mayKeep reports whether the stored result may outlive a failed wait: it must be of the same object, and of the exposure now asked for.
func mayKeep(plan, state spec.Values) bool {
	for _, name := range []string{"kind", "namespace", "name", "selector", "address_scope", "expect_exposure"} {
		if plan[name].Unknown {
			return false
		}
	}
	now, before := configOf(plan), configOf(state)
	wanted := cmp.Or(now.Expect, now.Query.Scope)
	return state["url"].IsKnown() && now.Query.Subject() == before.Query.Subject() && (wanted == "" || string(wanted) == state["exposure"].Text)
}

// keepingHost stops from = "auto" from turning inward once rule_host is planned or stored as the host.
func keepingHost(query endpoint.Query, host spec.Value) endpoint.Query {
	if query.From == endpoint.FromAuto && query.RuleHost != "" && host.Text == query.RuleHost {
		query.From = endpoint.FromOutside
	}
	return query
}
