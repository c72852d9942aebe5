package cluster

import (
	"crypto/x509"
	"net/url"
	"os"
	"slices"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/textfile"
)

// ownCredentials is the way out for a user who means to give credentials to a host.
var ownCredentials = message.Textf("set {token}, or {client_certificate} and {client_key}")

// protectFileCredentials keeps a kubeconfig's credentials from a server that they were not issued for, and off plain HTTP.
// issuer is the cluster as the kubeconfig has it. Credentials in arguments or variables go where the user sends them.
func (p *profile) protectFileCredentials(s Settings, issuer clientcmdapi.Cluster, server *url.URL) error {
	if !p.usesFileCredentials(s) || p.staysOnThisMachine(server) {
		return nil
	}
	if server.Scheme == "http" {
		// Such a server is often "kubectl proxy", which needs no credentials. kubectl sends it none either.
		p.user = clientcmdapi.AuthInfo{}
		p.withheld = true
		return nil
	}
	if isSameServer(p.server.Server, issuer.Server) {
		return nil
	}

	var reason message.Text
	switch issuers := caOf(issuer); {
	case len(issuers) == 0:
		reason = message.Textf("the kubeconfig has no CA to verify it with. To use that host,")
	case p.server.InsecureSkipTLSVerify:
		reason = message.Textf("with {insecure} the kubeconfig's CA does not verify it. " +
			"If it is the same cluster, use {tls_server_name} instead; otherwise")
	case !containsAll(issuers, caOf(p.server)):
		reason = message.Textf("{provider.cluster_ca_certificate} is not the kubeconfig's CA. To use that host,")
	default:
		p.otherHost = true
		return nil
	}
	return message.Errorf("the kubeconfig's credentials are not sent to %s: {host} names another server than the kubeconfig, and %s %s",
		server.Host, reason, ownCredentials)
}

// usesFileCredentials is also true where the kubeconfig supplies only the secret half of a pair.
func (p *profile) usesFileCredentials(s Settings) bool {
	switch {
	case len(p.files) == 0:
		return false
	case !s.hasCredentials():
		return p.sendsSecret() || len(p.user.ClientKeyData) > 0
	}
	return p.user.Password != s.Password || (s.ClientKey == "" && len(p.user.ClientKeyData) > 0)
}

// staysOnThisMachine is false behind a remote proxy, for which loopback is its own machine.
func (p *profile) staysOnThisMachine(server *url.URL) bool {
	if p.server.ProxyURL == "" {
		return isLoopback(server)
	}
	proxy, err := url.Parse(p.server.ProxyURL)
	return err == nil && isLoopback(proxy) && isLoopback(server)
}

// caOf returns nothing for a CA that cannot be read, which then verifies nobody.
func caOf(cluster clientcmdapi.Cluster) []*x509.Certificate {
	data := cluster.CertificateAuthorityData
	if len(data) == 0 {
		data, _ = os.ReadFile(cluster.CertificateAuthority)
	}
	certificates, _ := textfile.Certificates(data)
	return certificates
}

func containsAll(all, some []*x509.Certificate) bool {
	for _, certificate := range some {
		if !slices.ContainsFunc(all, certificate.Equal) {
			return false
		}
	}
	return len(some) > 0
}

// explainWithheld replaces a refusal that is due to credentials which were held back.
func (c *connection) explainWithheld(r request, failed *failure) *failure {
	if c.otherHost && failed.untrusted {
		failed.Advice = message.Textf("The kubeconfig's credentials go to another {host} only if the kubeconfig's CA verifies it. "+
			"For the same cluster, set {tls_server_name}. For another, set {provider.cluster_ca_certificate}, and %s.", ownCredentials)
	}
	wantsCredentials := failed.rejected || failed.anonymous
	if !c.withheld || !wantsCredentials {
		return failed
	}
	return r.unauthorized(message.Textf("the API server wants credentials, and a kubeconfig's are not sent over plain HTTP"),
		message.Textf("Use an https:// server. To send a credential in the clear, set {token}."))
}
