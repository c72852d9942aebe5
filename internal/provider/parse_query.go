package provider

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

var schemeForm = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*$`)

func isLabel(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }
func isName(text string) bool  { return len(validation.IsDNS1123Subdomain(text)) == 0 }

func isPortOrName(text string) bool {
	if number, err := strconv.Atoi(text); err == nil {
		return number >= 1 && number <= math.MaxUint16 && text == strconv.Itoa(number)
	}
	return isName(text)
}

func (a objectArguments) query(p parser) endpoint.Query {
	q := a.arguments.query(p)
	q.Name = p.matching("name", a.Name, isName, "a Kubernetes name: lower-case letters, digits, hyphens and dots, with the namespace given in namespace")
	switch {
	case a.Name.IsNull() && a.Selector.IsNull():
		p.fail("name", "or selector is required")
	case isSet(a.Name) && isSet(a.Selector):
		p.fail("selector", "conflicts with name; set one of them")
	}
	return q
}

func (a arguments) query(p parser) endpoint.Query {
	const portForm = "a name in lower case, or a number from 1 to 65535"
	q := endpoint.Query{
		Kind:             choose(p, "kind", a.Kind, kinds, ""),
		Namespace:        cmp.Or(p.matching("namespace", a.Namespace, isLabel, "a Kubernetes namespace: lower-case letters, digits and hyphens"), defaultNamespace),
		ServicePort:      p.matching("service_port", a.ServicePort, isPortOrName, portForm),
		RuleHost:         p.hostname("rule_host", a.RuleHost),
		RulePath:         p.matching("rule_path", a.RulePath, func(text string) bool { return strings.ContainsRune(text, '/') }, `a path such as "/api"`),
		Listener:         p.matching("listener", a.Listener, isPortOrName, portForm),
		Family:           choose(p, "ip_family", a.IPFamily, families, ""),
		Scope:            choose(p, "address_scope", a.AddressScope, exposures, ""),
		From:             choose(p, "from", a.From, viewpoints, endpoint.FromAuto),
		NodePortFallback: a.NodePortFallback.ValueBool(),
		ExternalPort:     p.integer("external_port", a.ExternalPort, 0, 1, math.MaxUint16),
		Scheme:           strings.ToLower(p.matching("url_scheme", a.URLScheme, schemeForm.MatchString, `a scheme such as "https", without "://"`)),
		MinBackends:      p.integer("min_backends", a.MinBackends, 1, 0, math.MaxInt32),
	}
	if a.Kind.IsNull() {
		q.Kind = endpoint.Service
	}
	if text, ok := p.text("selector", a.Selector); ok {
		if _, err := labels.Parse(text); err != nil {
			p.fail("selector", `must be a label selector such as "app=web,tier!=cache": %s`, err)
		}
		q.Selector = text
	}
	p.matching("ingress_controller", a.IngressController, func(text string) bool {
		q.Controller.Namespace, q.Controller.Name, _ = strings.Cut(text, "/")
		return isLabel(q.Controller.Namespace) && isLabel(q.Controller.Name)
	}, `a Service's "namespace/name"`)
	p.matching("external_address", a.ExternalAddress, func(text string) (ok bool) {
		q.ExternalAddress, ok = endpoint.ParseAddress(strings.Trim(text, "[]"))
		return ok && q.ExternalAddress.Dialable()
	}, "a hostname or a unicast IP address that is not link-local, without a scheme or port")

	a.checkKind(p, q.Kind)
	a.checkOverrides(p, q)
	return q
}

// checkKind rejects arguments that would be ignored. kind is empty while it is unknown.
func (a arguments) checkKind(p parser, kind endpoint.Kind) {
	minBackends := a.MinBackends
	if minBackends.ValueInt64() == 0 {
		minBackends = types.Int64Null()
	}
	for _, argument := range []struct {
		name  string
		value attr.Value
		kinds []endpoint.Kind
	}{
		{"service_port", a.ServicePort, []endpoint.Kind{endpoint.Service, endpoint.Ingress, endpoint.HTTPRoute}},
		{"rule_host", a.RuleHost, []endpoint.Kind{endpoint.Ingress, endpoint.Gateway, endpoint.HTTPRoute}},
		{"rule_path", a.RulePath, []endpoint.Kind{endpoint.Ingress, endpoint.HTTPRoute}},
		{"listener", a.Listener, []endpoint.Kind{endpoint.Gateway, endpoint.HTTPRoute}},
		{"ingress_controller", a.IngressController, []endpoint.Kind{endpoint.Ingress, endpoint.Gateway, endpoint.HTTPRoute, endpoint.KnativeService}},
		{"min_backends", minBackends, []endpoint.Kind{endpoint.Service, endpoint.Ingress, endpoint.HTTPRoute, endpoint.KnativeService}},
	} {
		if kind != "" && isSet(argument.value) && !slices.Contains(argument.kinds, kind) {
			p.fail(argument.name, "does not apply to the kind %s; it needs kind to be %s", kind, choicesOf(argument.kinds...).list(`"`))
		}
	}
}

func (a arguments) checkOverrides(p parser, q endpoint.Query) {
	for name, value := range map[string]attr.Value{"external_address": a.ExternalAddress, "external_port": a.ExternalPort} {
		if q.From == endpoint.FromCluster && isSet(value) {
			p.fail(name, `has no effect with from = "cluster"; set one of them`)
		}
	}
	if address := q.ExternalAddress; address.IsIP() && (!q.Family.Allows(address.IP()) || (q.Scope != "" && q.Scope != address.Exposure())) {
		p.fail("external_address", "is %s, which ip_family or address_scope rules out", address)
	}
}
