package provider

import (
	"bytes"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

const (
	storedArguments = "name: web, retry: [], probe: [], "
	storedOutputs   = `url: "http://203.0.113.1", port: 80, addresses: [203.0.113.1], urls: {http: "http://203.0.113.1"}, stage: reachable,
  dns: {type: A, values: [203.0.113.1], rdata: [203.0.113.1], a: [203.0.113.1], aaaa: [], names: []}, `
)

func planRequest(t testing.TB, ready, change string) *tfprotov6.PlanResourceChangeRequest {
	encoded := func(attributes string) *tfprotov6.DynamicValue {
		value, err := tfprotov6.NewDynamicValue(waitType(), written(t, attributes))
		if err != nil {
			t.Fatal(err)
		}
		return &value
	}
	return &tfprotov6.PlanResourceChangeRequest{
		TypeName: "k8sreach_wait", Config: encoded(storedArguments + change),
		PriorState:       encoded(storedArguments + storedOutputs + ready),
		ProposedNewState: encoded(storedArguments + storedOutputs + ready + change),
		PriorPrivate:     []byte(`{"found":"e30="}`),
	}
}

var servers = map[string]tfprotov6.ProviderServer{"ours": newServer(New("test")), "framework": providerserver.NewProtocol6(New("test"))()}

func TestServerPlansAsTheFrameworkDoes(t *testing.T) {
	for _, c := range []struct{ ready, change string }{{"ready: true, ", ""}, {"ready: false, ", ""},
		{"ready: true, ", "triggers: {a: b}"}} {
		var plans []*tfprotov6.PlanResourceChangeResponse
		for _, server := range servers {
			plan, err := server.PlanResourceChange(t.Context(), planRequest(t, c.ready, c.change))
			if err != nil || len(plan.Diagnostics) > 0 {
				t.Fatal(err, plan.Diagnostics)
			}
			plans = append(plans, plan)
		}
		if !bytes.Equal(plans[0].PlannedState.MsgPack, plans[1].PlannedState.MsgPack) ||
			!bytes.Equal(plans[0].PlannedPrivate, plans[1].PlannedPrivate) {
			t.Errorf("%+v: the plans differ", c)
		}
	}
}

func BenchmarkUnchangedPlan(b *testing.B) {
	request := planRequest(b, "ready: true, ", "")
	for name, server := range servers {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := server.PlanResourceChange(b.Context(), request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
