package provider

import (
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
)

// Defaults are applied in Go, so that one definition serves all five types.
const (
	defaultNamespace    = "default"
	defaultTimeout      = 10 * time.Minute
	defaultInterval     = 100 * time.Millisecond
	defaultMaxInterval  = time.Second
	defaultProbeTimeout = 5 * time.Second
)

var (
	kinds = slices.Concat(
		choicesOf(endpoint.Service, endpoint.Ingress, endpoint.Gateway, endpoint.HTTPRoute, endpoint.KnativeService),
		choices[endpoint.Kind]{{"svc", endpoint.Service}, {"ing", endpoint.Ingress}, {"gtw", endpoint.Gateway}, {"ksvc", endpoint.KnativeService}})
	families     = choicesOf(endpoint.IPv4, endpoint.IPv6)
	exposures    = choicesOf(endpoint.Public, endpoint.Internal)
	viewpoints   = choicesOf(endpoint.FromAuto, endpoint.FromOutside, endpoint.FromCluster)
	stages       = choicesOf(endpoint.StageAddress, endpoint.StageBackends, endpoint.StageReachable, endpoint.StageLive)
	protocols    = choicesOf(probe.TCP, probe.TLS, probe.HTTP, probe.GRPC)
	onlyWarnings = choices[bool]{{"error", false}, {"warn", true}}
)

// arguments are what every type takes.
type arguments struct {
	Kind              types.String `tfsdk:"kind"`
	Selector          types.String `tfsdk:"selector"`
	Namespace         types.String `tfsdk:"namespace"`
	ServicePort       types.String `tfsdk:"service_port"`
	RuleHost          types.String `tfsdk:"rule_host"`
	RulePath          types.String `tfsdk:"rule_path"`
	Listener          types.String `tfsdk:"listener"`
	IPFamily          types.String `tfsdk:"ip_family"`
	AddressScope      types.String `tfsdk:"address_scope"`
	From              types.String `tfsdk:"from"`
	IngressController types.String `tfsdk:"ingress_controller"`
	NodePortFallback  types.Bool   `tfsdk:"node_port_fallback"`
	ExternalAddress   types.String `tfsdk:"external_address"`
	ExternalPort      types.Int64  `tfsdk:"external_port"`
	URLScheme         types.String `tfsdk:"url_scheme"`
	Until             types.String `tfsdk:"until"`
	MinBackends       types.Int64  `tfsdk:"min_backends"`
	ExpectExposure    types.String `tfsdk:"expect_exposure"`
	Timeout           types.String `tfsdk:"timeout"`
	OnFailure         types.String `tfsdk:"on_failure"`
	Retry             types.List   `tfsdk:"retry"`
	Probe             types.List   `tfsdk:"probe"`
}

// objectArguments are those of the types that wait for one object.
type objectArguments struct {
	arguments
	Name types.String `tfsdk:"name"`
}

type retryArguments struct {
	Interval    types.String `tfsdk:"interval"`
	MaxInterval types.String `tfsdk:"max_interval"`
	MaxAttempts types.Int64  `tfsdk:"max_attempts"`
	Successes   types.Int64  `tfsdk:"successes"`
	StableFor   types.String `tfsdk:"stable_for"`
}

type probeArguments struct {
	Protocol          types.String `tfsdk:"protocol"`
	Path              types.String `tfsdk:"path"`
	Status            types.List   `tfsdk:"status"`
	BodyRegex         types.String `tfsdk:"body_regex"`
	Headers           types.Map    `tfsdk:"headers"`
	VerifyTLS         types.Bool   `tfsdk:"verify_tls"`
	CACertificate     types.String `tfsdk:"ca_certificate"`
	ClientCertificate types.String `tfsdk:"client_certificate"`
	ClientKey         types.String `tfsdk:"client_key"`
	AllAddresses      types.Bool   `tfsdk:"all_addresses"`
	BehindCDN         types.Bool   `tfsdk:"behind_cdn"`
	Timeout           types.String `tfsdk:"timeout"`
}

type attributes = map[string]schema.Attribute

func optionalText(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description}
}

func optionalNumber(description string) schema.Int64Attribute {
	return schema.Int64Attribute{Optional: true, MarkdownDescription: description}
}

func optionalFlag(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, MarkdownDescription: description}
}

func defaultsTo(duration time.Duration) string {
	return " Defaults to `" + strings.Replace(duration.String(), "m0s", "m", 1) + "`."
}

func argumentAttributes() attributes {
	return attributes{
		"kind":      optionalText("The kind of object: " + kinds.list("`") + ". Defaults to `Service`."),
		"name":      optionalText("The object's name. Exactly one of `name` and `selector` is required."),
		"selector":  optionalText("A label selector, as for `kubectl -l`, that matches one object. Exactly one of `name` and `selector` is required."),
		"namespace": optionalText("The object's namespace. Defaults to `" + defaultNamespace + "`, never to the kubeconfig's."),
		"service_port": optionalText("The name or number of a Service port. For an Ingress or HTTPRoute, picks the rule whose backend uses it. " +
			"Defaults to the only port, else the HTTPS one, the HTTP one, the first TCP one."),
		"rule_host":     optionalText("Picks the rule of an Ingress, HTTPRoute or Gateway by host, and fills in a wildcard or host-less rule. Defaults to the first usable rule."),
		"rule_path":     optionalText("Picks the rule of an Ingress or HTTPRoute by path, as written or by its literal prefix, or fills in a regex or glob path. Defaults to the first usable rule."),
		"listener":      optionalText("The name or port of a Gateway listener, for a Gateway or HTTPRoute. Defaults to HTTPS, then HTTP, then the first."),
		"ip_family":     optionalText("Keep only " + families.list("`") + " addresses. A hostname stays, and is dialled over that family. Defaults to both."),
		"address_scope": optionalText("Keep only " + exposures.list("`") + " addresses. Defaults to both."),
		"from": optionalText("Where the URL's user is: " + viewpoints.list("`") + ". Defaults to `auto`, which is `outside` except in a pod " +
			"of the same cluster when the outside answer is loopback or cannot exist."),
		"ingress_controller": optionalText("The `namespace/name` of the Service in front of the controller, or of Knative's gateway. By default it is found from the class."),
		"node_port_fallback": optionalFlag("Let a LoadBalancer without an address answer by its node ports, as on kind or bare metal. Defaults to `false`."),
		"external_address":   optionalText("An IP address or hostname that the cluster cannot know, such as a NAT's. It is still probed. Defaults to the published address."),
		"external_port":      optionalNumber("A port that the cluster cannot know, such as a port mapping's. It is still probed. Defaults to the published port."),
		"url_scheme":         optionalText("The URL's scheme, such as `http` or `postgres`. By default it is inferred from the port or the rule."),
		"until":              optionalText("The stage to wait for: " + stages.list("`") + ". Defaults to `reachable`."),
		"min_backends":       optionalNumber("How many ready backends are needed; `0` skips the check. Defaults to `1`."),
		"expect_exposure":    optionalText("Fail, with no outputs, unless the endpoint is " + exposures.list("`") + " as stated. By default either will do."),
		"timeout": optionalText("One deadline for everything; `0s` makes exactly one full attempt." + defaultsTo(defaultTimeout) +
			" While it is unset, data sources and ephemerals give up on a missing object after 1 minute."),
		"on_failure": optionalText(onlyWarnings.list("`") + ". With `warn` a failure is a warning, `ready` is false and the endpoint outputs are null; " +
			"a resource keeps its last good result for the same object, unless the exposure is wrong. Defaults to `error`."),
	}
}

// argumentBlocks are blocks because Terraform silently drops a misspelt key in a nested attribute. They are
// lists because it cannot plan a single dynamic block that is unknown at first and then turns out absent.
func argumentBlocks() map[string]schema.Block {
	return map[string]schema.Block{
		"retry": schema.ListNestedBlock{
			MarkdownDescription: "The pace of attempts. A change in the cluster is acted on at once and uses up none. At most one.",
			NestedObject: schema.NestedBlockObject{Attributes: attributes{
				"interval":     optionalText("The first pause between attempts, and the pause between successes." + defaultsTo(defaultInterval)),
				"max_interval": optionalText("Pauses double up to this, with jitter." + defaultsTo(defaultMaxInterval) + " A longer `interval` raises that default."),
				"max_attempts": optionalNumber("Give up after this many attempts, at any stage. `timeout` still applies. Defaults to no limit."),
				"successes":    optionalNumber("How many attempts in a row must pass, each on a fresh connection. Defaults to `1`."),
				"stable_for":   optionalText("How long attempts must go on passing without a break. Defaults to `0s`."),
			}},
		},
		"probe": schema.ListNestedBlock{
			MarkdownDescription: "How the endpoint is checked at the stages `reachable` and `live`. At most one.",
			NestedObject: schema.NestedBlockObject{Attributes: attributes{
				"protocol": optionalText(protocols.list("`") + " (the standard health call). By default it follows the URL's scheme."),
				"path":     optionalText("Appended to the URL's path for the probe only; may have a query. Defaults to nothing."),
				"status": schema.ListAttribute{
					Optional: true, ElementType: types.StringType,
					MarkdownDescription: "The HTTP codes or classes that pass, such as `[200, \"3xx\"]`. Defaults to anything below 500 but a controller's own 404.",
				},
				"body_regex": optionalText("An RE2 expression that the first MiB of the body must match. By default the body is not checked."),
				"headers": schema.MapAttribute{
					Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "Request headers, or gRPC metadata. Defaults to none.",
				},
				"verify_tls": optionalFlag("Whether to verify the certificate. By default it is verified at `live`, and whenever " +
					"`ca_certificate`, `headers` or `client_certificate` is set."),
				"ca_certificate":     optionalText("PEM certificates to trust. Defaults to the system's."),
				"client_certificate": optionalText("A PEM client certificate. Defaults to none."),
				"client_key":         schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: "The PEM key of `client_certificate`. Defaults to none."},
				"all_addresses":      optionalFlag("Require every address to answer, not just one. Defaults to `false`."),
				"behind_cdn":         optionalFlag("At `live`, let the URL's host resolve anywhere. Defaults to `false`."),
				"timeout":            optionalText("The limit for one attempt." + defaultsTo(defaultProbeTimeout)),
			}},
		},
	}
}

// merged copies definitions into the map type of another kind of schema. The
// framework's attribute and block interfaces are the same for all of them.
func merged[To, From any](definitions ...map[string]From) map[string]To {
	all := map[string]To{}
	for _, some := range definitions {
		for name, definition := range some {
			all[name] = any(definition).(To) //nolint:forcetypeassert // The schema test would panic.
		}
	}
	return all
}
