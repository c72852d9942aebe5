package cluster

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/transport"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const (
	// An HTTP/2 connection that was dropped silently is noticed within the sum of these.
	pingAfter   = 8 * time.Second
	pingTimeout = 5 * time.Second
	// idleTimeout lets a plan's waits share a connection without it outliving them for long.
	idleTimeout = time.Second
)

// Client reads one cluster. It connects on first use, so a kubeconfig that is
// written earlier in the same apply works.
type Client struct {
	settings      Settings
	clusterDomain string
	userAgent     string
	getenv        func(string) string

	mu         sync.Mutex
	connection *connection
}

// NewClient returns a client without touching any file or socket.
func NewClient(settings Settings, clusterDomain, userAgent string) *Client {
	return &Client{settings: settings, clusterDomain: clusterDomain, userAgent: userAgent, getenv: os.Getenv}
}

// InPod reports whether this process runs in a pod of any cluster.
func InPod() bool { return podAPIServer(os.Getenv) != "" }

// Site describes the cluster, or says why the settings name none.
func (c *Client) Site() (endpoint.Site, error) {
	connection, err := c.connect()
	if err != nil {
		return endpoint.Site{}, err
	}
	return connection.site, nil
}

type connection struct {
	server *url.URL
	site   endpoint.Site
	pool   *http.Transport
	// authenticated is pool with the static credentials added.
	authenticated http.RoundTripper
	// plugin is nil unless credentials come from a command.
	plugin *execPlugin
	// usesHTTP2 is what the last response showed.
	usesHTTP2 atomic.Bool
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
	connection, err := newConnection(profile, c.userAgent)
	if err != nil {
		return nil, err
	}
	podServer := podAPIServer(c.getenv)
	connection.site = endpoint.Site{
		Server: connection.server.String(), Context: profile.context, ClusterDomain: c.clusterDomain,
		APIOnLoopback: isLoopback(connection.server),
		InPod:         podServer != "",
		InCluster:     podServer != "" && isOwnCluster(podServer, connection.server, profile.server.CertificateAuthorityData),
	}
	c.connection = connection
	return connection, nil
}

func newConnection(p profile, userAgent string) (*connection, error) {
	server, err := p.serverURL()
	if err != nil {
		return nil, err
	}
	config := &transport.Config{
		UserAgent: userAgent,
		TLS: transport.TLSConfig{
			Insecure: p.server.InsecureSkipTLSVerify, ServerName: p.server.TLSServerName, CAData: p.server.CertificateAuthorityData,
			CertData: p.user.ClientCertificateData, KeyData: p.user.ClientKeyData,
		},
		BearerToken: strings.TrimSpace(p.user.Token), BearerTokenFile: p.user.TokenFile,
		Username: p.user.Username, Password: p.user.Password,
		Impersonate: transport.ImpersonationConfig{
			UserName: p.user.Impersonate, UID: p.user.ImpersonateUID, Groups: p.user.ImpersonateGroups, Extra: p.user.ImpersonateUserExtra,
		},
	}
	tlsConfig, err := transport.TLSConfigFor(config)
	if err != nil {
		return nil, fmt.Errorf("the TLS settings are unusable: %w", err)
	}
	if tlsConfig == nil {
		tlsConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	proxy, err := proxyFor(p.server.ProxyURL)
	if err != nil {
		return nil, err
	}

	c := &connection{server: server, pool: &http.Transport{
		Proxy:               proxy,
		DialContext:         (&net.Dialer{Timeout: requestTimeout}).DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: requestTimeout,
		ForceAttemptHTTP2:   os.Getenv("DISABLE_HTTP2") == "",
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		IdleConnTimeout:     idleTimeout,
		MaxIdleConnsPerHost: 32,
		DisableCompression:  p.server.DisableCompression || isLoopback(server),
	}}
	// As in kubectl, static credentials turn the command off.
	if p.user.Exec != nil && !config.HasTokenAuth() && !config.HasBasicAuth() && !config.HasCertAuth() {
		if c.plugin, err = newExecPlugin(*p.user.Exec, p.server); err != nil {
			return nil, err
		}
		tlsConfig.GetClientCertificate = c.plugin.clientCertificate
	}
	if c.authenticated, err = transport.HTTPWrappersForConfig(config, c.pool); err != nil {
		return nil, fmt.Errorf("the credentials are unusable: %w", err)
	}
	return c, nil
}

func isLoopback(server *url.URL) bool {
	host, _ := endpoint.ParseAddress(server.Hostname())
	return host.IsLoopback() || host.IP().IsUnspecified()
}

func proxyFor(text string) (func(*http.Request) (*url.URL, error), error) {
	if text == "" {
		return utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment), nil
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Host == "" || (proxy.Scheme != "http" && proxy.Scheme != "https" && proxy.Scheme != "socks5") {
		return nil, errors.New("proxy_url is not an http, https or socks5 URL")
	}
	return http.ProxyURL(proxy), nil
}
