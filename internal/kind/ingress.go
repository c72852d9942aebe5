package kind

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"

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
	frontend.Unprofiled = frontend.Unprofiled || listeners.Unsure

	var routes []Route
	for _, rule := range ingressRules(ingress, frontend.Profile) {
		rule.Frontend = frontend
		rule.PlainPort = listeners.HTTP
		https := rule
		http := rule
		https.URL.Scheme = secure.Scheme
		https.URL.Port = secure.Port
		https.OnlyFor = listeners.HTTPSHosts(rule.Host)
		https.Certificate = frontend.Profile.CertificateOf(ingress.Annotations)
		http.URL.Scheme = plain.Scheme
		http.URL.Port = plain.Port
		routes = append(routes, https, http)
	}
	return Description{Routes: routes}
}
