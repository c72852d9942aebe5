package provider

import (
	"cmp"
	"maps"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

var unknown = spec.Value{Unknown: true}

// plannedOutputs leaves unknown what the apply may change, and stage exactly when it will wait.
//
// Terraform asks again during the apply, perhaps on another machine, and demands every value that was known.
// So this reads nothing but its arguments, and no output may turn unknown because an argument has become known.
func plannedOutputs(plan spec.Values, state stored) spec.Values {
	effect := spec.EffectOf(plan, state.values)
	if effect == spec.NoWait && state.isReady() {
		return spec.WaitOutputs.From(state.values)
	}

	outputs, config := spec.WaitOutputs.Unknown(), configOf(plan)
	mayWarn := config.OnlyWarn || plan["on_failure"].Unknown
	// A kind may have neither a name nor a selector.
	isNamed := config.Query.Name != "" || (plan["name"].IsAbsent() && plan["selector"].IsAbsent())
	if query := config.Query; query.Kind != "" && !plan["namespace"].Unknown && isNamed {
		outputs["id"], outputs["object_name"] = spec.TextOf(spec.ID(query, query.Name)), spec.TextOrAbsent(query.Name)
	}
	expected := expectedResult(state)
	if effect == spec.NewResult || expected == nil || (mayWarn && !survivesFailure(expected, plan, state)) {
		outputs["host"] = plannedHost(plan, state, mayWarn)
		return outputs
	}

	maps.Copy(outputs, expected)
	// It takes a lookup to judge a new name, or one that did not resolve before.
	if outputs["exposure"].Text == string(endpoint.UnknownExposure) {
		outputs["exposure"] = unknown
	}
	// An in-cluster URL has a Service's name, and behind it may be the very pods that a release replaces.
	if isInside(expected) {
		outputs["address"], outputs["addresses"] = unknown, unknown
	}
	// The wait tries again the addresses that the last one left out of the record.
	if len(spec.StoredEndpoint(expected).LeftOut) > 0 {
		outputs["dns"] = withUnknownValues(expected["dns"])
	}
	if !mayWarn {
		outputs["ready"], outputs["reason"] = spec.FlagOf(true), spec.Value{}
	}
	return outputs
}

// withUnknownValues keeps a record's names and its type known where it can, since a change of either replaces the record.
func withUnknownValues(dns spec.Value) spec.Value {
	if !dns.IsKnown() {
		return unknown
	}
	fields := overlaid(dns.Map, spec.Values{"values": unknown, "rdata": unknown, "a": unknown, "aaaa": unknown})
	if fields["type"].Text != "A" {
		fields["type"] = unknown
	}
	return spec.MapOf(fields)
}

// expectedResult returns the outputs that a wait with the stored arguments should give, or nil.
func expectedResult(state stored) spec.Values {
	expected := state.Next
	if state.isReady() {
		expected = resultOf(state.values)
	}
	if identity(expected) == state.Doubted {
		return nil
	}
	return expected
}

// survivesFailure reports whether a wait that only warns would leave the expected outputs in the state even if it failed.
// It must never hand out an endpoint that no wait has passed, nor one of the wrong exposure.
func survivesFailure(expected, plan spec.Values, state stored) bool {
	return plan["expect_exposure"].IsAbsent() &&
		maps.EqualFunc(spec.EndpointOutputs.From(expected), spec.EndpointOutputs.From(state.values), spec.Value.Equal)
}

// plannedHost is rule_host wherever the apply should give it, because an unknown name would replace a DNS record.
func plannedHost(plan spec.Values, state stored, mayWarn bool) spec.Value {
	query := configOf(plan).Query
	host := spec.TextOf(query.RuleHost)
	mayBeNull := mayWarn && (!state.values["host"].Equal(host) || !plan["expect_exposure"].IsAbsent() || !mayKeep(plan, state))
	outside := query.From == endpoint.FromOutside || (query.From == endpoint.FromAuto && !isInside(state.values))
	if query.RuleHost == "" || mayBeNull || !outside {
		return unknown
	}
	return host
}

// mayKeep reports whether the stored result may outlive a failed wait: it must be of the same object, and of the exposure now asked for.
func mayKeep(plan spec.Values, state stored) bool {
	for _, name := range []string{"kind", "namespace", "name", "selector", "address_scope", "expect_exposure"} {
		if plan[name].Unknown {
			return false
		}
	}
	now := configOf(plan)
	wanted := cmp.Or(now.Expect, now.Query.Scope)
	return state.hasResult() && now.Query.Subject() == state.query().Subject() &&
		(wanted == "" || string(wanted) == state.values["exposure"].Text)
}
