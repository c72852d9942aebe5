package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const (
	maxBodyBytes   = 1 << 20
	maxHeaderBytes = 256 << 10
	// An error page is small and comes with its headers. These bound the look at one.
	errorPageBytes = 16 << 10
	errorPageTime  = 500 * time.Millisecond
)

// exchange is one HTTP request and its reply, which is zero if none came.
type exchange struct {
	*attempt
	// path may have a query, which no message shows.
	path string
	// connected is true once the connection and its handshake were made.
	connected bool
	reply
}

type reply struct {
	status int
	header http.Header
	body   []byte
	// cutOff is true if the body broke off before it could be matched.
	cutOff bool
}

func (r reply) String() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)))
}

func (r reply) page() controller.Page {
	return controller.Page{Header: r.header, Body: strings.TrimSpace(string(r.body))}
}

func (a *attempt) httpScheme() string {
	if a.overTLS {
		return "https"
	}
	return "http"
}

func (a *attempt) authority() string {
	return endpoint.URL{Scheme: a.httpScheme(), Host: a.serverName(), Port: a.URL.Port}.Authority()
}

// shownURL leaves the query out, since it may hold a key. The path may be a redirect's, in which a server has repeated one.
func (e exchange) shownURL() string {
	path, _, _ := strings.Cut(e.path, "?")
	return e.httpScheme() + "://" + e.authority() + e.redacted(path)
}

// request names the exchange in a message.
func (e exchange) request() message.Text {
	if _, inPod := e.Dialer.(*PodDialer); inPod {
		return message.Textf("GET %s at %s", e.shownURL(), e.dialled())
	}
	if e.serverName() == e.Address.String() {
		return message.Textf("GET %s", e.shownURL())
	}
	return message.Textf("GET %s at %s", e.shownURL(), e.Address)
}

// newRequest has the rule's headers, then the user's, then the cookies of earlier redirects.
func (a *attempt) newRequest(ctx context.Context, path string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.httpScheme()+"://"+a.authority()+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "terraform-provider-k8sreach")
	request.Header.Set("Accept", "*/*")
	for name, value := range a.Headers {
		request.Header.Set(name, value)
	}
	maps.Copy(request.Header, a.userHeaders())
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	if a.cookies != nil {
		for _, cookie := range a.cookies.Cookies(asSeenByServer(request)) {
			if a.maySend(cookie.String()) {
				request.AddCookie(cookie)
			}
		}
	}
	return request, nil
}

// asSeenByServer is a request's URL with its Host header, which cookies and redirects go by.
func asSeenByServer(request *http.Request) *url.URL {
	seen := *request.URL
	seen.Host = request.Host
	return &seen
}

// get makes one request on a connection of its own.
func (a *attempt) get(ctx context.Context, path string) (exchange, *endpoint.Problem) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	e := exchange{attempt: a, path: path}
	request, err := a.newRequest(ctx, path)
	if err != nil {
		return e, endpoint.Problemf(endpoint.NoSuchURL, "the URL and {probe.path} do not make a valid request")
	}
	conn, problem := a.connect(ctx, "h2", "http/1.1")
	if problem != nil {
		return e, problem
	}
	defer conn.Close()
	e.connected = true

	client, err := a.transportOver(conn).NewClientConn(ctx, a.httpScheme(), "probe:1")
	if err != nil {
		return e, a.brokenOff(ctx, rootCause(conn, err), "HTTP response")
	}
	defer client.Close()
	response, err := client.RoundTrip(request)
	if err != nil {
		if strings.Contains(err.Error(), "headers exceeded") || strings.Contains(err.Error(), "header list") {
			return e, endpoint.Problemf(endpoint.WrongProtocol, "%s sent more than %d KiB of headers", a.dialled(), maxHeaderBytes>>10).
				Advise(`Set {probe.path} to a simpler page, or {probe.protocol="tcp"}.`)
		}
		return e, a.brokenOff(ctx, rootCause(conn, err), "HTTP response")
	}
	defer response.Body.Close()
	if a.cookies != nil {
		a.cookies.SetCookies(asSeenByServer(request), response.Cookies())
	}
	e.status, e.header = response.StatusCode, response.Header
	e.body, e.cutOff = a.readBody(response, cancel)
	return e, nil
}

// transportOver never dials. Its client connection makes exactly one try, where the transport itself might redial.
func (a *attempt) transportOver(conn net.Conn) *http.Transport {
	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	transport := &http.Transport{
		DialContext: dial, DialTLSContext: dial, Protocols: new(http.Protocols),
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	h2c := a.H2C && !a.overTLS
	transport.Protocols.SetHTTP1(!h2c)
	transport.Protocols.SetHTTP2(!h2c)
	transport.Protocols.SetUnencryptedHTTP2(h2c)
	return transport
}

// looksAhead finds the anchors whose match depends on what follows.
var looksAhead = regexp.MustCompile(`\$|\\[zbB]`)

// readBody reads no more than the verdict needs, so a stream that never ends is still an answer.
func (a *attempt) readBody(response *http.Response, stop func()) (body []byte, cutOff bool) {
	pattern := a.options.Body
	if pattern == nil {
		unwanted := len(a.options.Status) > 0 && !a.options.lists(response.StatusCode)
		if response.StatusCode < http.StatusBadRequest && !a.readsPages && !unwanted {
			return nil, false
		}
		defer time.AfterFunc(errorPageTime, stop).Stop()
		body, _ = io.ReadAll(io.LimitReader(response.Body, errorPageBytes))
		return body, false
	}
	needsEnd := looksAhead.MatchString(pattern.String())
	limited, chunk := io.LimitReader(response.Body, maxBodyBytes), make([]byte, 64<<10)
	for checked := 0; ; {
		n, err := limited.Read(chunk)
		body = append(body, chunk[:n]...)
		if err != nil {
			// Where the body broke off, more would have followed: a match stands only if it survives that.
			return body, !errors.Is(err, io.EOF) && needsEnd && pattern.Match(body) && !pattern.Match(append(slices.Clip(body), 'x'))
		}
		// Growing steps keep the work linear.
		if len(body) > checked+checked/4 && !needsEnd {
			checked = len(body)
			if pattern.Match(body) {
				return body, false
			}
		}
	}
}
