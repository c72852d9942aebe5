package probe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const (
	maxBodyBytes   = 1 << 20
	maxHeaderBytes = 256 << 10
	// An error page is small and comes with its headers. These bound the look at one.
	errorPageBytes = 16 << 10
	errorPageTime  = 500 * time.Millisecond
)

// reply is what an HTTP request got.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (a *attempt) http(ctx context.Context) *endpoint.Problem {
	path := joinPath(a.URL.Path, a.options.Path)
	got, problem := a.get(ctx, path)
	if problem != nil {
		return verdict(problem)
	}
	// The query is left out of messages, since it may hold a key.
	shown, _, _ := strings.Cut(path, "?")
	request := fmt.Sprintf("GET %s://%s%s", a.httpScheme(), a.authority(), shown)
	if a.serverName() != a.Address.String() {
		request += " at " + a.Address.String()
	}
	listed := slices.ContainsFunc(a.options.Status, func(s Status) bool { return s.matches(got.status) })

	if a.Routed && (!listed || got.status != http.StatusNotFound) {
		if problem := a.missingRoute(ctx, request, path, got); problem != nil {
			return problem
		}
	}
	switch {
	case !a.overTLS && !listed && saysUseHTTPS(got):
		return endpoint.Pending(endpoint.WrongProtocol, "%s answered that this port wants HTTPS", request).Advise(`Set url_scheme = "https".`)
	case len(a.options.Status) > 0 && !listed:
		return endpoint.Pending(endpoint.WrongStatus, "%s answered %s, but probe.status wants %s", request, got, listStatuses(a.options.Status)).
			Advise("Check probe.path and probe.status, then the application's log. Redirects are not followed.")
	case !listed && got.status >= http.StatusInternalServerError:
		return serverError(request, got)
	case a.options.Body != nil && !a.options.Body.Match(got.body):
		return endpoint.Pending(endpoint.WrongBody, "%s answered %s, but its body does not match probe.body_regex", request, got).
			Advise("Fetch the URL and compare. Only the first MiB is searched.")
	case a.Suspicious && a.options.Body == nil && got.status != http.StatusNotFound && a.answersEveryHostAlike(ctx, path, got):
		return endpoint.Pending(endpoint.Indistinct, "%s answered %s, but so does a host that has no rule", request, got)
	}
	return nil
}

func (r reply) String() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)))
}

func serverError(request string, got reply) *endpoint.Problem {
	problem := endpoint.Pending(endpoint.WrongStatus, "%s answered %s", request, got)
	// Only known phrases are quoted: an error page may echo the probe's headers.
	for _, phrase := range []string{"no available server", "no healthy upstream"} {
		if strings.Contains(string(got.body), phrase) {
			problem.Text += fmt.Sprintf(" (%q)", phrase)
			return problem.Advise("That is how a proxy says that it has no healthy backend. Check the pods and the proxy's health check.")
		}
	}
	if got.status >= http.StatusBadGateway && got.status <= http.StatusGatewayTimeout {
		return problem.Advise("A proxy often answers so when it cannot reach the pods. Check the Service's targetPort and the application's log.")
	}
	return problem.Advise("Read the application's log, or set probe.path to a health check.")
}

func saysUseHTTPS(got reply) bool {
	body := string(got.body)
	return got.status == http.StatusBadRequest &&
		(strings.Contains(body, "HTTP request to an HTTPS server") || strings.Contains(body, "HTTP request was sent to HTTPS port"))
}

func listStatuses(statuses []Status) string {
	texts := make([]string, len(statuses))
	for i, status := range statuses {
		texts[i] = status.String()
	}
	return strings.Join(texts, " or ")
}

func joinPath(base, extra string) string {
	if extra == "" {
		return cmp.Or(base, "/")
	}
	return strings.TrimSuffix(base, "/") + extra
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

// get makes one request on a connection of its own.
func (a *attempt) get(ctx context.Context, path string) (reply, *endpoint.Problem) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, problem := a.connect(ctx, "h2", "http/1.1")
	if problem != nil {
		return reply{}, problem
	}
	defer conn.Close()

	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	transport := &http.Transport{
		DialContext: dial, DialTLSContext: dial, Protocols: new(http.Protocols),
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	h2c := a.H2C && !a.overTLS
	transport.Protocols.SetHTTP1(!h2c)
	transport.Protocols.SetHTTP2(!h2c)
	transport.Protocols.SetUnencryptedHTTP2(h2c)
	// A client connection makes exactly one try, where a Transport might redial.
	client, err := transport.NewClientConn(ctx, a.httpScheme(), a.dialled())
	if err != nil {
		return reply{}, a.brokenOff(ctx, rootCause(conn, err), "HTTP response")
	}
	defer client.Close()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.httpScheme()+"://"+a.authority()+path, nil)
	if err != nil {
		return reply{}, endpoint.Final(endpoint.NoSuchURL, "the URL and probe.path do not make a valid request")
	}
	request.Header.Set("User-Agent", "terraform-provider-k8sreach")
	request.Header.Set("Accept", "*/*")
	maps.Copy(request.Header, a.options.Headers)
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)

	response, err := client.RoundTrip(request)
	if err != nil {
		if strings.Contains(err.Error(), "headers exceeded") || strings.Contains(err.Error(), "header list") {
			return reply{}, endpoint.Pending(endpoint.WrongProtocol, "%s sent more than %d KiB of headers", a.dialled(), maxHeaderBytes>>10).
				Advise(`Set probe.path to a simpler page, or probe.protocol = "tcp".`)
		}
		return reply{}, a.brokenOff(ctx, rootCause(conn, err), "HTTP response")
	}
	defer response.Body.Close()
	return reply{status: response.StatusCode, header: response.Header, body: a.readBody(response, cancel)}, nil
}

// looksAhead finds the anchors whose match depends on what follows.
var looksAhead = regexp.MustCompile(`\$|\\[zbB]`)

// readBody reads no more than the verdict needs, so a stream that never ends is still an answer.
func (a *attempt) readBody(response *http.Response, stop func()) []byte {
	pattern := a.options.Body
	if pattern == nil {
		if response.StatusCode < http.StatusBadRequest && !a.readsPages {
			return nil
		}
		defer time.AfterFunc(errorPageTime, stop).Stop()
		body, _ := io.ReadAll(io.LimitReader(response.Body, errorPageBytes))
		return body
	}
	var body []byte
	limited, chunk := io.LimitReader(response.Body, maxBodyBytes), make([]byte, 64<<10)
	for checked := 0; ; {
		n, err := limited.Read(chunk)
		body = append(body, chunk[:n]...)
		if err != nil {
			return body
		}
		// Growing steps keep the work linear.
		if len(body) > checked+checked/4 && !looksAhead.MatchString(pattern.String()) {
			if checked = len(body); pattern.Match(body) {
				return body
			}
		}
	}
}
