package provider

import (
	"bytes"
	"context"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// server is the framework's, except where a method here says why not.
type server struct {
	frameworkServer
}

type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ActionServer
}

func newServer(p provider.Provider) tfprotov6.ProviderServer {
	return server{providerserver.NewProtocol6(p)().(frameworkServer)} //nolint:forcetypeassert // Every test would panic.
}

var waitType = sync.OnceValue(func() tftypes.Type {
	var described resource.SchemaResponse
	new(runner).endpointResource().Schema(context.Background(), resource.SchemaRequest{}, &described)
	return described.Schema.Type().TerraformType(context.Background())
})

// PlanResourceChange skips the framework for a wait that is ready and unchanged. The framework copies the whole schema
// for every attribute on each of its many passes, and so spends most of a refresh's CPU on finding that there is
// nothing to do.
func (s server) PlanResourceChange(
	ctx context.Context, req *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName == "k8sreach_wait" && isReadyAndUnchanged(req.PriorState, req.ProposedNewState) {
		return &tfprotov6.PlanResourceChangeResponse{PlannedState: req.PriorState, PlannedPrivate: req.PriorPrivate}, nil
	}
	return s.frameworkServer.PlanResourceChange(ctx, req)
}

func isReadyAndUnchanged(prior, proposed *tfprotov6.DynamicValue) bool {
	if prior == nil || proposed == nil {
		return false
	}
	if len(prior.MsgPack) == 0 || !bytes.Equal(prior.MsgPack, proposed.MsgPack) {
		return false
	}
	state, err := prior.Unmarshal(waitType())
	return err == nil && spec.OutputReady.In(valuesOf(state)).IsTrue()
}
