package kind

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

var openShiftRoute = &Kind{
	Name: "OpenShiftRoute", Traits: Named | Addressed | Hosts | Paths | Controller | Backends,
	Resource: kube.Define[routerRoute]("route.openshift.io/v1", "Route", "routes", kube.Namespaced).Resource,
	Describe: describing(describeOpenShiftRoute),
	Install: controller.Hint{
		Cause: message.Textf("This is not an OpenShift cluster, or its API for Routes is not up yet."),
		Next:  message.Textf("Check that this is the right cluster."),
	},
}

// routerRoute is a Route. Its private key is never decoded.
type routerRoute struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Host              string          `json:"host"`
		Path              string          `json:"path"`
		To                routerBackend   `json:"to"`
		AlternateBackends []routerBackend `json:"alternateBackends"`
		Port              struct {
			TargetPort intstr.IntOrString `json:"targetPort"`
		} `json:"port"`
		TLS *struct {
			Insecure string `json:"insecureEdgeTerminationPolicy"`
		} `json:"tls"`
	} `json:"spec"`
	Status struct {
		Ingress []routerStatus `json:"ingress"`
	} `json:"status"`
}

type routerBackend struct {
	Name   string `json:"name"`
	Weight *int32 `json:"weight"`
}

type routerStatus struct {
	Host              string             `json:"host"`
	RouterName        string             `json:"routerName"`
	CanonicalHostname string             `json:"routerCanonicalHostname"`
	WildcardPolicy    string             `json:"wildcardPolicy"`
	Conditions        []metav1.Condition `json:"conditions"`
}

func describeOpenShiftRoute(_ kube.Reader, object *routerRoute) Description {
	// Routers write their entries in any order.
	routers := slices.SortedFunc(slices.Values(object.Status.Ingress), func(a, b routerStatus) int {
		return cmp.Compare(strings.TrimPrefix(a.RouterName, "default"), strings.TrimPrefix(b.RouterName, "default"))
	})
	var routes []Route
	var rejected *endpoint.Problem
	for _, router := range routers {
		host, isName := endpoint.ParseAddress(router.Host)
		switch admitted := meta.FindStatusCondition(router.Conditions, "Admitted"); {
		// There is no observedGeneration, so only the host shows an entry to be stale.
		case admitted == nil, object.Spec.Host != "" && object.Spec.Host != router.Host:
		case admitted.Status != metav1.ConditionTrue:
			subject := message.Textf("the Route under the router %s", router.RouterName)
			rejected = cmp.Or(rejected, conditions{subject: subject}.problem(admitted))
		case isName:
			routes = append(routes, object.routesUnder(router, host.String())...)
		}
	}
	switch {
	case len(routes) > 0:
		return Description{Routes: withPlainPorts(routes)}
	case rejected != nil:
		return Description{Problem: rejected}
	}
	return Description{
		Unpublished: true,
		Problem: endpoint.Problemf(endpoint.NoStatus, "no router has admitted the Route yet").
			Advise("Check that a router runs, and that the routeSelector and namespaceSelector of its IngressController " +
				"select this Route."),
	}
}

func (o *routerRoute) routesUnder(router routerStatus, host string) []Route {
	profile := controller.OpenShift
	base := Route{
		OneLabel:    true,
		Answer:      FromOwnRoute,
		Certificate: profile.CertificateOf(o.Annotations),
		Frontend: &Frontend{
			Subject: message.Textf("the router %s", router.RouterName), Published: []string{router.CanonicalHostname},
			Listeners: webListeners, Profile: profile, Source: OwnHostLast,
			// A project's users may not read the router's namespace, and the status makes that needless.
			FindService: func() controller.Search {
				return controller.Search{Missing: message.Textf("a router's is not looked for")}
			},
		},
	}
	for _, to := range append([]routerBackend{o.Spec.To}, o.Spec.AlternateBackends...) {
		if ptr.Deref(to.Weight, 100) > 0 {
			base.Backends = append(base.Backends, o.backend(to.Name))
		}
	}
	hosts := []string{host}
	if _, domain, ok := strings.Cut(host, "."); ok && router.WildcardPolicy == "Subdomain" {
		hosts = append(hosts, "*."+domain)
	}
	var routes []Route
	for _, host := range hosts {
		base.Host = host
		secure := base.withPath(o.Spec.Path, "")
		plain := base.withPath(o.Spec.Path, "")
		secure.URL.Scheme = "https"
		secure.URL.Host = host
		secure.URL.Port = 443
		plain.URL.Scheme = "http"
		plain.URL.Host = host
		plain.URL.Port = 80
		switch tls := o.Spec.TLS; {
		case tls == nil:
			routes = append(routes, plain)
		case tls.Insecure == "Redirect":
			plain.Action = controller.RedirectToHTTPS
			routes = append(routes, secure, plain)
		case tls.Insecure == "Allow":
			routes = append(routes, secure, plain)
		default:
			routes = append(routes, secure)
		}
	}
	return routes
}

// backend reads targetPort. A name is that of the Service's port. A number, even in quotes, is the pods' own.
func (o *routerRoute) backend(service string) Backend {
	name := endpoint.ObjectName{Namespace: o.Namespace, Name: service}
	port := o.Spec.Port.TargetPort
	number := port.IntValue()
	if number == 0 && port.StrVal != "" {
		return Backend{ObjectName: name, Port: port.StrVal}
	}
	return Backend{ObjectName: name, ByPodPort: true, PodPort: number}
}
