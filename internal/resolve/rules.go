package resolve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// rule is one host and path of an Ingress, a route or a Gateway's listener.
type rule struct {
	// host and path are as written. An empty host matches all.
	host, path string
	// url has a wildcard host while rule_host does not fill it in.
	url endpoint.URL
	// plainPort serves the same rule over HTTP.
	plainPort int
	backends  []Backend
	// pattern is true for a regex or glob path; conditional for a rule that needs more than a URL.
	pattern, conditional bool
	// listener is set for Gateways and routes.
	listener *listener
}

func (u rule) key() string { return u.host + cmp.Or(u.path, "/") }

func (u rule) usable() bool { return !isWildcard(u.url.Host) }

func isWildcard(host string) bool { return strings.HasPrefix(host, "*") }

// coversOneLabel is how an Ingress matches a host against a wildcard.
func coversOneLabel(pattern, host string) bool {
	label, ok := strings.CutSuffix(host, strings.TrimPrefix(pattern, "*"))
	return isWildcard(pattern) && ok && label != "" && !strings.Contains(label, ".")
}

// coversLabels is how the Gateway API does: one label or more.
func coversLabels(pattern, host string) bool {
	label, ok := strings.CutSuffix(host, strings.TrimPrefix(pattern, "*"))
	return isWildcard(pattern) && ok && label != ""
}

// urlHost fills rule_host into a host-less rule, or a wildcard one that covers it.
func (r *resolver) urlHost(host string, covers func(pattern, host string) bool) string {
	if host == "" || covers(host, r.query.RuleHost) {
		return r.query.RuleHost
	}
	return host
}

// pickRule chooses the rule for the query and returns it with an entrance that still lacks addresses.
func (r *resolver) pickRule(rules []rule) (rule, endpoint.Entrance, *endpoint.Problem) {
	matching, problem := r.usingServicePort(r.withRulePath(filter(rules, func(u rule) bool { return r.query.RuleHost == "" || u.url.Host == r.query.RuleHost })))
	if problem != nil {
		return rule{}, endpoint.Entrance{}, problem
	}
	usable := filter(matching, rule.usable)
	if len(usable) == 0 {
		return rule{}, endpoint.Entrance{}, r.noRule(rules, matching)
	}
	chosen := usable[0]
	if r.query.RuleHost != "" {
		// Controllers prefer an exact host to a wildcard, and that to no host.
		chosen = slices.MinFunc(usable, func(a, b rule) int { return cmp.Compare(hostRank(a.host), hostRank(b.host)) })
	}

	entrance := endpoint.Entrance{URL: chosen.url, URLs: map[string]endpoint.URL{}, PlainPort: chosen.plainPort}
	if chosen.host != "" {
		entrance.HostHeader = chosen.url.Host
	}
	for _, u := range slices.Backward(rules) {
		// A route's other Gateways have other addresses.
		if u.listener != nil && u.listener.gateway.UID != chosen.listener.gateway.UID {
			continue
		}
		if u.usable() {
			entrance.URLs[u.key()] = u.url
		}
		r.Names = append(r.Names, u.host, u.url.Host)
	}
	slices.Sort(r.Names)
	r.Names = slices.DeleteFunc(slices.Compact(r.Names), func(name string) bool { return name == "" })
	r.Backends, r.Conditional = chosen.backends, chosen.conditional
	r.CatchAll = slices.ContainsFunc(rules, func(u rule) bool {
		return u.host == "" && u.url.Path == "" && slices.Equal(u.backends, chosen.backends)
	})
	return chosen, entrance, nil
}

func hostRank(host string) int {
	switch {
	case host == "":
		return 2
	case isWildcard(host):
		return 1
	}
	return 0
}

// withRulePath keeps the rules that have rule_path, or else those whose pattern it fills in.
func (r *resolver) withRulePath(rules []rule) []rule {
	wanted, encoded := r.query.RulePath, endpoint.EncodePath(r.query.RulePath)
	if exact := filter(rules, func(u rule) bool { return wanted == "" || wanted == u.path || encoded == u.url.Path }); len(exact) > 0 {
		return exact
	}
	filled := filter(rules, func(u rule) bool { return u.pattern && fillsPattern(wanted, u.path) })
	for i := range filled {
		filled[i].url.Path = encoded
	}
	return filled
}

// usingServicePort keeps the rules whose backend uses service_port. A rule may
// give the number where the argument gives the name; then the Service tells.
func (r *resolver) usingServicePort(rules []rule) ([]rule, *endpoint.Problem) {
	wanted := r.query.ServicePort
	if wanted == "" {
		return rules, nil
	}
	with := func(uses func(Backend) bool) []rule {
		return filter(rules, func(u rule) bool { return slices.ContainsFunc(u.backends, uses) })
	}
	if asWritten := with(func(b Backend) bool { return b.Port == wanted }); len(asWritten) > 0 {
		return asWritten, nil
	}
	var undecided *endpoint.Problem
	translated := with(func(b Backend) bool {
		if isNumber(b.Port) == isNumber(wanted) {
			return false
		}
		service, err := kube.Services.Get(r.reader, b.Namespace, b.Name)
		switch {
		case err != nil:
			undecided = err.Problem()
		case service == nil:
			undecided = endpoint.Pending(endpoint.BackendMissing, "the backend %s, which may have port %q, does not exist", b, wanted)
		default:
			port, ok := findPort(service, b.Port)
			return ok && isPort(port, wanted)
		}
		return false
	})
	if len(translated) == 0 {
		return nil, undecided
	}
	return translated, nil
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }

func (r *resolver) noRule(all, matching []rule) *endpoint.Problem {
	if len(matching) > 0 {
		wildcard := matching[0].host
		return endpoint.Final(endpoint.NoSuchURL, "its host is the wildcard %s, which no URL can have", wildcard).
			Advise("Set rule_host to a name that it covers, such as %q.", "app"+strings.TrimPrefix(wildcard, "*"))
	}
	var asked, have []string
	for _, argument := range [][2]string{{"rule_host", r.query.RuleHost}, {"rule_path", r.query.RulePath}, {"service_port", r.query.ServicePort}} {
		if argument[1] != "" {
			asked = append(asked, argument[0]+` = "`+argument[1]+`"`)
		}
	}
	if len(all) == 0 {
		return endpoint.Final(endpoint.NoSuchURL, "the %s has no rule that a URL can match", r.query.Kind).Advise("Add a rule with a path and a backend.")
	}
	for _, u := range all {
		text := message.Printable(u.key(), 100)
		if len(u.backends) > 0 {
			text += " (port " + u.backends[0].Port + ")"
		}
		if !slices.Contains(have, text) {
			have = append(have, text)
		}
	}
	return endpoint.Final(endpoint.NoSuchURL, "no rule matches %s; there are: %s", strings.Join(asked, " and "), endpoint.Enumerate(have)).
		Advise("Pick one of those rules, or leave the arguments out to get the first.")
}
