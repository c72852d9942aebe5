package provider

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"sigs.k8s.io/yaml"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

var block = regexp.MustCompile(`(retry|probe): (\{(?:[^{}]|\{[^{}]*\})*\})`)

// parseArguments reads a resource's arguments, written as YAML.
func parseArguments(t *testing.T, arguments string) (waitModel, job, diag.Diagnostics) {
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
	var diags diag.Diagnostics
	model, j := parse[waitModel](t.Context(), tfsdk.Config{Schema: described.Schema, Raw: raw}, &diags)
	return model, j, diags
}

func TestDefaults(t *testing.T) {
	_, j, diags := parseArguments(t, "name: web")
	q := j.Query
	if diags.HasError() || q.Kind != endpoint.Service || q.Namespace != "default" || q.From != endpoint.FromAuto || q.MinBackends != 1 ||
		j.Until != endpoint.StageReachable || j.Timeout != 10*time.Minute || j.onlyWarn || j.Probe.Given || j.Probe.Timeout != 5*time.Second ||
		j.Retry != (spec.Retry{Interval: 100 * time.Millisecond, MaxInterval: time.Second, Successes: 1}) ||
		j.TimeoutSet {
		t.Errorf("got %+v, %v", j, diags)
	}
	_, j, diags = parseArguments(t, `name: web, kind: KSVC, until: Live, timeout: 10m, retry: {interval: 5s}, probe: {path: /up}`)
	if diags.HasError() || j.Query.Kind != endpoint.KnativeService || j.Until != endpoint.StageLive || j.Retry.MaxInterval != 5*time.Second ||
		j.Query.ProbeScheme != "http" || !j.TimeoutSet {
		t.Errorf("got %+v, %v", j, diags)
	}
}

func TestBadArguments(t *testing.T) {
	ca := pki.NewCA("ca")
	for arguments, want := range map[string]string{
		`name: null`:                          "name or selector is required",
		`selector: a=b`:                       "selector conflicts with name",
		`name: shop/web`:                      "name must be a Kubernetes name",
		`namespace: ""`:                       "namespace must not be empty",
		`name: null, selector: " "`:           "selector must not be empty",
		`until: ready`:                        `until must be "address", "backends", "reachable" or "live", not "ready"`,
		`timeout: "300"`:                      `timeout needs a unit: write "300s"`,
		`timeout: 1d`:                         `timeout must be a duration such as "90s"`,
		`timeout: -1s`:                        "timeout must be at least 0s",
		`service_port: "70000"`:               "service_port must be a name in lower case, or a number from 1 to 65535",
		`rule_host: a.test`:                   "rule_host does not apply to the kind Service",
		`kind: ing, listener: web`:            "listener does not apply to the kind Ingress",
		`kind: gtw, min_backends: 1`:          "min_backends does not apply to the kind Gateway",
		`kind: ing, rule_host: "*.a.test"`:    "rule_host must be a hostname",
		`kind: ing, rule_host: "http://a"`:    "rule_host must be a hostname",
		`kind: ing, ingress_controller: edge`: `ingress_controller must be a Service's "namespace/name"`,
		`external_address: "a.test:80"`:       "external_address must be a hostname or a unicast IP address",
		`external_address: 0.0.0.0`:           "external_address must be",
		`external_port: 0`:                    "external_port must be from 1 to 65535",
		`external_port: 80, from: cluster`:    `external_port has no effect with from = "cluster"`,
		`url_scheme: "https://"`:              "url_scheme must be a scheme",
		`min_backends: -1`:                    "min_backends must be from 0",

		`external_address: 10.0.0.1, ip_family: ipv6`:        "external_address is 10.0.0.1, which ip_family or address_scope rules out",
		`address_scope: public, expect_exposure: internal`:   "expect_exposure is \"internal\", which address_scope",
		`retry: {interval: 0s}`:                              "retry.interval must be at least 1ms",
		`retry: {interval: 2s, max_interval: 1s}`:            "retry.max_interval must not be below retry.interval",
		`retry: {successes: 3, max_attempts: 2}`:             "retry.successes is 3, but retry.max_attempts allows only 2",
		`retry: {stable_for: 5s, max_attempts: 10}`:          "retry.stable_for takes more than the 10 attempts",
		`timeout: 5s, retry: {stable_for: 5s}`:               "retry.stable_for must be shorter than timeout",
		`timeout: 0s, retry: {successes: 2}`:                 "retry.successes is 2",
		`timeout: 2s, retry: {interval: 3s, stable_for: 1s}`: "retry.stable_for must be shorter than timeout",
		`retry: [{}, {}]`:                                    "retry may be given only once",
		`until: address, min_backends: 2`:                    "min_backends has no effect",
		`until: backends, probe: {path: /}`:                  "probe has no effect",
		`probe: {behind_cdn: true}`:                          "probe.behind_cdn has no effect",
		`probe: {path: healthz}`:                             "probe.path must be a path",
		`probe: {status: ["2x"]}`:                            `probe.status is unusable: "2x"`,
		`probe: {status: []}`:                                "probe.status must list at least one",
		`probe: {body_regex: "("}`:                           "probe.body_regex must be a regular expression",
		`probe: {headers: {A: "secret\nB: c"}}`:              "probe.headers has a value with a line break",
		`probe: {protocol: tcp, path: /}`:                    `probe.path does not apply to the protocol "tcp"`,
		`probe: {ca_certificate: ca.pem}`:                    "probe.ca_certificate is unusable",
		`probe: {client_key: secret}`:                        "probe.client_certificate and probe.client_key must be given together",

		"probe: {client_key: secret, client_certificate: " + strconv.Quote(ca.CertificatePEM) + "}": "probe.client_key is unusable",
	} {
		if !strings.HasPrefix(arguments, "name:") {
			arguments = "name: web, " + arguments
		}
		_, _, diags := parseArguments(t, arguments)
		if len(diags) != 1 || !strings.HasPrefix(diags[0].Detail(), want) || strings.Contains(diags[0].Detail(), "secret") {
			t.Errorf("%s: got %v, want %q", arguments, diags, want)
		}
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
		plan, _, _ := parseArguments(t, ingress+c.arguments)
		state, _, _ := parseArguments(t, ingress)
		state.Host, state.URL = textOrNull(c.stored), textOrNull(c.stored)
		if got := plan.plannedHost(t.Context(), state); (got.ValueString() == "shop.test") != c.known {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestWhatAFailedWaitMayKeep(t *testing.T) {
	state, _, _ := parseArguments(t, "name: web, url: http://203.0.113.7, exposure: public")
	for arguments, want := range map[string]bool{
		"name: web, kind: svc, expect_exposure: public": true,
		"name: other":                          false,
		"name: web, namespace: other":          false,
		"name: web, address_scope: internal":   false,
		"name: web, expect_exposure: internal": false,
	} {
		if plan, _, _ := parseArguments(t, arguments); plan.mayKeep(t.Context(), state) != want {
			t.Errorf("%s: want %v", arguments, want)
		}
	}
}
