package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/lifecycle"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

// server is the framework's, except where a method here says why not.
type server struct {
	frameworkServer
	runner *runner
}

type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ActionServer
}

func newServer(version string) tfprotov6.ProviderServer {
	p := &k8sreach{version: version, runner: &runner{}}
	framework := providerserver.NewProtocol6(p)().(frameworkServer) //nolint:forcetypeassert // Every test would panic.
	return server{frameworkServer: framework, runner: p.runner}
}

var waitType = sync.OnceValue(func() tftypes.Type {
	var described resource.SchemaResponse
	new(runner).endpointResource().Schema(context.Background(), resource.SchemaRequest{}, &described)
	return described.Schema.Type().TerraformType(context.Background())
})

// PlanResourceChange skips the framework for the two usual plans of k8sreach_wait. The framework copies the whole
// schema for every attribute on each of its many passes, which took over a third of the provider's CPU.
func (s server) PlanResourceChange(
	ctx context.Context, req *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName != "k8sreach_wait" || req.PriorState == nil || req.ProposedNewState == nil {
		return s.frameworkServer.PlanResourceChange(ctx, req)
	}
	prior, err := req.PriorState.Unmarshal(waitType())
	if err != nil {
		return nil, err
	}
	isUnchanged := len(req.PriorState.MsgPack) > 0 && bytes.Equal(req.PriorState.MsgPack, req.ProposedNewState.MsgPack)
	if isUnchanged && spec.OutputReady.In(valuesOf(prior)).IsTrue() {
		return &tfprotov6.PlanResourceChangeResponse{PlannedState: req.PriorState, PlannedPrivate: req.PriorPrivate}, nil
	}
	if prior.IsNull() {
		return s.planCreate(ctx, req)
	}
	return s.frameworkServer.PlanResourceChange(ctx, req)
}

func (s server) planCreate(
	ctx context.Context, req *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	proposed, err := req.ProposedNewState.Unmarshal(waitType())
	if err != nil {
		return nil, err
	}
	arguments := valuesOf(proposed)
	// The framework takes write-only values out of a plan.
	if proposed.IsNull() || spec.Resource.MayHaveWriteOnly(arguments) {
		return s.frameworkServer.PlanResourceChange(ctx, req)
	}
	rules := lifecycle.ForEndpoint(reportingWaiter{runner: s.runner})
	outputs := rules.Plan(spec.ReadResourceArguments(arguments), lifecycle.EndpointState{})
	planned, err := tfprotov6.NewDynamicValue(waitType(), withOutputs(proposed, outputs))
	return &tfprotov6.PlanResourceChangeResponse{PlannedState: &planned}, err
}

// ReadResource skips the framework, for the same reason, where a refresh of k8sreach_wait has nothing to change or say.
// Any other refresh is then made again by the framework, from what the first has left in the cache.
func (s server) ReadResource(
	ctx context.Context, req *tfprotov6.ReadResourceRequest,
) (*tfprotov6.ReadResourceResponse, error) {
	if req.TypeName == "k8sreach_wait" && req.CurrentState != nil && s.stillHolds(ctx, req) {
		return &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private}, nil
	}
	return s.frameworkServer.ReadResource(ctx, req)
}

func (s server) stillHolds(ctx context.Context, req *tfprotov6.ReadResourceRequest) bool {
	current, err := req.CurrentState.Unmarshal(waitType())
	var private map[string][]byte
	if err != nil || json.Unmarshal(req.Private, &private) != nil {
		return false
	}
	rules := lifecycle.ForEndpoint(reportingWaiter{runner: s.runner})
	stored := rules.Load(valuesOf(current), private[privateKey])
	if stored.Phase != lifecycle.Ready {
		return false
	}
	state, warnings := rules.Refresh(ctx, stored)
	return len(warnings) == 0 && reflect.DeepEqual(state, stored)
}
