package cluster

import (
	"context"
	"os"
	"sync"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster/execauth"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// ExecVersions are the versions of the credential protocol that a command may speak.
var ExecVersions = execauth.Versions

// Client reads one cluster. It connects on first use, so a kubeconfig that is
// written earlier in the same apply works.
type Client struct {
	settings      Settings
	clusterDomain string
	userAgent     string
	getenv        func(string) string
	cache         *cache

	mu         sync.Mutex
	connection *connection
	namespace  string
}

// NewClient returns a client without touching any file or socket.
func NewClient(settings Settings, clusterDomain, userAgent string) *Client {
	c := &Client{settings: settings, clusterDomain: clusterDomain, userAgent: userAgent, getenv: os.Getenv}
	c.cache = newCache(func() (source, error) { return c.connect() })
	return c
}

// Open returns a view, which must be closed. Its reads wait for an answer only until ctx ends.
func (c *Client) Open(ctx context.Context, purpose kube.Purpose) kube.View {
	return c.cache.open(ctx, purpose)
}

// Site describes the cluster, or says why the settings name none.
func (c *Client) Site() (endpoint.Site, error) {
	connection, err := c.connect()
	if err != nil {
		return endpoint.Site{}, err
	}
	return connection.site, nil
}

// connect keeps no failure, since the missing file may yet be written.
func (c *Client) connect() (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connection != nil {
		return c.connection, nil
	}
	profile, err := loadProfile(c.settings, c.getenv)
	if err != nil {
		return nil, err
	}
	server, err := profile.serverURL()
	if err != nil {
		return nil, err
	}
	connection, err := newConnection(profile, server, c.userAgent)
	if err != nil {
		return nil, err
	}
	podServer := podAPIServer(c.getenv)
	connection.site = endpoint.Site{
		Server: server.String(), Context: profile.context, Kubeconfigs: profile.files, ClusterDomain: c.clusterDomain,
		KubectlFile:   unusualKubeconfig(profile.files),
		Cleartext:     server.Scheme == "http" && !isLoopback(server) && profile.sendsSecret(),
		APIOnLoopback: isLoopback(server),
		InPod:         podServer != "",
		InCluster:     podServer != "" && isOwnCluster(podServer, server, profile.server.CertificateAuthorityData),
	}
	c.connection, c.namespace = connection, profile.namespace
	return connection, nil
}
