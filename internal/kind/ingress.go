package kind

import (
	"cmp"
	"slices"
	"strconv"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

var ingress = &Kind{
	Name: "Ingress", Aliases: []string{"ing"}, Traits: Named | Addressed | Ports | Hosts | Paths | Controller | Backends,
	Resource: kube.Ingresses.Resource, Describe: describing(describeIngress),
}

func describeIngress(reader kube.Reader, ingress *networkingv1.Ingress) Description {
	class, err := IngressClassOf(reader, ingress)
	if err.UnlessForbidden() != nil {
		return Description{Problem: err.Problem()}
	}
	frontend := ingressFrontend(reader, ingress, class, err)
	listeners, problem := frontend.Profile.ListenersOf(ingress)
	if problem != nil {
		return Description{Problem: problem}
	}
	// url_scheme may know of a listener that the profile does not.
	secure := Listener{Scheme: "https", Port: cmp.Or(listeners.HTTPS, 443)}
	plain := Listener{Scheme: "http", Port: cmp.Or(listeners.HTTP, 80)}
	frontend.Listeners = []Listener{plain, secure}

	var routes []Route
	for _, rule := range ingressRules(ingress, frontend.Profile) {
		rule.Frontend, rule.PlainPort = frontend, listeners.HTTP
		https, http := rule, rule
		https.URL.Scheme, https.URL.Port, https.OnlyFor = secure.Scheme, secure.Port, httpsHosts(ingress, listeners)
		https.Certificate = frontend.Profile.CertificateOf(ingress.Annotations)
		http.URL.Scheme, http.URL.Port = plain.Scheme, plain.Port
		routes = append(routes, https, http)
	}
	return Description{Routes: routes}
}

// httpsHosts returns the hosts that are served over HTTPS, or nil for all.
func httpsHosts(ingress *networkingv1.Ingress, listeners controller.Listeners) []string {
	hosts := []string{}
	forAll := func(tls networkingv1.IngressTLS) bool { return len(tls.Hosts) == 0 }
	switch {
	case listeners.HTTPS == 0:
		return hosts
	case listeners.HTTP == 0, listeners.AllHosts, slices.ContainsFunc(ingress.Spec.TLS, forAll):
		return nil
	}
	for _, tls := range ingress.Spec.TLS {
		hosts = append(hosts, tls.Hosts...)
	}
	return hosts
}

// ingressRules gives routes without a scheme or port. The default backend counts as a last rule without a host.
func ingressRules(ingress *networkingv1.Ingress, profile *controller.Profile) []Route {
	var rules []Route
	add := func(host string, path networkingv1.HTTPIngressPath) {
		rule := Route{Host: host, OneLabel: true, URL: endpoint.URL{Host: host}, Answer: FromOwnRoute, Action: controller.Serve}
		if backend := path.Backend.Service; backend != nil {
			rule.Action = controller.Forward
			if profile.Action != nil {
				rule.Action = profile.Action(ingress, *backend)
			}
			if rule.Action == controller.Forward {
				name := endpoint.ObjectName{Namespace: ingress.Namespace, Name: backend.Name}
				rule.Backends = []Backend{{ObjectName: name, Port: cmp.Or(backend.Port.Name, strconv.Itoa(int(backend.Port.Number)))}}
			}
		}
		rules = append(rules, rule.withPath(path.Path, ingressPattern(ingress, path, profile)))
	}
	fallback := ingress.Spec.DefaultBackend
	for _, written := range ingress.Spec.Rules {
		if written.HTTP != nil {
			for _, path := range written.HTTP.Paths {
				add(written.Host, path)
			}
		} else if fallback != nil {
			add(written.Host, networkingv1.HTTPIngressPath{Path: "/", Backend: *fallback})
		}
	}
	if fallback != nil {
		add("", networkingv1.HTTPIngressPath{Path: "/", Backend: *fallback})
	}
	if len(rules) > 0 {
		return rules
	}
	// An Ingress without paths asks for a balancer or a certificate, for routes that others add.
	for _, written := range ingress.Spec.Rules {
		rule := Route{Host: written.Host, OneLabel: true, URL: endpoint.URL{Host: written.Host}, Answer: FromPort}
		rules = append(rules, rule.withPath("/", ""))
	}
	return rules
}

func ingressPattern(ingress *networkingv1.Ingress, path networkingv1.HTTPIngressPath, profile *controller.Profile) string {
	pattern := ""
	if profile.Pattern != nil {
		pattern = profile.Pattern(ingress, path)
	}
	if ptr.Deref(path.PathType, networkingv1.PathTypeImplementationSpecific) == networkingv1.PathTypeImplementationSpecific {
		return cmp.Or(pattern, path.Path)
	}
	return pattern
}
