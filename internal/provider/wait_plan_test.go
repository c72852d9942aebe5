package provider

import (
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"sigs.k8s.io/yaml"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

var block = regexp.MustCompile(`(retry|probe): (\{(?:[^{}]|\{[^{}]*\})*\})`)

// written reads a resource's attributes, written as YAML.
func written(t *testing.T, arguments string) tftypes.Value {
	var described resource.SchemaResponse
	new(waitResource).Schema(t.Context(), resource.SchemaRequest{}, &described)
	arguments = block.ReplaceAllString(arguments, "$1: [$2]")
	asJSON, err := yaml.YAMLToJSON([]byte("{" + arguments + "}"))
	if err != nil {
		t.Fatal(err)
	}
	raw, err := tfprotov6.RawState{JSON: asJSON}.Unmarshal(described.Schema.Type().TerraformType(t.Context()))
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

// A host that is planned but not delivered would fail the apply.
func TestPlannedHost(t *testing.T) {
	const ingress = "kind: ing, name: web, rule_host: Shop.Test, "
	for _, c := range []struct {
		arguments, stored string
		inPod, known      bool
	}{
		{known: true},
		{arguments: "from: cluster"},
		{arguments: "on_failure: warn"},
		{arguments: "on_failure: warn", stored: "shop.test", known: true},
		{arguments: "on_failure: warn, expect_exposure: public", stored: "shop.test"},
		{inPod: true},
		{inPod: true, stored: "shop.test", known: true},
		{inPod: true, arguments: "from: outside", known: true},
	} {
		t.Setenv("KUBERNETES_SERVICE_PORT", "443")
		t.Setenv("KUBERNETES_SERVICE_HOST", map[bool]string{true: "10.96.0.1"}[c.inPod])
		plan, state := valuesOf(written(t, ingress+c.arguments)), valuesOf(written(t, ingress))
		state["host"], state["url"] = spec.TextOrAbsent(c.stored), spec.TextOrAbsent(c.stored)
		if got := plannedHost(plan, state); (got.Text == "shop.test") != c.known {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestWhatAFailedWaitMayKeep(t *testing.T) {
	state := valuesOf(written(t, "name: web, url: http://203.0.113.7, exposure: public"))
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
