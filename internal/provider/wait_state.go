package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

const memoKey = "found"

// memo is what a refresh needs besides the outputs. It is part of the state format.
type memo struct {
	UID       k8stypes.UID `json:"uid"`
	Published []string     `json:"published"`
}

// privateState is the framework's store for data that users do not see.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func remember(ctx context.Context, found *wait.Found, private privateState, diags *diag.Diagnostics) {
	data, err := json.Marshal(memo{UID: found.UID, Published: endpoint.Strings(found.Published)})
	if err != nil {
		diags.AddError("Cannot save the endpoint", err.Error())
		return
	}
	diags.Append(private.SetKey(ctx, memoKey, data)...)
}

// recall rebuilds the last result from the state.
func recall(ctx context.Context, out outputs, private privateState, diags *diag.Diagnostics) *wait.Found {
	saved := memo{Published: stringsOf(out.Addresses)}
	data, problems := private.GetKey(ctx, memoKey)
	diags.Append(problems...)
	// Without a memo, as in a hand-edited state, the outputs are enough to go on.
	_ = json.Unmarshal(data, &saved)

	found := &wait.Found{UID: saved.UID, Published: endpoint.ParseAddresses(saved.Published...), Endpoint: endpoint.Endpoint{
		Via: endpoint.Via(out.Via.ValueString()), URL: endpoint.ParseURL(out.URL.ValueString()), URLs: map[string]endpoint.URL{},
		HostHeader: out.HostHeader.ValueString(), ClusterURL: endpoint.ParseURL(out.ClusterURL.ValueString()),
		Addresses: endpoint.ParseAddresses(stringsOf(out.Addresses)...),
	}}
	found.Address, _ = endpoint.ParseAddress(out.Address.ValueString())
	for key, url := range stringMapOf(out.URLs) {
		found.URLs[key] = endpoint.ParseURL(url)
	}
	if names, ok := out.DNS.Attributes()["names"].(types.List); ok {
		found.Names = stringsOf(names)
	}
	return found
}
