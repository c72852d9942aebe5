package provider

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"sigs.k8s.io/yaml"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

var block = regexp.MustCompile(`(retry|probe): (\{(?:[^{}]|\{[^{}]*\})*\})`)

// written reads a resource's attributes, written as YAML.
func written(t testing.TB, arguments string) tftypes.Value {
	arguments = block.ReplaceAllString(arguments, "$1: [$2]")
	asJSON, err := yaml.YAMLToJSON([]byte("{" + arguments + "}"))
	if err != nil {
		t.Fatal(err)
	}
	raw, err := tfprotov6.RawState{JSON: asJSON}.Unmarshal(waitType())
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestFaultsKeepTheirSeverityAndPlace(t *testing.T) {
	var diags diag.Diagnostics
	parse(spec.Resource, written(t, `name: web, min_backends: 1.5, probe: {behind_cdn: true}`), &diags)
	want := diag.Diagnostics{
		diag.NewAttributeErrorDiagnostic(path.Root("min_backends"), "Invalid min_backends",
			"min_backends must be a whole number from 0 to 2147483647, not 1.5."),
		diag.NewAttributeWarningDiagnostic(path.Root("probe").AtListIndex(0).AtName("behind_cdn"), "Unused probe.behind_cdn",
			`probe.behind_cdn has no effect unless until = "live".`),
	}
	if !diags.Equal(want) {
		t.Errorf("got %v", diags)
	}
}

// TestPlannedOutputs gives, for a state and new arguments, the outputs that the plan knows.
func TestPlannedOutputs(t *testing.T) {
	const (
		ingress = "kind: ing, name: web, rule_host: Shop.Test, "
		outside = ingress + "ready: true, id: Ingress/default/web, object_name: web, " +
			"url: http://shop.test, host: shop.test, exposure: public"
		guarded = outside + ", expect_exposure: public"
		names   = "id object_name"
		result  = names + " host url exposure"
	)
	for _, c := range []struct{ state, plan, known string }{
		{plan: "name: web", known: names},
		{plan: "selector: a=b"},
		{plan: "kind: APIServer", known: names},
		{plan: ingress, known: names + " host"},
		{plan: ingress + "from: cluster", known: names},
		{plan: ingress + "on_failure: warn", known: names},
		{state: outside, plan: ingress + "timeout: 1m, on_failure: warn, retry: {successes: 2}", known: result + " ready stage"},
		{state: outside, plan: ingress + "recheck: {a: b}", known: result + " ready"},
		{state: outside, plan: ingress + "wait_for_rollout: true", known: result + " ready"},
		{state: outside, plan: ingress + "recheck: {a: b}, on_failure: warn", known: result},
		{state: outside, plan: ingress + "recheck: {a: b}, triggers: {a: b}", known: names + " host"},
		{state: outside, plan: ingress + "recheck: {a: b}, probe: {path: /up}", known: names + " host"},
		{state: outside, plan: ingress + "triggers: {a: b}, on_failure: warn", known: names + " host"},
		{state: outside + ", via: cluster", plan: ingress + "triggers: {a: b}", known: names},
		{state: strings.Replace(outside, "public", "unknown", 1), plan: ingress + "recheck: {a: b}", known: names + " host url ready"},
		{state: guarded, plan: ingress + "expect_exposure: public, recheck: {a: b}", known: result + " ready"},
		{state: guarded, plan: ingress + "expect_exposure: public, recheck: {a: b}, on_failure: warn", known: names},
	} {
		var state stored
		if c.state != "" {
			state.values = valuesOf(written(t, c.state))
		}
		outputs := plannedOutputs(valuesOf(written(t, c.plan)), state)
		known := slices.DeleteFunc(strings.Fields(result+" ready stage"), func(name string) bool { return outputs[name].Unknown })
		if got := strings.Join(known, " "); got != c.known {
			t.Errorf("from {%s} to {%s}: knows %q, want %q", c.state, c.plan, got, c.known)
		}
	}
}

func TestWhatAFailedWaitMayKeep(t *testing.T) {
	state := stored{values: valuesOf(written(t, "name: web, url: http://203.0.113.7, exposure: public"))}
	for arguments, want := range map[string]bool{
		"name: web, kind: svc, expect_exposure: public": true,
		"name: other":                          false,
		"name: web, namespace: other":          false,
		"name: web, address_scope: internal":   false,
		"name: web, expect_exposure: internal": false,
	} {
		if mayKeep(valuesOf(written(t, arguments)), state) != want {
			t.Errorf("%s: want %v", arguments, want)
		}
	}
}
