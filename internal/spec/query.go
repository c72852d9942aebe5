package spec

import (
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
)

var (
	families   = OneOf(endpoint.IPv4, endpoint.IPv6)
	exposures  = OneOf(endpoint.Public, endpoint.Internal)
	viewpoints = OneOf(endpoint.FromAuto, endpoint.FromOutside, endpoint.FromCluster)
)

// queryArguments say which of an object's URLs is wanted.
var queryArguments = Table[Config]{
	Arguments: []Argument[Config]{{
		Name: "service_port", Needs: kind.Ports,
		Description: "The name or number of a Service port. For an Ingress or route, picks the rule whose backend uses it. " +
			"Defaults to the only port, else the HTTPS one, the HTTP one, the first TCP one.",
		Field: Store(portOrName, func(c *Config, v string) { c.Query.ServicePort = v }),
	}, {
		Name: "rule_host", Needs: kind.Hosts,
		Description: "Picks the rule of an Ingress, route or Gateway by host, and fills in a wildcard or host-less rule. " +
			"For a Service, it is the URL's host, sent as Host and SNI to the Service's address. " +
			"Defaults to the first usable rule.",
		Field: Store(hostname, func(c *Config, v string) { c.Query.RuleHost = v }),
	}, {
		Name: "rule_path", Needs: kind.Paths,
		Description: "Picks the rule of an Ingress or route by path, as written or by its literal prefix, " +
			"or fills in a regex or glob path. Defaults to the first usable rule.",
		Field: Store(rulePath, func(c *Config, v string) { c.Query.RulePath = v }),
	}, {
		Name: "listener", Needs: kind.Listeners,
		Description: "The name or port of a Gateway's listener, a Traefik entry point or an Istio Gateway's server. " +
			"Defaults to HTTPS, then HTTP, then the first.",
		Field: Store(portOrName, func(c *Config, v string) { c.Query.Listener = v }),
	}, {
		Name: "gateway", Needs: kind.Parents,
		Description: "The `namespace/name` or the name of the parent to use, for a Gateway API route or a VirtualService. " +
			"Defaults to the first parent that fits the other arguments, which is waited for if it is missing or not ready.",
		Field: Store(parentName, func(c *Config, v endpoint.ObjectName) { c.Query.Gateway = v }),
	}, {
		Name: "ip_family", Needs: kind.Addressed,
		Description: "Keep only " + families.listed() + " addresses. A hostname stays, and is dialled over that family. Defaults to both.",
		Field:       Store(families, func(c *Config, v endpoint.Family) { c.Query.Family = v }),
	}, {
		Name: "address_scope", Needs: kind.Addressed,
		Description: "Keep only " + exposures.listed() + " addresses. Defaults to both.",
		Field:       Store(exposures, func(c *Config, v endpoint.Exposure) { c.Query.Scope = v }),
	}, {
		Name: "from", Default: "auto", Needs: kind.Addressed,
		Description: "Where the URL's user is: " + viewpoints.listed() + ". `auto` is `outside`, except in a pod " +
			"of the same cluster when the outside answer is loopback or cannot exist.",
		Field: Store(viewpoints, func(c *Config, v endpoint.From) { c.Query.From = v }),
	}, {
		Name: "ingress_controller", Needs: kind.Controller,
		Description: "The `namespace/name` of the Service in front of the controller, or of Knative's gateway. " +
			"By default it is found from the class.",
		Field: Store(serviceName, func(c *Config, v endpoint.ObjectName) { c.Query.Controller = v }),
	}, {
		Name: "node_port_fallback", Default: "false", Needs: kind.Addressed,
		Description: "Let a LoadBalancer without an address answer by its node ports, as on kind or bare metal.",
		Field:       Store(AnyFlag, func(c *Config, v bool) { c.Query.NodePortFallback = v }),
	}, {
		Name: "external_address", Needs: kind.Addressed,
		Description: "An IP address or hostname that the cluster cannot know, such as a NAT's. It is still probed. " +
			"Defaults to the published address.",
		Field: Store(dialableAddress, func(c *Config, v endpoint.Address) { c.Query.ExternalAddress = v }),
	}, {
		Name: "external_port", Needs: kind.Addressed,
		Description: "A port that the cluster cannot know, such as a port mapping's. It is still probed. Defaults to the published port.",
		Field:       Store(portNumber, func(c *Config, v int) { c.Query.ExternalPort = v }),
	}, {
		Name: "url_scheme", Needs: kind.Addressed,
		Description: "The URL's scheme, such as `http` or `postgres`. By default it is inferred from the port or the rule.",
		Field:       Store(scheme, func(c *Config, v string) { c.Query.Scheme = v }),
	}},
	Rules: []func(*Parser, *Config){checkOverrides},
}

func checkOverrides(p *Parser, c *Config) {
	q := c.Query
	for _, name := range []string{"external_address", "external_port"} {
		if q.From == endpoint.FromCluster && p.Given(name) {
			p.Fail(name, `has no effect with {from="cluster"}; set one of them`)
		}
	}
	address := q.ExternalAddress
	if address.IsIP() && (!q.Family.Allows(address.IP()) || (q.Scope != "" && q.Scope != address.Exposure())) {
		p.Fail("external_address", "is %s, which {ip_family} or {address_scope} rules out", address)
	}
}
