package controller

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const kongPrefix = "konghq.com/"

var kong = &Profile{
	Name:   "Kong",
	Source: Source{SourceRead, "Kong/kubernetes-ingress-controller `internal`; Kong/charts"},
	Summary: "HTTPS if `protocols` has only `https` or `grpcs`. " +
		"A path after `/~`, or after `regex-prefix`, is a regex.",
	Controllers: []string{"ingress-controllers.konghq.com/kong", "konghq.com/kic-gateway-controller"},
	Classes:     []string{"kong"}, AnnotationPrefixes: []string{kongPrefix},
	ServiceLabels:  "app.kubernetes.io/name in (kong,gateway)",
	CarriesTraffic: func(name string) bool { return strings.HasSuffix(name, "-proxy") },
	PortNames:      map[int][]string{80: {"kong-proxy"}, 443: {"kong-proxy-tls"}},
	Listeners:      kongListeners, Pattern: kongPattern,
	NoRoute:        func(page Page) bool { return strings.Contains(page.Body, "no Route matched with those values") },
	UpstreamHeader: "X-Kong-Upstream-Latency",
}

func kongListeners(ingress *networkingv1.Ingress, l Listeners) (Listeners, *endpoint.Problem) {
	protocols := commaList(ingress.Annotations[kongPrefix+"protocols"])
	plain := slices.Contains(protocols, "http") || slices.Contains(protocols, "grpc")
	secure := slices.Contains(protocols, "https") || slices.Contains(protocols, "grpcs")
	l.AllHosts = l.AllHosts || (secure && !plain)
	return l, nil
}

func kongPattern(ingress *networkingv1.Ingress, path networkingv1.HTTPIngressPath) string {
	regex, ok := strings.CutPrefix(path.Path, cmp.Or(ingress.Annotations[kongPrefix+"regex-prefix"], "/~"))
	if ok && strings.HasPrefix(strings.TrimPrefix(regex, "^"), "/") {
		return regex
	}
	return ""
}
