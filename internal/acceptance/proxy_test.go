//go:build acceptance

package acceptance

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
)

// faultyProxy stands between the provider and the real API server.
type faultyProxy struct {
	*httptest.Server
	mu    sync.Mutex
	conns map[*droppableConn]bool
}

// intercept may answer a request itself, and says whether it has.
type intercept func(http.ResponseWriter, *http.Request) bool

func (w *world) faultyProxy(http2 bool, fault intercept) *faultyProxy {
	target, err := url.Parse(w.Server)
	w.Check(err)
	quiet := log.New(io.Discard, "", 0)
	upstream := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: w.CA.Pool()}, DisableKeepAlives: true}
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: upstream, FlushInterval: -1, ErrorLog: quiet}

	p := &faultyProxy{conns: map[*droppableConn]bool{}}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if fault == nil || !fault(response, request) {
			forward.ServeHTTP(response, request)
		}
	}))
	p.Listener = droppingListener{p.Listener, p}
	p.Config.ErrorLog, p.EnableHTTP2 = quiet, http2
	p.TLS = &tls.Config{Certificates: []tls.Certificate{w.CA.Issue("127.0.0.1").TLS()}}
	p.StartTLS()
	w.t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

// dropSilently makes the open connections lose all data from now on, as an expired NAT entry does.
func (p *faultyProxy) dropSilently() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		conn.dropped.Store(true)
	}
}

func (p *faultyProxy) openConnections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns)
}

type droppingListener struct {
	net.Listener
	proxy *faultyProxy
}

func (l droppingListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := &droppableConn{Conn: accepted, proxy: l.proxy}
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	l.proxy.conns[conn] = true
	return conn, nil
}

type droppableConn struct {
	net.Conn
	proxy   *faultyProxy
	dropped atomic.Bool
}

func (c *droppableConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.dropped.Load() {
			return n, err
		}
	}
}

func (c *droppableConn) Write(p []byte) (int, error) {
	if c.dropped.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *droppableConn) Close() error {
	c.proxy.mu.Lock()
	defer c.proxy.mu.Unlock()
	delete(c.proxy.conns, c)
	return c.Conn.Close()
}
