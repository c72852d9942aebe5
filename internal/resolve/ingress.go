package resolve

import (
	"cmp"
	"slices"
	"strconv"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

func (r *resolver) ingress(ingress *networkingv1.Ingress) (ways, *endpoint.Problem) {
	r.Routed = true
	r.Settings = settingsOf(ingress.Annotations, IngressClassName(ingress))
	var status []string
	for _, entry := range ingress.Status.LoadBalancer.Ingress {
		status = append(status, entry.IP, entry.Hostname)
	}

	class, err := IngressClassOf(r.reader, ingress)
	if problem := unlessForbidden(err); problem != nil {
		return ways{}, problem
	}
	listeners, problem := ingressListenersOf(ingress, class)
	if problem != nil {
		return ways{}, problem
	}
	_, entrance, problem := r.pickRule(r.ingressRules(ingress, listeners))
	if problem != nil {
		return ways{}, problem
	}
	if entrance.URL.Scheme == "https" && hasManagedCertificate(ingress) {
		r.Certificate = CertificateManaged
	}

	var controller controllerClass
	if class != nil {
		controller = controllerClass{class, class.Spec.Controller}
	}
	if problem := r.findFront(func() *kube.Error { return cmp.Or(err, r.frontOfClass(controller, status)) }); problem != nil {
		return ways{}, problem
	}
	return r.behindFront(entrance, "the Ingress", status), nil
}

// IngressClassName returns the class that an Ingress names, if any.
func IngressClassName(ingress *networkingv1.Ingress) string {
	annotation := ingress.Annotations["kubernetes.io/ingress.class"]
	// The AWS and GKE controllers prefer the annotation; the others prefer the field.
	if slices.Contains([]string{"alb", "gce", "gce-internal", "gce-regional-external"}, annotation) {
		return annotation
	}
	return cmp.Or(ptr.Deref(ingress.Spec.IngressClassName, ""), annotation)
}

// IngressClassOf returns the class that an Ingress names, or else the default one. It is nil if that does not exist.
func IngressClassOf(reader kube.Reader, ingress *networkingv1.Ingress) (*networkingv1.IngressClass, *kube.Error) {
	if name := IngressClassName(ingress); name != "" {
		return kube.IngressClasses.Get(reader, "", name)
	}
	classes, err := kube.IngressClasses.List(reader, "", "")
	var newest *networkingv1.IngressClass
	for _, class := range classes {
		if class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true" &&
			(newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	return newest, err
}

func (r *resolver) ingressRules(ingress *networkingv1.Ingress, listeners ingressListeners) []rule {
	var rules []rule
	add := func(host, path, literal string, backend networkingv1.IngressBackend) {
		url := endpoint.URL{Host: r.urlHost(host, coversOneLabel), Path: endpoint.EncodePath(literal)}
		url.Scheme, url.Port = listeners.serving(url.Host, r.query.Scheme)
		rules = append(rules, rule{host: host, path: path, pattern: literal != path, url: url, plainPort: listeners.http, backends: ingressBackends(ingress, backend)})
	}
	fallback := ingress.Spec.DefaultBackend
	for _, written := range ingress.Spec.Rules {
		if written.HTTP == nil {
			if fallback != nil {
				add(written.Host, "/", "/", *fallback)
			}
			continue
		}
		for _, path := range written.HTTP.Paths {
			literal := path.Path
			if isPattern(ingress, path) {
				literal = literalPrefix(literal)
			}
			add(written.Host, path.Path, literal, path.Backend)
		}
	}
	if fallback != nil {
		add("", "/", "/", *fallback)
	}
	return rules
}

func isPattern(ingress *networkingv1.Ingress, path networkingv1.HTTPIngressPath) bool {
	return ptr.Deref(path.PathType, networkingv1.PathTypeImplementationSpecific) == networkingv1.PathTypeImplementationSpecific ||
		ingress.Annotations["nginx.ingress.kubernetes.io/use-regex"] == "true" ||
		ingress.Annotations["nginx.ingress.kubernetes.io/rewrite-target"] != ""
}

// ingressBackends is empty for backends that have no endpoints: resources and ALB actions.
func ingressBackends(ingress *networkingv1.Ingress, backend networkingv1.IngressBackend) []Backend {
	service := backend.Service
	if service == nil || service.Port.Name == "use-annotation" {
		return nil
	}
	return []Backend{{Namespace: ingress.Namespace, Name: service.Name, Port: cmp.Or(service.Port.Name, strconv.Itoa(int(service.Port.Number)))}}
}
