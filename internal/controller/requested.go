package controller

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// AddressRequest is a setting by which an object asks its balancer for particular IP addresses.
// It is zero if there is none.
type AddressRequest struct {
	// Field is the field or the annotation that asks.
	Field string
	IPs   []endpoint.Address
}

// addressAnnotations hold one IP address, or a list of them with commas or in JSON.
var addressAnnotations = []string{
	"metallb.io/loadBalancerIPs",
	"metallb.universe.tf/loadBalancerIPs",
	"kube-vip.io/loadbalancerIPs",
	"lbipam.cilium.io/ips",
	"io.cilium/lb-ipam-ips",
	"projectcalico.org/loadBalancerIPs",
	"purelb.io/addresses",
	"cis.f5.com/ip",
	"oci.oraclecloud.com/reserved-ips",
	beta + "azure-load-balancer-ipv4",
	beta + "azure-load-balancer-ipv6",
	beta + "linode-loadbalancer-reserved-ipv4",
}

// RequestedAddresses reads the annotations that ask a balancer for IP addresses.
func (s Settings) RequestedAddresses() AddressRequest {
	var fields, values []string
	for _, key := range addressAnnotations {
		listed := strings.FieldsFunc(s[key], func(r rune) bool { return strings.ContainsRune(`, "[]`, r) })
		if len(RequestFor(key, listed...).IPs) > 0 {
			fields = append(fields, key)
			values = append(values, listed...)
		}
	}
	return RequestFor(strings.Join(fields, " with "), values...)
}

// RequestedByService prefers an annotation to the deprecated field, as the controllers that read both do.
func RequestedByService(service *corev1.Service) AddressRequest {
	if annotated := ServiceSettings(service).RequestedAddresses(); len(annotated.IPs) > 0 {
		return annotated
	}
	return RequestFor("spec.loadBalancerIP", service.Spec.LoadBalancerIP)
}

// RequestFor keeps the values that are IP addresses. The unspecified address, by which kube-vip asks for DHCP, is none.
func RequestFor(field string, values ...string) AddressRequest {
	ips := kube.Filter(endpoint.ParseAddresses(values...), endpoint.Address.IsIP)
	if len(ips) == 0 {
		return AddressRequest{}
	}
	return AddressRequest{Field: field, IPs: ips}
}
