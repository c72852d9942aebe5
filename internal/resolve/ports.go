package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func (r *resolver) choosePort(service *corev1.Service) (corev1.ServicePort, *endpoint.Problem) {
	wanted := r.query.ServicePort
	if len(service.Spec.Ports) == 0 {
		// ExternalName and headless Services need not list their ports.
		number, _ := strconv.ParseInt(wanted, 10, 32)
		if port := cmp.Or(int32(number), int32(endpoint.DefaultPort(r.query.Scheme))); port != 0 { //nolint:gosec // 80 or 443.
			return corev1.ServicePort{Port: port, TargetPort: intstr.FromInt32(port)}, nil
		}
		return corev1.ServicePort{}, endpoint.Final(endpoint.NoSuchURL, "the Service lists no ports").Advise("Set service_port to a number.")
	}
	if wanted == "" {
		return slices.MinFunc(service.Spec.Ports, func(a, b corev1.ServicePort) int {
			return cmp.Compare(r.portRank(service, a), r.portRank(service, b))
		}), nil
	}
	if port, ok := findPort(service, wanted); ok {
		return port, nil
	}
	return corev1.ServicePort{}, endpoint.Final(endpoint.NoSuchURL, "the Service has no port %q; its ports are %s", wanted, listPorts(service)).
		Advise("Set service_port to one of those names or numbers.")
}

func (r *resolver) portRank(service *corev1.Service, port corev1.ServicePort) int {
	scheme := withCloudTLS(service.Annotations, port, portScheme(port, ""))
	switch {
	case suits(r.query.Scheme, scheme):
		return -1
	case !isTCP(port):
		return 3
	case scheme == "https":
		return 0
	case scheme == "http":
		return 1
	}
	return 2
}

// suits reports whether url_scheme asks for what a port or listener speaks, so that "http" does not land on the HTTPS one.
func suits(wanted, spoken string) bool {
	return wanted == spoken || (endpoint.DefaultPort(wanted) != 0 && endpoint.DefaultPort(wanted) == endpoint.DefaultPort(spoken))
}

// findPort finds a port by name or number. Where TCP and UDP share a number, it means TCP.
func findPort(service *corev1.Service, wanted string) (found corev1.ServicePort, ok bool) {
	for _, port := range service.Spec.Ports {
		if isPort(port, wanted) && (!ok || !isTCP(found)) {
			found, ok = port, true
		}
	}
	return found, ok
}

func isPort(port corev1.ServicePort, nameOrNumber string) bool {
	return nameOrNumber != "" && (port.Name == nameOrNumber || strconv.Itoa(int(port.Port)) == nameOrNumber)
}

func isTCP(port corev1.ServicePort) bool {
	return port.Protocol == "" || port.Protocol == corev1.ProtocolTCP
}

func listPorts(service *corev1.Service) string {
	var ports []string
	for _, port := range service.Spec.Ports {
		if port.Name == "" {
			ports = append(ports, portKey(port))
		} else {
			ports = append(ports, fmt.Sprintf("%s (%d)", port.Name, port.Port))
		}
	}
	return cmp.Or(endpoint.Enumerate(ports), "none")
}

// schemesByHint translates an appProtocol, or a word of a port's name.
var schemesByHint = map[string]string{
	"https": "https", "websecure": "https", "http": "http", "http2": "http", "h2c": "http", "web": "http",
	"grpc": "grpc", "grpcs": "grpcs", "ws": "ws", "wss": "wss", "tls": "tls", "tcp": "tcp",
}

var schemesByNumber = map[int32]string{80: "http", 8000: "http", 8080: "http", 443: "https", 8443: "https"}

// portScheme infers what a port speaks. fallback is for a TCP port that gives no hint.
func portScheme(port corev1.ServicePort, fallback string) string {
	if !isTCP(port) {
		return strings.ToLower(string(port.Protocol))
	}
	appProtocol := strings.ToLower(ptr.Deref(port.AppProtocol, ""))
	scheme := cmp.Or(schemesByHint[appProtocol[strings.LastIndex(appProtocol, "/")+1:]], nameScheme(port.Name))
	switch byNumber := schemesByNumber[port.Port]; {
	case scheme == "":
		return cmp.Or(byNumber, fallback, "tcp")
	case scheme == "tcp":
		return cmp.Or(fallback, "tcp")
	case scheme == "tls" && byNumber == "https":
		return "https"
	}
	return scheme
}

// nameScheme reads names such as "https", "http-web" and "metrics-https".
func nameScheme(name string) string {
	words := strings.Split(name, "-")
	if strings.HasPrefix(name, "grpc-web") {
		return "http"
	}
	scheme := ""
	for _, word := range words {
		// "web" and "tcp" are too common in names to outrank another word or a port's number.
		if hint := schemesByHint[word]; scheme == "" && word != "web" && word != "tcp" {
			scheme = hint
		}
	}
	if slices.Contains(words, "tls") {
		return secured(scheme)
	}
	return scheme
}

// secured returns the scheme that runs the same protocol over TLS.
func secured(scheme string) string {
	switch {
	case endpoint.UsesTLS(scheme):
		return scheme
	case scheme == "http", scheme == "ws", scheme == "grpc":
		return scheme + "s"
	}
	return "tls"
}

func portKey(port corev1.ServicePort) string {
	if port.Name != "" {
		return port.Name
	}
	return strconv.Itoa(int(port.Port))
}
