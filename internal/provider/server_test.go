package provider

import (
	"bytes"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

const (
	storedArguments = "name: web, retry: [], probe: [], "
	storedOutputs   = `url: "http://203.0.113.1", port: 80, addresses: [203.0.113.1], urls: {http: "http://203.0.113.1"}, stage: reachable,
  dns: {type: A, values: [203.0.113.1], rdata: [203.0.113.1], a: [203.0.113.1], aaaa: [], names: []}, `
)

func dynamicValue(t testing.TB, value tftypes.Value) *tfprotov6.DynamicValue {
	encoded, err := tfprotov6.NewDynamicValue(value.Type(), value)
	if err != nil {
		t.Fatal(err)
	}
	return &encoded
}

func planRequest(t testing.TB, ready, change string) *tfprotov6.PlanResourceChangeRequest {
	return &tfprotov6.PlanResourceChangeRequest{
		TypeName:         "k8sreach_wait",
		Config:           dynamicValue(t, written(t, storedArguments+change)),
		PriorState:       dynamicValue(t, written(t, storedArguments+storedOutputs+ready)),
		ProposedNewState: dynamicValue(t, written(t, storedArguments+storedOutputs+ready+change)),
		PriorPrivate:     []byte(`{"found":"e30="}`),
	}
}

var servers = map[string]tfprotov6.ProviderServer{"ours": newServer("test"), "framework": providerserver.NewProtocol6(New("test"))()}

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

func TestServerPlansACreateAsTheFrameworkDoes(t *testing.T) {
	for _, arguments := range []string{
		storedArguments,
		storedArguments + "kind: Ingress, rule_host: shop.test, recheck: {a: b}",
		storedArguments + "on_failure: warn",
		"selector: a=b, retry: [{successes: 2}], probe: [{path: /healthz, headers: {a: b}}]",
		"name: web, retry: [], probe: [{headers_wo: {Authorization: secret}}]",
	} {
		config, _ := tfprotov6.NewDynamicValue(waitType(), written(t, arguments))
		none, _ := tfprotov6.NewDynamicValue(waitType(), tftypes.NewValue(waitType(), nil))
		request := &tfprotov6.PlanResourceChangeRequest{TypeName: "k8sreach_wait", Config: &config, ProposedNewState: &config, PriorState: &none}
		var plans [][]byte
		for _, server := range servers {
			plan, err := server.PlanResourceChange(t.Context(), request)
			if err != nil || len(plan.Diagnostics) > 0 {
				t.Fatal(err, plan.Diagnostics)
			}
			plans = append(plans, plan.PlannedState.MsgPack)
		}
		if !bytes.Equal(plans[0], plans[1]) || bytes.Contains(plans[0], []byte("secret")) {
			t.Errorf("%s: the plans are %q and %q", arguments, plans[0], plans[1])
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
