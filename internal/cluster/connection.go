package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster/execauth"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const (
	// An HTTP/2 connection that was dropped silently is noticed within the sum of these.
	pingAfter   = 8 * time.Second
	pingTimeout = 5 * time.Second
	// idleTimeout lets a plan's waits share a connection without it outliving them for long.
	idleTimeout = time.Second
	// maxOutput bounds what is read of an error page, or of any other answer that is no list.
	maxOutput = 1 << 20
)

type connection struct {
	site endpoint.Site
	// config has the server, the proxy and the credentials, a command's token included.
	config *rest.Config
	// tls adds a command's client certificate to config's settings, since a rest.Config has no place for a changing one.
	tls *tls.Config
	// pool is ours because client-go's notices a dropped connection only after 45 s, and keeps idle ones for 90.
	pool   *http.Transport
	client *rest.RESTClient
	// plugin is nil unless credentials come from a command.
	plugin *execauth.Plugin
	// withheld and otherHost are the profile's.
	withheld, otherHost bool

	// usesHTTP2 and answered are what the last response showed, and when.
	usesHTTP2 atomic.Bool
	answered  atomic.Pointer[time.Time]
	// received is when any bytes last arrived, whether of TLS, of a proxy or of a response.
	received atomic.Pointer[time.Time]
}

func newConnection(p profile, server *url.URL, userAgent string) (*connection, error) {
	config, err := restConfig(p, server, userAgent)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, message.Errorf("the TLS settings are unusable: %s", err)
	}
	c := &connection{config: config, withheld: p.withheld, otherHost: p.otherHost, tls: cmp.Or(tlsConfig, &tls.Config{MinVersion: tls.VersionTLS12})}

	// As in kubectl, static credentials turn the command off.
	if p.user.Exec != nil && config.BearerToken+config.BearerTokenFile+config.Username == "" && len(config.CertData) == 0 {
		c.plugin, err = execauth.New(*p.user.Exec, p.server)
		if err != nil {
			return nil, err
		}
		config.Wrap(c.plugin.Wrap)
		c.tls.GetClientCertificate = c.plugin.ClientCertificate
	}

	c.pool = &http.Transport{
		Proxy:               config.Proxy,
		DialContext:         c.dial,
		TLSClientConfig:     c.tls.Clone(),
		TLSHandshakeTimeout: requestTimeout,
		ForceAttemptHTTP2:   os.Getenv("DISABLE_HTTP2") == "",
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		IdleConnTimeout:     idleTimeout,
		MaxIdleConnsPerHost: 32,
		DisableCompression:  config.DisableCompression,
	}
	authenticated, err := rest.HTTPWrappersForConfig(config, roundTripper(c.roundTrip))
	if err != nil {
		return nil, message.Errorf("the credentials are unusable: %s", err)
	}
	// A redirect would take the credentials to another server.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.client, err = rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: authenticated, CheckRedirect: stay})
	return c, err
}

// restConfig does not go through clientcmd, which drops the credentials for an http:// server and merges rival ones.
func restConfig(p profile, server *url.URL, userAgent string) (*rest.Config, error) {
	proxy, err := proxyFor(p.server.ProxyURL)
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, schema.GroupVersion{Version: "v1"})
	return &rest.Config{
		Host: server.String(), Proxy: proxy, UserAgent: userAgent,
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: p.server.InsecureSkipTLSVerify, ServerName: p.server.TLSServerName, CAData: p.server.CertificateAuthorityData,
			CertData: p.user.ClientCertificateData, KeyData: p.user.ClientKeyData,
		},
		BearerToken: strings.TrimSpace(p.user.Token), BearerTokenFile: p.user.TokenFile,
		Username: p.user.Username, Password: p.user.Password,
		Impersonate: rest.ImpersonationConfig{
			UserName: p.user.Impersonate, UID: p.user.ImpersonateUID, Groups: p.user.ImpersonateGroups, Extra: p.user.ImpersonateUserExtra,
		},
		ContentConfig:      rest.ContentConfig{NegotiatedSerializer: serializer.NewCodecFactory(statuses).WithoutConversion()},
		DisableCompression: p.server.DisableCompression || isLoopback(server),
		WarningHandler:     rest.NoWarnings{},
		// No rate limit of our own: waits send few requests, and the server's own answer, 429, is honoured.
		QPS: -1,
	}, err
}

func (c *connection) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: requestTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &notingConn{Conn: conn, received: &c.received}, nil
}

// notingConn notes when bytes arrive. No list of error types tells as surely whether anything is there.
type notingConn struct {
	net.Conn
	received *atomic.Pointer[time.Time]
}

func (c *notingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.received.Store(new(time.Now()))
	}
	return n, err
}

func (c *connection) lastReceived() time.Time { return *cmp.Or(c.received.Load(), &time.Time{}) }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (c *connection) roundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.pool.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	c.usesHTTP2.Store(response.ProtoMajor == 2)
	c.answered.Store(new(time.Now()))
	if response.StatusCode != http.StatusOK {
		// client-go reads an error page to its end.
		response.Body = http.MaxBytesReader(nil, response.Body, maxOutput)
	}
	return response, nil
}

func (c *connection) lastAnswer() time.Time { return *cmp.Or(c.answered.Load(), &time.Time{}) }

func (c *connection) authenticate(ctx context.Context) error {
	if c.plugin == nil {
		return nil
	}
	return c.plugin.Authenticate(ctx)
}

func (c *connection) stillAuthenticating() error {
	if c.plugin == nil {
		return message.Errorf("there was no time left to ask")
	}
	return c.plugin.Unfinished()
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
		return nil, message.Errorf("{proxy_url} is not an http, https or socks5 URL")
	}
	return http.ProxyURL(proxy), nil
}
