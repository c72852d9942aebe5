package resolve

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const (
	albPrefix              = "alb.ingress.kubernetes.io/"
	traefikPrefix          = "traefik.ingress.kubernetes.io/"
	gkeManagedCertificates = "networking.gke.io/managed-certificates"
)

// ingressListeners are the ports on which a controller serves an Ingress. 0 is none.
type ingressListeners struct {
	http, https int
	// tls limits HTTPS to some hosts, unless allHosts is set.
	tls      []networkingv1.IngressTLS
	allHosts bool
}

// serving returns the scheme and port for a host. url_scheme picks the listener as well as the word.
func (l ingressListeners) serving(host, wanted string) (string, int) {
	scheme := "http"
	if l.https != 0 && (l.http == 0 || l.allHosts || l.hasCertificateFor(host)) {
		scheme = "https"
	}
	if wanted != "" && endpoint.DefaultPort(wanted) == 0 && wanted != "grpc" && !endpoint.UsesTLS(wanted) {
		// A scheme of unknown nature says nothing about the listener.
		_, port := l.serving(host, "")
		return wanted, port
	}
	if scheme = cmp.Or(wanted, scheme); endpoint.UsesTLS(scheme) {
		return scheme, cmp.Or(l.https, 443)
	}
	return scheme, cmp.Or(l.http, 80)
}

func (l ingressListeners) hasCertificateFor(host string) bool {
	return slices.ContainsFunc(l.tls, func(tls networkingv1.IngressTLS) bool {
		return len(tls.Hosts) == 0 || slices.ContainsFunc(tls.Hosts, func(name string) bool {
			return strings.EqualFold(name, host) || coversOneLabel(name, host)
		})
	})
}

func ingressListenersOf(ingress *networkingv1.Ingress, class *networkingv1.IngressClass) (ingressListeners, *endpoint.Problem) {
	if isALB(ingress, class) {
		return albListeners(ingress)
	}
	annotations := ingress.Annotations
	listeners := ingressListeners{http: 80, https: 443, tls: ingress.Spec.TLS}
	entryPoints := annotations[traefikPrefix+"router.entrypoints"]
	traefikTLS, _ := strconv.ParseBool(annotations[traefikPrefix+"router.tls"])
	switch {
	case traefikTLS, entryPoints == "websecure", annotations["kubernetes.io/ingress.allow-http"] == "false":
		listeners.http = 0
	case entryPoints == "web":
		listeners.https = 0
	case annotations[gkeManagedCertificates] != "", annotations["ingress.gcp.kubernetes.io/pre-shared-cert"] != "":
		listeners.allHosts = true
	}
	return listeners, nil
}

func isALB(ingress *networkingv1.Ingress, class *networkingv1.IngressClass) bool {
	if class != nil {
		return strings.HasSuffix(class.Spec.Controller, "/alb")
	}
	return IngressClassName(ingress) == "alb" || slices.ContainsFunc([]string{"listen-ports", "certificate-arn", "scheme"}, func(key string) bool {
		return ingress.Annotations[albPrefix+key] != ""
	})
}

// albListeners ignores spec.tls, which by itself opens no HTTPS listener on an ALB.
func albListeners(ingress *networkingv1.Ingress) (ingressListeners, *endpoint.Problem) {
	annotations := ingress.Annotations
	listeners := ingressListeners{allHosts: true}
	text := annotations[albPrefix+"listen-ports"]
	if text == "" {
		// A certificate in the IngressClassParams shows only in the status, as the one port 443.
		if annotations[albPrefix+"certificate-arn"] != "" || annotations[albPrefix+"create-acm-cert"] == "true" || statusHasOnlyPort(ingress, 443) {
			listeners.https = 443
		} else {
			listeners.http = 80
		}
		return listeners, nil
	}

	var entries []struct{ HTTP, HTTPS uint16 }
	err := json.Unmarshal([]byte(text), &entries)
	redirect, _ := strconv.Atoi(annotations[albPrefix+"ssl-redirect"])
	for _, entry := range entries {
		if port := int(entry.HTTP); port != 0 && (listeners.http == 0 || port == 80) {
			listeners.http = port
		}
		if port := int(entry.HTTPS); port != 0 && (listeners.https == 0 || port == cmp.Or(redirect, 443)) {
			listeners.https = port
		}
	}
	if err != nil || listeners.http+listeners.https == 0 {
		return listeners, endpoint.Final(endpoint.NoSuchURL, "the annotation %slisten-ports names no port: %s", albPrefix, message.Printable(text, 80)).
			Advise(`Write it as JSON, such as [{"HTTP":80},{"HTTPS":443}].`)
	}
	return listeners, nil
}

func statusHasOnlyPort(ingress *networkingv1.Ingress, port int32) bool {
	return slices.ContainsFunc(ingress.Status.LoadBalancer.Ingress, func(entry networkingv1.IngressLoadBalancerIngress) bool {
		return len(entry.Ports) == 1 && entry.Ports[0].Port == port
	})
}

// hasManagedCertificate reports a certificate whose issuer may first want to find the host in DNS.
func hasManagedCertificate(ingress *networkingv1.Ingress) bool {
	return slices.ContainsFunc([]string{
		gkeManagedCertificates, "cert-manager.io/cluster-issuer", "cert-manager.io/issuer", "kubernetes.io/tls-acme",
		traefikPrefix + "router.tls.certresolver",
	}, func(key string) bool { return ingress.Annotations[key] != "" })
}
