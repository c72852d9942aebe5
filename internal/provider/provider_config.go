package provider

import (
	"cmp"
	"context"
	"net/url"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

const defaultClusterDomain = "cluster.local"

var lookupModes = choicesOf(probe.LookupAuto, probe.LookupSystem, probe.LookupAuthoritative)

type providerConfig struct {
	Host                  types.String `tfsdk:"host"`
	Username              types.String `tfsdk:"username"`
	Password              types.String `tfsdk:"password"`
	Insecure              types.Bool   `tfsdk:"insecure"`
	TLSServerName         types.String `tfsdk:"tls_server_name"`
	ClientCertificate     types.String `tfsdk:"client_certificate"`
	ClientKey             types.String `tfsdk:"client_key"`
	ClusterCACertificate  types.String `tfsdk:"cluster_ca_certificate"`
	ConfigPath            types.String `tfsdk:"config_path"`
	ConfigPaths           types.List   `tfsdk:"config_paths"`
	ConfigContext         types.String `tfsdk:"config_context"`
	ConfigContextAuthInfo types.String `tfsdk:"config_context_auth_info"`
	ConfigContextCluster  types.String `tfsdk:"config_context_cluster"`
	Token                 types.String `tfsdk:"token"`
	ProxyURL              types.String `tfsdk:"proxy_url"`
	Exec                  types.List   `tfsdk:"exec"`

	InCluster     types.Bool   `tfsdk:"in_cluster"`
	ClusterDomain types.String `tfsdk:"cluster_domain"`
	ProbeProxyURL types.String `tfsdk:"probe_proxy_url"`
	DNSLookup     types.String `tfsdk:"dns_lookup"`
}

type execConfig struct {
	APIVersion types.String `tfsdk:"api_version"`
	Command    types.String `tfsdk:"command"`
	Args       types.List   `tfsdk:"args"`
	Env        types.Map    `tfsdk:"env"`
}

func providerSchema() schema.Schema {
	text := func(description, variable string) schema.StringAttribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description + " Defaults to `" + variable + "`."}
	}
	secret := func(description, variable string) schema.StringAttribute {
		attribute := text(description, variable)
		attribute.Sensitive = true
		return attribute
	}
	return schema.Schema{
		MarkdownDescription: "Waits until a Kubernetes endpoint really answers, then gives its URL and DNS record. It only reads the cluster.",
		Attributes: map[string]schema.Attribute{
			"host":                     text("The API server's URL.", "KUBE_HOST"),
			"username":                 text("The user for HTTP basic authentication.", "KUBE_USER"),
			"password":                 secret("The password for HTTP basic authentication.", "KUBE_PASSWORD"),
			"tls_server_name":          text("The name to verify in the API server's certificate.", "KUBE_TLS_SERVER_NAME"),
			"client_certificate":       text("A PEM client certificate.", "KUBE_CLIENT_CERT_DATA"),
			"client_key":               secret("The PEM key of `client_certificate`.", "KUBE_CLIENT_KEY_DATA"),
			"cluster_ca_certificate":   text("The PEM CA of the API server.", "KUBE_CLUSTER_CA_CERT_DATA"),
			"config_path":              text("The path of a kubeconfig. `~` expands.", "KUBE_CONFIG_PATH"),
			"config_context":           text("The kubeconfig context to use instead of the current one.", "KUBE_CTX"),
			"config_context_auth_info": text("The kubeconfig user to use instead of the context's.", "KUBE_CTX_AUTH_INFO"),
			"config_context_cluster":   text("The kubeconfig cluster to use instead of the context's.", "KUBE_CTX_CLUSTER"),
			"token":                    secret("A bearer token.", "KUBE_TOKEN"),
			"proxy_url":                secret("An HTTP, HTTPS or SOCKS5 proxy for the API server. Probes do not use it.", "KUBE_PROXY_URL"),
			"config_paths": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Paths of kubeconfigs, merged as kubectl does. Defaults to `KUBE_CONFIG_PATHS`.",
			},
			"insecure": schema.BoolAttribute{
				Optional: true, MarkdownDescription: "Do not verify the API server's certificate. Defaults to `KUBE_INSECURE`, else `false`.",
			},
			"in_cluster": schema.BoolAttribute{
				Optional: true, MarkdownDescription: "Use the pod's service account. Defaults to `KUBE_IN_CLUSTER`, else `false`.",
			},
			"cluster_domain": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The suffix of in-cluster names. Defaults to `" + defaultClusterDomain + "`.",
			},
			"probe_proxy_url": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "An HTTP CONNECT or SOCKS5 proxy for probes, which ignore `HTTPS_PROXY`. By default probes connect directly.",
			},
			"dns_lookup": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "Which names are asked for at their zone's own servers first, so that a caching resolver never learns that they are missing: " +
					"clouds' balancer names with `auto`, all with `authoritative`, none with `system`. Defaults to `auto`.",
			},
		},
		Blocks: map[string]schema.Block{
			"exec": schema.ListNestedBlock{
				MarkdownDescription: "A command that prints credentials. At most one.",
				NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
					"api_version": schema.StringAttribute{Required: true, MarkdownDescription: "`client.authentication.k8s.io/v1` or `client.authentication.k8s.io/v1beta1`."},
					"command":     schema.StringAttribute{Required: true, MarkdownDescription: "The program to run."},
					"args":        schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Its arguments. Defaults to none."},
					"env": schema.MapAttribute{
						Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "Variables to add to its environment. Defaults to none.",
					},
				}},
			},
		},
	}
}

// waiter checks the configuration and builds what it describes. The cluster's own settings are checked
// on first use instead, so that a destroy works when the cluster, and with it their values, are gone.
func (c providerConfig) waiter(ctx context.Context, version string, diags *diag.Diagnostics) *wait.Waiter {
	p := parser{diags: diags}
	domain := cmp.Or(p.hostname("cluster_domain", c.ClusterDomain), defaultClusterDomain)
	var proxy *url.URL
	if text, ok := p.text("probe_proxy_url", c.ProbeProxyURL); ok {
		var err error
		if proxy, err = probe.ParseProxy(text); err != nil {
			p.fail("probe_proxy_url", "is unusable: %s", err)
		}
	}
	waiter := &wait.Waiter{
		Cluster: cluster.NewClient(c.settings(ctx, p), domain, "terraform-provider-k8sreach/"+version),
		Network: probe.New(proxy, choose(p, "dns_lookup", c.DNSLookup, lookupModes, probe.LookupAuto)),
	}
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"} {
		if os.Getenv(name) != "" {
			waiter.ProxyVariable = name
		}
	}
	return waiter
}

func (c providerConfig) settings(ctx context.Context, p parser) cluster.Settings {
	settings := cluster.Settings{
		InCluster: c.InCluster.ValueBoolPointer(), Host: c.Host.ValueStringPointer(),
		Context: c.ConfigContext.ValueString(), ContextUser: c.ConfigContextAuthInfo.ValueString(), ContextCluster: c.ConfigContextCluster.ValueString(),
		Insecure: c.Insecure.ValueBoolPointer(), CACertificate: c.ClusterCACertificate.ValueString(),
		TLSServerName: c.TLSServerName.ValueString(), ProxyURL: c.ProxyURL.ValueString(),
		Token: c.Token.ValueString(), Username: c.Username.ValueString(), Password: c.Password.ValueString(),
		ClientCertificate: c.ClientCertificate.ValueString(), ClientKey: c.ClientKey.ValueString(),
	}
	switch {
	case isSet(c.ConfigPath) && isSet(c.ConfigPaths):
		p.fail("config_paths", "conflicts with config_path; set one of them")
	case !c.ConfigPath.IsNull():
		settings.ConfigPaths = []string{c.ConfigPath.ValueString()}
	case !c.ConfigPaths.IsNull():
		settings.ConfigPaths = stringsOf(c.ConfigPaths)
	}
	if c.InCluster.ValueBool() && (isSet(c.Host) || isSet(c.ConfigPath) || isSet(c.ConfigPaths)) {
		p.fail("in_cluster", "conflicts with host, config_path and config_paths; name the cluster in one way")
	}

	if exec := blockAs[execConfig](ctx, p, "exec", c.Exec); !exec.Command.IsNull() {
		settings.Exec = &cluster.Exec{
			APIVersion: choose(p, "exec.api_version", exec.APIVersion, choicesOf(cluster.ExecVersions...), ""),
			Command:    exec.Command.ValueString(), Args: stringsOf(exec.Args), Env: stringMapOf(exec.Env),
		}
	}
	return settings
}
