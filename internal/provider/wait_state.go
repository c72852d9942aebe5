package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

const memoKey = "found"

// memo is what a refresh needs besides the outputs. It is part of the state format.
type memo struct {
	UID       k8stypes.UID `json:"uid"`
	Published []string     `json:"published"`
	// ProbeScheme is what the probe block implied, which the state cannot tell once write-only arguments had a part in it.
	ProbeScheme string `json:"probe_scheme,omitempty"`
}

// privateState is the framework's store for data that users do not see.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func remember(ctx context.Context, found *wait.Found, probeScheme string, private privateState, diags *diag.Diagnostics) {
	data, err := json.Marshal(memo{UID: found.UID, Published: endpoint.Strings(found.Published), ProbeScheme: probeScheme})
	if err != nil {
		diags.AddError("Cannot save the endpoint", err.Error())
		return
	}
	diags.Append(private.SetKey(ctx, memoKey, data)...)
}

// recall rebuilds the last result from the state.
func recall(ctx context.Context, state spec.Values, private privateState, diags *diag.Diagnostics) (_ *wait.Found, probeScheme string) {
	saved := memo{Published: state["addresses"].Strings()}
	data, problems := private.GetKey(ctx, memoKey)
	diags.Append(problems...)
	// Without a memo, as in a hand-edited state, the outputs are enough to go on.
	_ = json.Unmarshal(data, &saved)
	return &wait.Found{Endpoint: spec.StoredEndpoint(state), UID: saved.UID, Published: endpoint.ParseAddresses(saved.Published...)}, saved.ProbeScheme
}
