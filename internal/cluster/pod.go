package cluster

import (
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"slices"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/textfile"
)

const (
	podTokenFile = "/var/run/secrets/kubernetes.io/serviceaccount/token" //nolint:gosec // A path, not a token.
	podCAFile    = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"
)

// podAPIServer returns the host and port that the kubelet gives every pod, or "" elsewhere.
func podAPIServer(getenv func(string) string) string {
	host, port := getenv("KUBERNETES_SERVICE_HOST"), getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return ""
	}
	return net.JoinHostPort(host, port)
}

func profileFromPod(getenv func(string) string) (profile, error) {
	server := podAPIServer(getenv)
	if server == "" {
		return profile{}, message.Errorf("{in_cluster} is set, but this is not a pod: " +
			"KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set")
	}
	if _, err := os.Stat(podTokenFile); err != nil {
		return profile{}, message.Errorf("{in_cluster} is set, but the pod has no service account token "+
			"(see automountServiceAccountToken): %s", err)
	}
	return profile{
		server: clientcmdapi.Cluster{Server: "https://" + server, CertificateAuthority: podCAFile},
		user:   clientcmdapi.AuthInfo{TokenFile: podTokenFile},
	}, nil
}

// isOwnCluster reports whether a pod's own cluster is the one at server. A pod
// may reach it by an outside name; then the shared CA shows that it is the same.
func isOwnCluster(podServer string, server *url.URL, serverCA []byte) bool {
	insideNames := []string{"kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}
	if slices.Contains([]string{server.Host, server.Host + ":443"}, podServer) || slices.Contains(insideNames, server.Hostname()) {
		return true
	}
	podCA, err := os.ReadFile(podCAFile)
	if err != nil {
		return false
	}
	ours, _ := textfile.Certificates(podCA)
	theirs, _ := textfile.Certificates(serverCA)
	return slices.ContainsFunc(ours, func(ca *x509.Certificate) bool { return slices.ContainsFunc(theirs, ca.Equal) })
}
