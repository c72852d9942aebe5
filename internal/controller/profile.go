// Package controller holds what is known of particular controllers and clouds. No other package names a vendor.
package controller

import (
	"net/http"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// Profile describes one controller. Every field but Name is optional.
type Profile struct {
	Name string

	// Controllers start the controller name in its IngressClasses and GatewayClasses.
	Controllers []string
	// Classes and AnnotationPrefixes identify it where the class cannot be read.
	Classes, AnnotationPrefixes []string
	// PrefersClassAnnotation is true if kubernetes.io/ingress.class outranks spec.ingressClassName.
	PrefersClassAnnotation bool

	// ServiceLabels select the Services of its chart, of which only those with ServiceSuffix carry traffic.
	ServiceLabels, ServiceSuffix string
	// GatewayService selects the Service that it makes for a Gateway, if that lacks the standard label.
	GatewayService func(gateway endpoint.ObjectName) kube.Ref
	// PortNames are what its chart calls the Service port that leads to a listener.
	PortNames map[int][]string
	// KnativeLayer starts its Knative ingress class, and KnativeGateways are where that layer installs its Service.
	KnativeLayer    string
	KnativeGateways []endpoint.ObjectName

	// Listeners corrects the ports on which an Ingress is served, which start as the Ingress API implies them.
	Listeners func(*networkingv1.Ingress, Listeners) (Listeners, *endpoint.Problem)
	// Pattern returns the regex or glob that a path stands for, where its pathType does not tell.
	Pattern func(*networkingv1.Ingress, networkingv1.HTTPIngressPath) string
	// Action says what a backend does that is not a Service.
	Action func(*networkingv1.Ingress, networkingv1.IngressServiceBackend) Action
	// Certificate reads the annotations of an Ingress or Gateway.
	Certificate func(annotations map[string]string) Certificate
	// ListensOnlyWithRoutes is true if a Gateway's port stays closed until a route attaches.
	ListensOnlyWithRoutes bool

	// NoRoute recognises its 404, and NoBackend are phrases of its 5xx.
	NoRoute   func(Page) bool
	NoBackend []string
	// StockNotFound is the body of its 404, if many applications send the same.
	StockNotFound string
	// UpstreamHeader is on every reply that it passes on from a backend.
	UpstreamHeader string
	// HealthPath is answered with an empty 200 for any host that has no route.
	HealthPath string
	// Placeholder is the common name of the certificate for hosts that have none.
	Placeholder string

	// WhyIgnored and WhyNoRoute explain an Ingress that gets no status, or its 404 at a URL. They may return nil.
	WhyIgnored func(*networkingv1.Ingress) *Hint
	WhyNoRoute func(*networkingv1.Ingress, endpoint.URL) *Hint
}

// Page is a reply to an HTTP request, with the body trimmed.
type Page struct {
	Header http.Header
	Body   string
}

// Hint is a likely cause and a next step.
type Hint struct{ Cause, Next message.Text }

// Action is what a rule does with a request.
type Action int

// The actions.
const (
	// Forward sends it to Services.
	Forward Action = iota
	// Serve answers it in a way that has no endpoints to count.
	Serve
	// Redirect sends the client elsewhere, and RedirectToHTTPS to the same URL over HTTPS.
	Redirect
	RedirectToHTTPS
	FixedError
)

// Certificate says whether an endpoint's certificate may be waiting for its DNS record.
type Certificate int

// The states of a certificate.
const (
	CertificateNotManaged Certificate = iota
	// CertificateManaged is issued by a controller, perhaps only once DNS points here.
	CertificateManaged
	// CertificateManagedByCloud is the same at a balancer that fails every handshake until then.
	CertificateManagedByCloud
	// CertificateMissing is known not to be there, so HTTPS is not served at all.
	CertificateMissing
)

// Unknown stands for a controller that has no profile.
var Unknown = &Profile{Action: annotationAction}

// Named returns the profile of a class's controller.
func Named(controller string) *Profile {
	return find(func(p *Profile) bool { return hasAnyPrefix(controller, p.Controllers) })
}

// Guess returns the profile that a class's name suggests, or else the only one whose annotations an object has.
func Guess(class string, annotations map[string]string) *Profile {
	if p := find(func(p *Profile) bool { return slices.Contains(p.Classes, class) }); p != Unknown {
		return p
	}
	annotated := kube.Filter(Profiles, func(p *Profile) bool {
		for key := range annotations {
			if hasAnyPrefix(key, p.AnnotationPrefixes) {
				return true
			}
		}
		return false
	})
	if len(annotated) != 1 {
		return Unknown
	}
	return annotated[0]
}

// IsCloudBalancer reports whether the proxy runs outside the cluster, and so has no pods.
func (p *Profile) IsCloudBalancer() bool {
	return p != Unknown && p.ServiceLabels == "" && p.GatewayService == nil && p.KnativeLayer == ""
}

// CertificateOf reads the annotations of an Ingress or Gateway. cert-manager serves any controller.
func (p *Profile) CertificateOf(annotations map[string]string) Certificate {
	state := CertificateNotManaged
	if hasAny(annotations, "cert-manager.io/cluster-issuer", "cert-manager.io/issuer", "kubernetes.io/tls-acme") {
		state = CertificateManaged
	}
	if p.Certificate != nil {
		state = max(state, p.Certificate(annotations))
	}
	return state
}

func find(matches func(*Profile) bool) *Profile {
	if i := slices.IndexFunc(Profiles, matches); i >= 0 {
		return Profiles[i]
	}
	return Unknown
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasAny(annotations map[string]string, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return annotations[key] != "" })
}
