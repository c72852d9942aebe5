package controller

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// cloudTLS lists the annotations by which a balancer ends TLS for a Service.
var cloudTLS = []struct {
	// enabledBy turns TLS on for the ports listed under portsKey, or else for defaultPorts.
	enabledBy, portsKey, defaultPorts string
	// onlyHTTPS is true where the balancer speaks HTTP behind its TLS.
	onlyHTTPS bool
}{
	{beta + "aws-load-balancer-ssl-cert", beta + "aws-load-balancer-ssl-ports", "*", false},
	{beta + "do-loadbalancer-certificate-id", beta + "do-loadbalancer-tls-ports", "443", true},
	{beta + "do-loadbalancer-certificate-name", beta + "do-loadbalancer-tls-ports", "443", true},
	{beta + "oci-load-balancer-tls-secret", beta + "oci-load-balancer-ssl-ports", "", false},
}

// SchemeAtBalancer returns the scheme at the balancer for a port that speaks scheme behind it.
func SchemeAtBalancer(annotations map[string]string, port corev1.ServicePort, scheme string) string {
	if !kube.IsTCP(port) {
		return scheme
	}
	if slices.Contains(commaList(annotations[beta+"alibaba-cloud-loadbalancer-protocol-port"]), "https:"+strconv.Itoa(int(port.Port))) {
		return "https"
	}
	for _, cloud := range cloudTLS {
		listed := slices.ContainsFunc(commaList(cmp.Or(annotations[cloud.portsKey], cloud.defaultPorts)), func(item string) bool {
			return item == "*" || kube.IsPort(port, item)
		})
		if annotations[cloud.enabledBy] == "" || !listed {
			continue
		}
		speaksHTTP := cloud.onlyHTTPS || strings.HasPrefix(annotations[beta+"aws-load-balancer-backend-protocol"], "http")
		if scheme == "tcp" && speaksHTTP {
			return "https"
		}
		return endpoint.Secured(scheme)
	}
	return scheme
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
