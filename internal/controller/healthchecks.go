package controller

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// ProfileOfService returns the controller whose chart has made a Service.
func ProfileOfService(service *corev1.Service) *Profile {
	return find(func(p *Profile) bool {
		selector, err := labels.Parse(p.ServiceLabels)
		return p.ServiceLabels != "" && err == nil && selector.Matches(labels.Set(service.Labels))
	})
}

// IsProxyService reports whether a Service leads to a known controller.
func IsProxyService(service *corev1.Service) bool { return ProfileOfService(service) != Unknown }

// WhyHealthCheckFails explains a balancer of Azure that probes a port's root over HTTP, and may return nil.
// It follows kubernetes-sigs/cloud-provider-azure, pkg/provider/azure_loadbalancer_healthprobe.go.
func WhyHealthCheckFails(service *corev1.Service, port corev1.ServicePort, nodes []*corev1.Node) *Hint {
	const forAllPorts = beta + "azure-load-balancer-health-probe-"
	forPort := fmt.Sprintf("%sport_%d_health-probe_", beta, port.Port)
	annotations := service.Annotations

	onAzure := hasKeyWithPrefix(annotations, beta+"azure-") || slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		return strings.HasPrefix(node.Spec.ProviderID, "azure://")
	})
	// In these cases the balancer probes something else, or nothing.
	isLocal := service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	isElsewhere := hasAny(annotations, forPort+"port", fmt.Sprintf("%sport_%d_no_probe_rule", beta, port.Port))
	if !onAzure || isLocal || isElsewhere {
		return nil
	}
	appProtocol := ptr.Deref(port.AppProtocol, "")
	protocol := strings.ToLower(cmp.Or(annotations[forPort+"protocol"], appProtocol, annotations[forAllPorts+"protocol"]))
	path := cmp.Or(annotations[forPort+"request-path"], annotations[forAllPorts+"request-path"], "/")
	if (protocol != "http" && protocol != "https") || path != "/" {
		return nil
	}
	asker := message.Textf("An annotation")
	if strings.EqualFold(appProtocol, protocol) {
		asker = message.Textf("appProtocol: %s", appProtocol)
	}
	mend := Setting{Key: forPort + "protocol", Value: "tcp"}
	if healthPath := ProfileOfService(service).HealthPath; healthPath != "" {
		mend = Setting{Key: forAllPorts + "request-path", Value: healthPath}
	}
	return &Hint{
		Cause: message.Textf(`Azure's health probe probably fails, so that the balancer drops every packet: `+
			`%s on port %d of Service %s makes it want a 200 for "/".`, asker, port.Port, kube.NameOf(service)),
		Next: message.Textf("Put the annotation %s on that Service.", mend),
	}
}

// unhealthyBackends reads the health that GKE's controller writes on an Ingress.
func unhealthyBackends(object kube.Object) []string {
	var health map[string]string
	if json.Unmarshal([]byte(object.GetAnnotations()[sharedPrefix+"backends"]), &health) != nil {
		return nil
	}
	isUnhealthy := func(backend string) bool { return health[backend] == "UNHEALTHY" }
	return kube.Filter(slices.Sorted(maps.Keys(health)), isUnhealthy)
}

// WhyBackendUnhealthy explains a backend that Google's balancer holds to be unhealthy, and may return nil.
func WhyBackendUnhealthy(object kube.Object) *Hint {
	unhealthy := unhealthyBackends(object)
	if len(unhealthy) == 0 {
		return nil
	}
	return &Hint{
		Cause: message.Textf("Google's balancer holds the backend %s of Ingress %s to be UNHEALTHY; "+
			`its health check wants a 200, by default for "/".`, unhealthy[0], kube.NameOf(object)),
		Next: message.Textf("Give the Service a BackendConfig whose healthCheck has a path that answers 200."),
	}
}

// keptOfName is how much of a Service's name is sure to be in its backend's name, which Google shortens.
const keptOfName = 8

// UnhealthyBackendOf returns the name under which an object marks one of its Services unhealthy, or "".
// That name has the Service's own, or with instance groups its node port.
func UnhealthyBackendOf(object kube.Object, service *corev1.Service) string {
	parts := []string{"-" + service.Name + "-"}
	if len(service.Name) > keptOfName {
		parts[0] = "-" + service.Name[:keptOfName]
	}
	for _, port := range service.Spec.Ports {
		parts = append(parts, "k8s-be-"+strconv.Itoa(int(port.NodePort))+"--")
	}
	for _, backend := range unhealthyBackends(object) {
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(backend, part) }) {
			return backend
		}
	}
	return ""
}
