package resolve

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// knativeGateways are the Services that Knative's networking layers install, by the first word of their ingress class.
var knativeGateways = []struct {
	layer string
	name  endpoint.ObjectName
}{
	{"kourier", endpoint.ObjectName{Namespace: "kourier-system", Name: "kourier"}},
	{"kourier", endpoint.ObjectName{Namespace: "knative-serving", Name: "kourier"}},
	{"istio", endpoint.ObjectName{Namespace: "istio-system", Name: "istio-ingressgateway"}},
	{"contour", endpoint.ObjectName{Namespace: "contour-external", Name: "envoy"}},
}

func (r *resolver) knativeService(service *kube.KnativeService) (ways, *endpoint.Problem) {
	r.Routed = true
	r.NotReady = r.knativeNotReady(service)
	rules, host, ok := r.knativeEntrance(service.Status.URL)
	if !ok {
		r.StatusEmpty = true
		return ways{}, cmp.Or(r.NotReady, endpoint.Pending(endpoint.NoStatus, "the KnativeService has no URL yet"))
	}
	r.Names = []string{rules.URL.Host}

	var w ways
	if host.InClusterDomain(r.site.ClusterDomain) {
		w.nothingPublished, w.noOutside = true, knativeClusterLocal(service, host)
	} else {
		rules.HostHeader = rules.URL.Host
		if problem := r.findFront(func() *kube.Error { return r.frontOfKnative(service) }); problem != nil {
			return ways{}, problem
		}
		w = r.behindFront(rules, "Knative's gateway", nil)
		if r.Front == nil || (r.Front.Spec.Type == corev1.ServiceTypeClusterIP && len(w.outside) == 0) {
			w.outside, w.nothingPublished, r.StatusEmpty = addressed(through(rules, endpoint.ViaObjectURL, r.published(host.String()))), false, false
		}
	}

	// Inside the cluster Knative routes by another name, through another gateway.
	w.inside, w.noInside = endpoint.Entrance{}, endpoint.Pending(endpoint.NoStatus, "the KnativeService has no in-cluster URL yet")
	inside := service.Status.Address.URL
	if inside == "" && host.InClusterDomain(r.site.ClusterDomain) {
		inside = service.Status.URL
	}
	if entrance, host, ok := r.knativeEntrance(inside); ok && !host.IsLoopback() {
		w.inside = through(entrance, endpoint.ViaCluster, []endpoint.Address{host})
	}
	return w, nil
}

func (r *resolver) knativeEntrance(text string) (endpoint.Entrance, endpoint.Address, bool) {
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return endpoint.Entrance{}, endpoint.Address{}, false
	}
	host, ok := endpoint.ParseAddress(parsed.Hostname())
	port, _ := strconv.ParseUint(parsed.Port(), 10, 16)
	scheme := r.schemeOr(parsed.Scheme)
	own := endpoint.URL{
		Scheme: scheme, Host: host.String(), Path: endpoint.EncodePath(parsed.EscapedPath()),
		Port: cmp.Or(int(port), endpoint.DefaultPort(scheme), endpoint.DefaultPort(parsed.Scheme)),
	}
	entrance := endpoint.Entrance{URL: own, URLs: map[string]endpoint.URL{own.Host + cmp.Or(own.Path, "/"): own}, PlainPort: 80}
	return entrance, host, ok && host.Dialable()
}

func knativeClusterLocal(service *kube.KnativeService, host endpoint.Address) *endpoint.Problem {
	if service.Labels["networking.knative.dev/visibility"] == "cluster-local" {
		return endpoint.Final(endpoint.NoSuchURL, "the KnativeService is labelled cluster-local, so it has no URL outside the cluster").
			Advise(`Set from = "cluster" if the URL is for pods, or remove the label networking.knative.dev/visibility.`)
	}
	return endpoint.Pending(endpoint.NoUsableAddress, "its URL has the cluster-local name %s, which is Knative's default until a domain is configured", host).
		Advise(`Add a domain to the ConfigMap knative-serving/config-domain, or set from = "cluster" if the URL is for pods.`)
}

// knativeNotReady never gives up on Ready=False: a revision that waits for a node has it, and recovers.
func (r *resolver) knativeNotReady(service *kube.KnativeService) *endpoint.Problem {
	status := service.Status
	ready := meta.FindStatusCondition(status.Conditions, "Ready")
	switch {
	case ready == nil:
		return endpoint.Pending(endpoint.NotAccepted, "Knative has not set Ready on the KnativeService yet")
	case status.ObservedGeneration != service.Generation:
		return endpoint.Pending(endpoint.NotAccepted, "the KnativeService is at generation %d, but its status is about generation %d",
			service.Generation, status.ObservedGeneration)
	case ready.Reason == "CertificateNotReady" && meta.IsStatusConditionTrue(status.Conditions, "ConfigurationsReady"):
		r.Certificate = CertificateMissing
	case ready.Status != metav1.ConditionTrue:
		return conditions{subject: "the KnativeService"}.problem(ready)
	}
	return r.countRevision(service)
}

// countRevision applies min_backends above 1 to a revision that is not scaled to zero.
func (r *resolver) countRevision(service *kube.KnativeService) *endpoint.Problem {
	if r.query.MinBackends <= 1 {
		return nil
	}
	ready, _, problem := r.countBackend(Backend{Namespace: service.Namespace, Name: service.Status.LatestReadyRevisionName + "-private", Port: "80"})
	if problem != nil && problem.Code != endpoint.BackendMissing {
		return problem
	}
	if ready > 0 && ready < r.query.MinBackends {
		return tooFewBackends(ready, r.query.MinBackends)
	}
	return nil
}

// frontOfKnative finds the gateway of the networking layer in use. A cluster may
// run Istio beside Kourier, so the configured ingress class comes first.
func (r *resolver) frontOfKnative(service *kube.KnativeService) *kube.Error {
	class := cmp.Or(service.Annotations["networking.knative.dev/ingress-class"], service.Annotations["networking.knative.dev/ingress.class"])
	if class == "" {
		config, err := kube.ConfigMaps.Get(r.reader, "knative-serving", "config-network")
		if err != nil && !err.Has(endpoint.Forbidden) {
			return err
		}
		if config != nil {
			class = cmp.Or(config.Data["ingress-class"], config.Data["ingress.class"])
		}
	}
	var found []*corev1.Service
	var refused *kube.Error
	for _, gateway := range knativeGateways {
		if class != "" && !strings.HasPrefix(class, gateway.layer+".") {
			continue
		}
		front, err := kube.Services.Get(r.reader, gateway.name.Namespace, gateway.name.Name)
		if err != nil && !err.Has(endpoint.Forbidden) {
			return err
		}
		found, refused = append(found, front), cmp.Or(refused, err)
	}
	r.takeOnlyFront(slices.DeleteFunc(found, func(s *corev1.Service) bool { return s == nil }), "no Kourier, Istio or Contour gateway is in its usual place")
	return refused
}
