package resolve

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// controllerServices finds a controller's Services by the labels that its Helm chart gives them.
var controllerServices = []struct{ controllerPrefix, selector string }{
	{"k8s.io/ingress-nginx", "app.kubernetes.io/name=ingress-nginx"},
	{"traefik.io/", "app.kubernetes.io/name=traefik"},
	{"haproxy.org/ingress-controller", "app.kubernetes.io/name=kubernetes-ingress"},
	{"haproxy-ingress.github.io/controller", "app.kubernetes.io/name=haproxy-ingress"},
	{"ingress-controllers.konghq.com/kong", "app.kubernetes.io/name in (kong,gateway)"},
	{"konghq.com/kic-gateway-controller", "app.kubernetes.io/name in (kong,gateway)"},
	{"projectcontour.io/", "app.kubernetes.io/name=contour,app.kubernetes.io/component=envoy"},
}

// sideServices end the names of a chart's Services that carry no user traffic.
var sideServices = []string{"-admission", "-metrics", "-webhook", "-admin", "-manager", "-dashboard", "-stats", "-default-backend", "-defaultbackend"}

// controllerClass is an IngressClass or a GatewayClass. It is zero when there is none.
type controllerClass struct {
	kube.Object
	controller string
}

// findFront sets Front from ingress_controller, or else by search. A refused
// search only costs the fallbacks, but a Service that the user named must be there.
func (r *resolver) findFront(search func() *kube.Error) *endpoint.Problem {
	name := r.query.Controller
	if name == (endpoint.ObjectName{}) {
		err := search()
		if err.Has(endpoint.Forbidden) && r.Front == nil {
			r.FrontHidden, r.FrontMissing = true, "RBAC does not allow this user to "+err.Request()
		}
		return unlessForbidden(err)
	}
	var err *kube.Error
	if r.Front, err = kube.Services.Get(r.reader, name.Namespace, name.Name); err != nil {
		return err.Problem()
	}
	if r.Front == nil {
		return endpoint.Pending(endpoint.NoStatus, "the Service %s that ingress_controller names does not exist", name).
			Advise("Check ingress_controller against kubectl get services --all-namespaces.")
	}
	return nil
}

func unlessForbidden(err *kube.Error) *endpoint.Problem {
	if err == nil || err.Has(endpoint.Forbidden) {
		return nil
	}
	return err.Problem()
}

// frontOfClass finds the one Service in front of a class's controller. It
// would rather find none than that of another installation.
func (r *resolver) frontOfClass(class controllerClass, status []string) *kube.Error {
	if class.Object == nil {
		r.FrontMissing = "there is no class to find it by"
		return nil
	}
	known := slices.IndexFunc(controllerServices, func(c struct{ controllerPrefix, selector string }) bool {
		return strings.HasPrefix(class.controller, c.controllerPrefix)
	})
	if known < 0 {
		r.FrontMissing = "the labels of that controller's Service are not known"
		return nil
	}
	selector := controllerServices[known].selector
	services, err := kube.Services.List(r.reader, "", selector)
	services = filter(services, func(service *corev1.Service) bool {
		isKongProxy := !strings.Contains(class.controller, "konghq.com") || strings.HasSuffix(service.Name, "-proxy")
		return carriesWebTraffic(service) && isKongProxy && sameRelease(class, service)
	})

	published := endpoint.ParseAddresses(status...)
	for _, prefer := range []func(*corev1.Service) bool{
		func(service *corev1.Service) bool { return overlap(published, ownAddresses(service)) },
		func(service *corev1.Service) bool { return !strings.HasSuffix(service.Name, "-internal") },
	} {
		if preferred := filter(services, prefer); len(preferred) > 0 {
			services = preferred
		}
	}
	r.takeOnlyFront(services, "no Service of that controller was found by the labels "+selector)
	return err
}

func (r *resolver) takeOnlyFront(services []*corev1.Service, ifNone string) {
	switch len(services) {
	case 0:
		r.FrontMissing = ifNone
	case 1:
		r.Front = services[0]
	default:
		var names []string
		for _, service := range services {
			names = append(names, service.Namespace+"/"+service.Name)
		}
		r.FrontMissing = "the controller's Service could be any of " + endpoint.Enumerate(names)
	}
}

func carriesWebTraffic(service *corev1.Service) bool {
	_, hasHTTP := frontPort(service, 80)
	_, hasHTTPS := frontPort(service, 443)
	return (hasHTTP || hasHTTPS) && service.DeletionTimestamp == nil &&
		!slices.ContainsFunc(sideServices, func(suffix string) bool { return strings.HasSuffix(service.Name, suffix) })
}

// sameRelease is false when both carry Helm's marks and those differ.
func sameRelease(class kube.Object, service *corev1.Service) bool {
	agree := func(a, b map[string]string, key string) bool { return a[key] == "" || b[key] == "" || a[key] == b[key] }
	return agree(class.GetLabels(), service.Labels, "app.kubernetes.io/instance") &&
		agree(class.GetAnnotations(), service.Annotations, "meta.helm.sh/release-namespace")
}

func ownAddresses(service *corev1.Service) []endpoint.Address {
	texts, _ := balancerStatus(service, corev1.ServicePort{})
	return endpoint.ParseAddresses(slices.Concat(texts, service.Spec.ExternalIPs, clusterIPs(service))...)
}

func clusterIPs(service *corev1.Service) []string {
	return append([]string{service.Spec.ClusterIP}, service.Spec.ClusterIPs...)
}

func overlap(a, b []endpoint.Address) bool {
	return slices.ContainsFunc(a, func(address endpoint.Address) bool { return slices.Contains(b, address) })
}
