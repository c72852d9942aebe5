package controller

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// Profiles is the registry.
var Profiles = []*Profile{
	ingressNginx, Traefik, haproxyTech, haproxyIngress, kong, contour, envoyGateway, Istio, kourier, awsALB, gke,
}

const nginxPrefix = "nginx.ingress.kubernetes.io/"

var ingressNginx = &Profile{
	Name: "ingress-nginx", Controllers: []string{"k8s.io/ingress-nginx"}, AnnotationPrefixes: []string{nginxPrefix},
	ServiceLabels: "app.kubernetes.io/name=ingress-nginx",
	Pattern: func(ingress *networkingv1.Ingress, path networkingv1.HTTPIngressPath) string {
		if ingress.Annotations[nginxPrefix+"use-regex"] == "true" || ingress.Annotations[nginxPrefix+"rewrite-target"] != "" {
			return path.Path
		}
		return ""
	},
	NoRoute:    func(page Page) bool { return strings.Contains(page.Body, "<hr><center>nginx</center>") },
	HealthPath: "/healthz", Placeholder: "Kubernetes Ingress Controller Fake Certificate",
}

const traefikPrefix = "traefik.ingress.kubernetes.io/"

// Traefik also serves IngressRoutes.
var Traefik = &Profile{
	Name: "Traefik", Controllers: []string{"traefik.io/"}, AnnotationPrefixes: []string{traefikPrefix},
	ServiceLabels: "app.kubernetes.io/name=traefik",
	// Traefik listens on 8000 and 8443, which is what a Gateway's listeners must say.
	PortNames: map[int][]string{80: {"web"}, 8000: {"web"}, 443: {"websecure"}, 8443: {"websecure"}},
	Listeners: func(ingress *networkingv1.Ingress, l Listeners) (Listeners, *endpoint.Problem) {
		entryPoints := ingress.Annotations[traefikPrefix+"router.entrypoints"]
		if tls, _ := strconv.ParseBool(ingress.Annotations[traefikPrefix+"router.tls"]); tls || entryPoints == "websecure" {
			l.HTTP = 0
		} else if entryPoints == "web" {
			l.HTTPS = 0
		}
		return l, nil
	},
	Certificate: managedWith(CertificateManaged, traefikPrefix+"router.tls.certresolver"),
	NoBackend:   []string{"no available server"}, StockNotFound: "404 page not found", Placeholder: "TRAEFIK DEFAULT CERT",
	WhyNoRoute: func(ingress *networkingv1.Ingress, url endpoint.URL) *Hint {
		if url.Scheme != "https" || ingress.Annotations[traefikPrefix+"router.tls"] != "" {
			return nil
		}
		return &Hint{
			message.Textf("Traefik may have no HTTPS route: spec.tls gives it a certificate, " +
				"but turns TLS on only where the entry point has it by default."),
			message.Textf(`Add the annotation %srouter.tls: "true", or set {url_scheme="http"}. `+
				`If the 404 is the application's own, set {probe.path}.`, traefikPrefix),
		}
	},
}

var haproxyTech = &Profile{
	Name: "HAProxy Kubernetes Ingress", Controllers: []string{"haproxy.org/ingress-controller"},
	ServiceLabels: "app.kubernetes.io/name=kubernetes-ingress",
}

var haproxyIngress = &Profile{
	Name: "HAProxy Ingress", Controllers: []string{"haproxy-ingress.github.io/controller"},
	ServiceLabels: "app.kubernetes.io/name=haproxy-ingress",
}

var kong = &Profile{
	Name: "Kong", Controllers: []string{"ingress-controllers.konghq.com/kong", "konghq.com/kic-gateway-controller"},
	ServiceLabels: "app.kubernetes.io/name in (kong,gateway)", ServiceSuffix: "-proxy",
	PortNames: map[int][]string{80: {"kong-proxy"}, 443: {"kong-proxy-tls"}},
	Pattern: func(_ *networkingv1.Ingress, path networkingv1.HTTPIngressPath) string {
		if regex, ok := strings.CutPrefix(path.Path, "/~"); ok && strings.HasPrefix(strings.TrimPrefix(regex, "^"), "/") {
			return regex
		}
		return ""
	},
	NoRoute:        func(page Page) bool { return strings.Contains(page.Body, "no Route matched with those values") },
	UpstreamHeader: "X-Kong-Upstream-Latency",
}

var contour = &Profile{
	Name: "Contour", Controllers: []string{"projectcontour.io/"},
	ServiceLabels: "app.kubernetes.io/name=contour,app.kubernetes.io/component=envoy",
	KnativeLayer:  "contour", KnativeGateways: []endpoint.ObjectName{{Namespace: "contour-external", Name: "envoy"}},
}

var envoyGateway = &Profile{
	Name: "Envoy Gateway", Controllers: []string{"gateway.envoyproxy.io/gatewayclass-controller"},
	GatewayService: func(gateway endpoint.ObjectName) kube.Ref {
		const owning = "gateway.envoyproxy.io/owning-gateway-"
		return kube.Ref{Labels: owning + "name=" + gateway.Name + "," + owning + "namespace=" + gateway.Namespace}
	},
	NoRoute:   func(page Page) bool { return page.Body == "" && strings.HasSuffix(page.Header.Get("Server"), "envoy") },
	NoBackend: []string{"no healthy upstream"}, UpstreamHeader: "X-Envoy-Upstream-Service-Time",
}

// Istio also serves VirtualServices.
var Istio = &Profile{
	Name: "Istio", KnativeLayer: "istio", KnativeGateways: []endpoint.ObjectName{{Namespace: "istio-system", Name: "istio-ingressgateway"}},
}

var kourier = &Profile{
	Name: "Kourier", KnativeLayer: "kourier",
	KnativeGateways: []endpoint.ObjectName{{Namespace: "kourier-system", Name: "kourier"}, {Namespace: "knative-serving", Name: "kourier"}},
}

const albPrefix = "alb.ingress.kubernetes.io/"

var awsALB = &Profile{
	Name: "AWS Load Balancer Controller", Controllers: []string{"ingress.k8s.aws/alb", "eks.amazonaws.com/alb", "gateway.k8s.aws/"},
	Classes: []string{"alb"}, AnnotationPrefixes: []string{albPrefix}, PrefersClassAnnotation: true,
	Listeners: albListeners, ListensOnlyWithRoutes: true,
	Action: annotationAction,
	NoRoute: func(page Page) bool {
		return page.Body == "" && strings.HasPrefix(page.Header.Get("Server"), "awselb/")
	},
}

// annotationAction knows the port name that stands for an action in an annotation, which no Service's port has.
func annotationAction(_ *networkingv1.Ingress, backend networkingv1.IngressServiceBackend) Action {
	if backend.Port.Name == "use-annotation" {
		return Serve
	}
	return Forward
}

// albListeners ignores spec.tls, which by itself opens no HTTPS listener on an ALB.
func albListeners(ingress *networkingv1.Ingress, _ Listeners) (Listeners, *endpoint.Problem) {
	annotations := ingress.Annotations
	text := annotations[albPrefix+"listen-ports"]
	if text == "" {
		if annotations[albPrefix+"certificate-arn"] != "" || annotations[albPrefix+"create-acm-cert"] == "true" {
			return Listeners{HTTPS: 443}, nil
		}
		return Listeners{HTTP: 80}, nil
	}
	listeners := Listeners{AllHosts: true}
	var entries []struct{ HTTP, HTTPS uint16 }
	err := json.Unmarshal([]byte(text), &entries)
	redirect, _ := strconv.Atoi(annotations[albPrefix+"ssl-redirect"])
	for _, entry := range entries {
		if port := int(entry.HTTP); port != 0 && (listeners.HTTP == 0 || port == 80) {
			listeners.HTTP = port
		}
		if port := int(entry.HTTPS); port != 0 && (listeners.HTTPS == 0 || port == cmp.Or(redirect, 443)) {
			listeners.HTTPS = port
		}
	}
	if err != nil || listeners.HTTP+listeners.HTTPS == 0 {
		return listeners, endpoint.Problemf(endpoint.NoSuchURL, "the annotation %slisten-ports names no port: %s", albPrefix, text).
			Advise(`Write it as JSON, such as [{"HTTP":80},{"HTTPS":443}].`)
	}
	return listeners, nil
}

const gkeManagedCertificates = "networking.gke.io/managed-certificates"

var gke = &Profile{
	Name: "GKE", Controllers: []string{"networking.gke.io/gateway"},
	Classes: []string{"gce", "gce-internal", "gce-regional-external"}, PrefersClassAnnotation: true,
	AnnotationPrefixes: []string{"networking.gke.io/", "ingress.gcp.kubernetes.io/", "kubernetes.io/ingress.allow-http"},
	Listeners: func(ingress *networkingv1.Ingress, l Listeners) (Listeners, *endpoint.Problem) {
		if ingress.Annotations["kubernetes.io/ingress.allow-http"] == "false" {
			l.HTTP = 0
		}
		l.AllHosts = hasAny(ingress.Annotations, gkeManagedCertificates, "ingress.gcp.kubernetes.io/pre-shared-cert")
		return l, nil
	},
	Certificate: managedWith(CertificateManagedByCloud, gkeManagedCertificates, "networking.gke.io/certmap"),
	NoRoute: func(page Page) bool {
		return strings.HasPrefix(page.Body, "response 404 (backend NotFound)") || page.Body == "default backend - 404"
	},
	WhyIgnored: func(ingress *networkingv1.Ingress) *Hint {
		class := ptr.Deref(ingress.Spec.IngressClassName, "")
		if class == "" || ingress.Annotations["kubernetes.io/ingress.class"] != "" {
			return nil
		}
		return &Hint{
			message.Textf("GKE's controller ignores an Ingress that names its class in spec.ingressClassName."),
			message.Textf("Use the annotation kubernetes.io/ingress.class: %s instead.", class),
		}
	},
}

func managedWith(state Certificate, keys ...string) func(map[string]string) Certificate {
	return func(annotations map[string]string) Certificate {
		if hasAny(annotations, keys...) {
			return state
		}
		return CertificateNotManaged
	}
}
