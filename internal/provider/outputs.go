package provider

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// outputs are what every type but the action gives.
type outputs struct {
	endpointOutputs
	Ready      types.Bool   `tfsdk:"ready"`
	Stage      types.String `tfsdk:"stage"`
	Reason     types.String `tfsdk:"reason"`
	ID         types.String `tfsdk:"id"`
	ObjectName types.String `tfsdk:"object_name"`
}

// endpointOutputs are null when there is no endpoint.
type endpointOutputs struct {
	URL             types.String `tfsdk:"url"`
	Scheme          types.String `tfsdk:"scheme"`
	Host            types.String `tfsdk:"host"`
	Port            types.Int64  `tfsdk:"port"`
	Path            types.String `tfsdk:"path"`
	HostPort        types.String `tfsdk:"host_port"`
	HostHeader      types.String `tfsdk:"host_header"`
	Address         types.String `tfsdk:"address"`
	Addresses       types.List   `tfsdk:"addresses"`
	URLs            types.Map    `tfsdk:"urls"`
	ClusterURL      types.String `tfsdk:"cluster_url"`
	DNS             types.Object `tfsdk:"dns"`
	AWSLoadBalancer types.Object `tfsdk:"aws_load_balancer"`
	Via             types.String `tfsdk:"via"`
	Exposure        types.String `tfsdk:"exposure"`
}

func computedText(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func computedList(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

var (
	dnsAttributes = attributes{
		"type":   computedText("`A`, else `AAAA`, else `CNAME`."),
		"values": computedList("The values of one valid record set of that type, without trailing dots. Public and internal addresses are never mixed."),
		"rdata":  computedList("`values` in zone-file form, with a trailing dot on a name, as Cloud DNS and hashicorp/dns want it."),
		"a":      computedList("The IPv4 addresses, which may be none."),
		"aaaa":   computedList("The IPv6 addresses, which may be none."),
		"cname":  computedText("The hostname, or null if there is none."),
		"names":  computedList("The hosts that the object serves, wildcards included."),
	}
	awsAttributes = attributes{
		"name":    computedText("The balancer's name."),
		"region":  computedText("The balancer's region."),
		"zone_id": computedText("The hosted zone of the balancer's hostname; null for a region that this version does not know."),
	}
	dnsTypes, awsTypes = typesOf(dnsAttributes), typesOf(awsAttributes)
)

func typesOf(definitions attributes) map[string]attr.Type {
	all := map[string]attr.Type{}
	for name, definition := range definitions {
		all[name] = definition.GetType()
	}
	return all
}

func outputAttributes() attributes {
	return attributes{
		"url":         computedText("The URL, without a default port or a slash for the root path."),
		"scheme":      computedText("The scheme of `url`."),
		"host":        computedText("The host of `url`, without brackets."),
		"port":        schema.Int64Attribute{Computed: true, MarkdownDescription: "The port of `url`, also where it is the default."},
		"path":        computedText("The path of `url`; empty for the root."),
		"host_port":   computedText("`host:port`, with IPv6 in brackets."),
		"host_header": computedText("The Host that callers must send when the rule needs one; else null."),
		"address":     computedText("The IP address or hostname behind `url`."),
		"addresses":   computedList("All such addresses, in a stable order; of nodes or pods, at most 8."),
		"urls": schema.MapAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "A Service's ports by name, else number; a Gateway's listeners by name; otherwise every usable rule by host plus path. Only `url` is probed.",
		},
		"cluster_url": computedText("The same endpoint for callers inside the cluster; null when unknown."),
		"dns": schema.SingleNestedAttribute{
			Computed: true, Attributes: dnsAttributes,
			MarkdownDescription: "What to put into DNS. Null for a loopback or in-cluster address, and for a Knative Service whose gateway was not found.",
		},
		"aws_load_balancer": schema.SingleNestedAttribute{
			Computed: true, Attributes: awsAttributes, MarkdownDescription: "For a Route 53 alias to `address`; null unless that is an ELB's hostname.",
		},
		"via":         computedText("Where the address comes from: `load_balancer`, `external_ip`, `node_port`, `annotation`, `localhost`, `cluster`, `override` or `object_url`."),
		"exposure":    computedText("`public`, `internal` or `unknown`, judged from the addresses."),
		"ready":       schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the wait passed."},
		"stage":       computedText("The last stage that was really passed; `none` at first."),
		"reason":      computedText("Why `ready` is false; else null."),
		"id":          computedText("`kind/namespace/name`."),
		"object_name": computedText("The object's name, as a selector found it."),
	}
}

func outputsOf(query endpoint.Query, result wait.Result) outputs {
	out := outputs{
		endpointOutputs: nullEndpoint(),
		Ready:           types.BoolValue(result.Failure == nil),
		Stage:           types.StringValue(result.Stage.String()),
		ID:              idOf(query, result.Name),
		ObjectName:      textOrNull(result.Name),
	}
	if result.Failure != nil {
		out.Reason = types.StringValue(result.Failure.Reason)
	} else {
		out.endpointOutputs = endpointOutputsOf(result.Found.Endpoint)
	}
	return out
}

func idOf(query endpoint.Query, name string) types.String {
	return types.StringValue(string(query.Kind) + "/" + query.Namespace + "/" + cmp.Or(name, query.Selector))
}

func nullEndpoint() endpointOutputs {
	return endpointOutputs{
		Addresses: types.ListNull(types.StringType), URLs: types.MapNull(types.StringType),
		DNS: types.ObjectNull(dnsTypes), AWSLoadBalancer: types.ObjectNull(awsTypes),
	}
}

func unknownOutputs() outputs {
	text := types.StringUnknown()
	return outputs{
		endpointOutputs: endpointOutputs{
			URL: text, Scheme: text, Host: text, Port: types.Int64Unknown(), Path: text, HostPort: text, HostHeader: text,
			Address: text, Addresses: types.ListUnknown(types.StringType), URLs: types.MapUnknown(types.StringType), ClusterURL: text,
			DNS: types.ObjectUnknown(dnsTypes), AWSLoadBalancer: types.ObjectUnknown(awsTypes), Via: text, Exposure: text,
		},
		Ready: types.BoolUnknown(), Stage: text, Reason: text, ID: text, ObjectName: text,
	}
}

func endpointOutputsOf(e endpoint.Endpoint) endpointOutputs {
	out := nullEndpoint()
	out.URL, out.HostPort = types.StringValue(e.URL.String()), types.StringValue(e.URL.HostPort())
	out.Scheme, out.Host, out.Path = types.StringValue(e.URL.Scheme), types.StringValue(e.URL.Host), types.StringValue(e.URL.Path)
	out.Port, out.HostHeader = types.Int64Value(int64(e.URL.Port)), textOrNull(e.HostHeader)
	out.Address, out.Addresses = types.StringValue(e.Address.String()), listOf(endpoint.Strings(e.Addresses))
	out.Via, out.Exposure = types.StringValue(string(e.Via)), types.StringValue(string(e.Exposure))

	urls := map[string]attr.Value{}
	for key, url := range e.URLs {
		urls[key] = types.StringValue(url.String())
	}
	out.URLs = types.MapValueMust(types.StringType, urls)
	if !e.ClusterURL.IsZero() {
		out.ClusterURL = types.StringValue(e.ClusterURL.String())
	}
	if records, ok := e.Records(); ok {
		out.DNS = types.ObjectValueMust(dnsTypes, map[string]attr.Value{
			"type": types.StringValue(records.Type), "values": listOf(records.Values), "rdata": listOf(records.RData),
			"a": listOf(records.A), "aaaa": listOf(records.AAAA), "cname": textOrNull(records.CNAME), "names": listOf(e.Names),
		})
	}
	if balancer, ok := e.Address.AWSLoadBalancer(); ok {
		out.AWSLoadBalancer = types.ObjectValueMust(awsTypes, map[string]attr.Value{
			"name": types.StringValue(balancer.Name), "region": types.StringValue(balancer.Region), "zone_id": textOrNull(balancer.ZoneID),
		})
	}
	return out
}

func textOrNull(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

func listOf(texts []string) types.List {
	values := make([]attr.Value, len(texts))
	for i, text := range texts {
		values[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, values)
}
