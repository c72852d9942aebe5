//go:build linux

package testcluster

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

const (
	adminToken = "admin-token"
	// Token belongs to the user "terraform", who may do anything and whose requests are audited.
	Token = "terraform-secret-token"

	auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete, Panic]
rules: [{level: None, users: [admin, "system:apiserver"]}, {level: Metadata}]`
)

// Cluster is a running control plane.
type Cluster struct {
	// Server is the API server's URL on loopback, and Port its port on every address.
	Server string
	Port   int
	CA     pki.Pair
	// Kubeconfig is the path of a kubeconfig with Token.
	Kubeconfig string
	// HasKubeProxy is true when node ports and cluster IPs are served.
	HasKubeProxy bool

	dir       string
	client    *http.Client
	apiServer *Process
	processes []*Process
	audit     auditLog
}

var clusters atomic.Int32

// StartControlPlane starts etcd and the API server, and nothing else.
func StartControlPlane() (*Cluster, error) {
	dir, err := os.MkdirTemp("", "cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Port: 6433 + 10*int(clusters.Add(1)), CA: pki.NewCA("test cluster CA"), dir: dir}
	c.Server, c.Kubeconfig, c.audit.path = fmt.Sprintf("https://127.0.0.1:%d", c.Port), c.file("kubeconfig"), c.file("audit.log")
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.CA.Pool()}, ForceAttemptHTTP2: true}}

	serving := c.CA.Issue("127.0.0.1", NodeIP, "10.96.0.1", "kubernetes.default.svc", "*.api.test")
	for name, content := range map[string]string{
		"ca.crt": c.CA.CertificatePEM, "server.crt": serving.CertificatePEM, "server.key": serving.KeyPEM, "audit.yaml": auditPolicy,
		"tokens.csv":       adminToken + ",admin,admin,system:masters\n" + Token + ",terraform,terraform,system:masters\n",
		"kubeconfig":       c.KubeconfigFor(c.Server, Token),
		"admin.kubeconfig": c.KubeconfigFor(c.Server, adminToken),
	} {
		err = errors.Join(err, os.WriteFile(c.file(name), []byte(content), 0o600))
	}
	if err != nil {
		return nil, err
	}

	etcd, peers := fmt.Sprintf("127.0.0.1:%d", c.Port+1), fmt.Sprintf("http://127.0.0.1:%d", c.Port+2)
	// /run is in memory, which spares etcd the disk.
	err = c.start(Listening(etcd), "etcd", "--data-dir=/run/"+filepath.Base(dir), "--listen-client-urls=http://"+etcd, "--advertise-client-urls=http://"+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers, "--heartbeat-interval=10", "--election-timeout=100")
	if err == nil {
		err = c.StartAPIServer()
	}
	return c, err
}

// StartAPIServer starts the API server, again if it was stopped.
func (c *Cluster) StartAPIServer() (err error) {
	c.apiServer, err = StartProcess(Tool("kube-apiserver"),
		fmt.Sprintf("--etcd-servers=http://127.0.0.1:%d", c.Port+1), fmt.Sprintf("--secure-port=%d", c.Port), "--advertise-address="+NodeIP,
		"--tls-cert-file="+c.file("server.crt"), "--tls-private-key-file="+c.file("server.key"), "--client-ca-file="+c.file("ca.crt"),
		"--token-auth-file="+c.file("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-key-file="+c.file("server.key"), "--service-account-signing-key-file="+c.file("server.key"),
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range="+serviceRange,
		// The start of the range is not handed out at random, which keeps 30100 and 30101 free for a test that needs them.
		"--service-node-port-range=30090-32767",
		// It calls webhooks at their pods, so that a control plane without kube-proxy can.
		"--enable-aggregator-routing",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--audit-policy-file="+c.file("audit.yaml"), "--audit-log-path="+c.audit.path, "--audit-log-maxsize=10000")
	if err != nil {
		return err
	}
	return c.apiServer.Await(func() error { return c.Do(http.MethodGet, "/readyz", "", "", nil) })
}

// StopAPIServer kills the API server, as a crash would.
func (c *Cluster) StopAPIServer() { c.apiServer.Stop() }

// Stop ends all of the cluster's processes.
func (c *Cluster) Stop() {
	if c.apiServer != nil {
		c.apiServer.Stop()
	}
	for _, process := range slices.Backward(c.processes) {
		process.Stop()
	}
}

// KubeconfigFor returns a kubeconfig with the context "test".
func (c *Cluster) KubeconfigFor(server, token string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: test, user: {token: %q}}]
`, server, base64.StdEncoding.EncodeToString([]byte(c.CA.CertificatePEM)), token)
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) start(ready func() error, tool string, args ...string) error {
	process, err := StartProcess(Tool(tool), args...)
	if err != nil {
		return err
	}
	c.processes = append(c.processes, process)
	return process.Await(ready)
}
