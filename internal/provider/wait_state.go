package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// stored is all that the resource knows between two runs. It is zero before the first.
type stored struct {
	// values are the arguments and outputs in the state.
	values spec.Values
	memo
}

// memo is the private part of the state, and so of its format.
type memo struct {
	UID       types.UID `json:"uid"`
	Published []string  `json:"published"`
	WaysIn    []string  `json:"ways_in,omitempty"`
	Observed  bool      `json:"observed,omitempty"`
	// ProbeScheme is what the probe block implied, which the state cannot tell once write-only arguments had a part in it.
	ProbeScheme string `json:"probe_scheme,omitempty"`

	// Found has the last wait's result where the state, bound by the plan, could not take all of it.
	Found spec.Values `json:"found,omitempty"`
	// Next has the outputs that the next wait is expected to give, while ready is false. A plan is made
	// again during its apply and must come out the same, so it takes them from here and never from the cluster.
	Next spec.Values `json:"next,omitempty"`
	// Doubted is an endpoint that must not be planned, for a reason that a refresh may be unable to see.
	Doubted string `json:"doubted,omitempty"`
}

// identity is what tells one endpoint from another, in Doubted.
func identity(outputs spec.Values) string {
	if isInside(outputs) {
		return outputs["url"].Text
	}
	return outputs["url"].Text + " at " + outputs["address"].Text
}

func isInside(outputs spec.Values) bool { return outputs["via"].Text == string(endpoint.ViaCluster) }

// resultOf picks the outputs that describe the endpoint and its object, not how the wait went.
func resultOf(values spec.Values) spec.Values {
	result := spec.EndpointOutputs.From(values)
	result["id"], result["object_name"] = values["id"], values["object_name"]
	return result
}

func (s stored) isReady() bool   { return s.values["ready"].IsTrue() }
func (s stored) hasResult() bool { return s.values["url"].IsKnown() }

// lastResult returns the outputs of the last wait that passed.
func (s stored) lastResult() spec.Values {
	if s.Found != nil {
		return s.Found
	}
	return resultOf(s.values)
}

// lastFound is lastResult as the engine gave it.
func (s stored) lastFound() *wait.Found {
	found := &wait.Found{
		Endpoint: spec.StoredEndpoint(s.lastResult()), UID: s.UID, Published: endpoint.ParseAddresses(s.Published...), Observed: s.Observed,
		WaysIn: endpoint.ParseAddresses(s.WaysIn...),
	}
	// Without a memo, as in a hand-edited state, the outputs are enough to go on.
	if len(found.Published) == 0 {
		found.Published = found.Addresses
	}
	return found
}

// query returns the one that led to the stored result.
func (s stored) query() endpoint.Query {
	query := s.stayingOutside(configOf(s.values).Query)
	query.ProbeScheme = cmp.Or(s.ProbeScheme, query.ProbeScheme)
	return query
}

// stayingOutside stops from = "auto" from turning inward, and so from giving up rule_host as the host, once there is an outside result.
func (s stored) stayingOutside(query endpoint.Query) endpoint.Query {
	if query.From == endpoint.FromAuto && query.RuleHost != "" && s.hasResult() && !isInside(s.values) {
		query.From = endpoint.FromOutside
	}
	return query
}

// outdated turns ready off. The other outputs stay, so that dependants see no change before a wait has passed.
func (s stored) outdated(because string, next spec.Values) stored {
	s.values = overlaid(s.values, spec.Values{
		"ready": spec.FlagOf(false), "reason": spec.TextOf("The stored endpoint must be checked again: " + because + "."),
	})
	s.Next = next
	return s
}

func overlaid(values, over spec.Values) spec.Values {
	all := spec.Values{}
	maps.Copy(all, values)
	maps.Copy(all, over)
	return all
}

// configOf ignores faults. Those of a plan are reported by validation, and stored arguments were
// valid once: a stricter rule in a later version must not block a destroy.
func configOf(values spec.Values) spec.Config {
	config, _ := spec.Resource.Parse(values)
	return config
}

const memoKey = "found"

// privateState is the framework's store for data that users do not see.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func load(ctx context.Context, values spec.Values, private privateState, diags *diag.Diagnostics) stored {
	data, problems := private.GetKey(ctx, memoKey)
	diags.Append(problems...)
	var saved memo
	if values == nil || json.Unmarshal(data, &saved) != nil {
		return stored{values: values}
	}
	return stored{values, saved}
}

func (m memo) save(ctx context.Context, private privateState, diags *diag.Diagnostics) {
	data, err := json.Marshal(m)
	if err != nil {
		diags.AddError("Cannot save the endpoint", err.Error())
		return
	}
	diags.Append(private.SetKey(ctx, memoKey, data)...)
}
