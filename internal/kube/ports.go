package kube

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// FindPort finds a Service's port by name or number. Where TCP and UDP share a number, it means TCP.
func FindPort(service *corev1.Service, wanted string) (found corev1.ServicePort, ok bool) {
	for _, port := range service.Spec.Ports {
		if IsPort(port, wanted) && (!ok || !IsTCP(found)) {
			found = port
			ok = true
		}
	}
	return found, ok
}

// FindTargetPort finds the Service's port that leads to a port of its pods.
func FindTargetPort(service *corev1.Service, wanted string) (corev1.ServicePort, bool) {
	i := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		return port.TargetPort.String() == wanted
	})
	if i < 0 || wanted == "0" {
		return corev1.ServicePort{}, false
	}
	return service.Spec.Ports[i], true
}

// IsPort reports whether a port has the name or number.
func IsPort(port corev1.ServicePort, nameOrNumber string) bool {
	return nameOrNumber != "" && (port.Name == nameOrNumber || strconv.Itoa(int(port.Port)) == nameOrNumber)
}

// IsTCP reports whether a port's transport is TCP.
func IsTCP(port corev1.ServicePort) bool {
	return port.Protocol == "" || port.Protocol == corev1.ProtocolTCP
}

// PortKey is a port's name, or else its number.
func PortKey(port corev1.ServicePort) string {
	if port.Name != "" {
		return port.Name
	}
	return strconv.Itoa(int(port.Port))
}

// PortLabel writes a port for a message.
func PortLabel(port corev1.ServicePort) string {
	if port.Name == "" {
		return PortKey(port)
	}
	return fmt.Sprintf("%s (%d)", port.Name, port.Port)
}

// ListPorts writes a Service's ports for a message.
func ListPorts(service *corev1.Service) message.Text {
	var ports []string
	for _, port := range service.Spec.Ports {
		ports = append(ports, PortLabel(port))
	}
	return message.Or(message.List(ports), message.Textf("none"))
}

// ClusterIPs returns a Service's cluster IPs, unparsed.
func ClusterIPs(service *corev1.Service) []string {
	return append([]string{service.Spec.ClusterIP}, service.Spec.ClusterIPs...)
}

// OwnAddresses returns every address that a Service names, unparsed.
func OwnAddresses(service *corev1.Service) []string {
	texts := slices.Concat(service.Spec.ExternalIPs, ClusterIPs(service))
	for _, entry := range service.Status.LoadBalancer.Ingress {
		texts = append(texts, entry.IP, entry.Hostname)
	}
	return texts
}
