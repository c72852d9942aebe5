package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// requestTimeout bounds each request other than a watch.
const requestTimeout = 15 * time.Second

// request is one GET to the API server. There is no client-side rate limit:
// a wait sends few requests, and the server's own answer, 429, is honoured.
type request struct {
	verb    string
	ref     kube.Ref
	query   url.Values
	accept  string
	timeout time.Duration
}

// failure is a failed request.
type failure struct {
	*kube.Error
	status     int
	retryAfter time.Duration
}

func (r request) fail(cause endpoint.Cause, detail string) *failure {
	return &failure{Error: &kube.Error{Cause: cause, Verb: r.verb, Ref: r.ref, Detail: detail}}
}

func (r request) unauthorized(detail, advice string) *failure {
	failed := r.fail(endpoint.Unauthorized, detail)
	failed.Advice = advice
	return failed
}

func (r request) url(server *url.URL) string {
	resource := r.ref.Resource
	segments := []string{"apis", resource.Group, resource.Version}
	if resource.Group == "" {
		segments = []string{"api", resource.Version}
	}
	if resource.Namespaced && r.ref.Namespace != "" {
		segments = append(segments, "namespaces", r.ref.Namespace)
	}
	segments = append(segments, resource.Plural)
	if r.verb == "get" {
		segments = append(segments, r.ref.Key)
	}
	for i, segment := range segments {
		// Some names come from other objects, and must not lead to another path.
		segments[i] = strings.ReplaceAll(url.PathEscape(segment), "..", "%2E%2E")
	}
	target := server.JoinPath(segments...)
	target.RawQuery = r.query.Encode()
	return target.String()
}

// selectors turns a Ref into a query. A name is sent as a field selector, which
// is also what lets a role with resourceNames list and watch.
func selectors(ref kube.Ref) url.Values {
	labels, fields := ref.Labels, ref.Fields
	switch {
	case ref.Key == "":
	case ref.Resource.KeyLabel != "":
		labels = ref.Resource.KeyLabel + "=" + ref.Key
	default:
		fields = "metadata.name=" + strings.NewReplacer(`\`, `\\`, ",", `\,`, "=", `\=`).Replace(ref.Key)
	}
	query := url.Values{}
	if labels != "" {
		query.Set("labelSelector", labels)
	}
	if fields != "" {
		query.Set("fieldSelector", fields)
	}
	return query
}

// do sends the request and hands a successful response to read.
func (c *connection) do(ctx context.Context, r request, read func(*http.Response) error) *failure {
	failed := c.try(ctx, r, read)
	if failed != nil && failed.status == http.StatusUnauthorized && c.plugin != nil {
		return c.try(ctx, r, read)
	}
	return failed
}

func (c *connection) try(ctx context.Context, r request, read func(*http.Response) error) *failure {
	header := http.Header{"Accept": {cmp.Or(r.accept, "application/json")}}
	var used *credential
	if c.plugin != nil {
		// The command runs outside the request's timeout: a login in a browser takes a while.
		var err error
		if used, err = c.plugin.credential(ctx); err != nil {
			return r.unauthorized(err.Error(), "Run that command by hand, and log in if it asks.")
		}
		if used.token != "" {
			header.Set("Authorization", "Bearer "+used.token)
		}
	}

	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	outgoing, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url(c.server), nil)
	if err != nil {
		return r.fail(endpoint.BadConnection, err.Error())
	}
	outgoing.Header = header
	// A client certificate belongs to its connection, which must not outlive a rejection.
	outgoing.Close = used != nil && used.certificate != nil

	response, err := c.authenticated.RoundTrip(outgoing)
	if err == nil {
		defer response.Body.Close()
		c.usesHTTP2.Store(response.ProtoMajor == 2)
		if response.StatusCode == http.StatusUnauthorized && used != nil {
			used.rejected.Store(true)
		}
		if response.StatusCode != http.StatusOK {
			return r.refused(response)
		}
		err = read(response)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			// Whatever silenced this connection has likely silenced the idle ones too.
			c.pool.CloseIdleConnections()
		}
		return r.fail(endpoint.APIUnavailable, fmt.Sprintf("the API server did not answer within %s", endpoint.Rounded(time.Since(started))))
	}
	return r.broken(err)
}

func (r request) broken(err error) *failure {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return r.unauthorized("the API server's certificate is not trusted: "+endpoint.Printable(untrusted.Err.Error(), 200),
			"Check the provider's cluster_ca_certificate and tls_server_name. A kubeconfig from before the cluster was re-created has the old CA.")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "proxyconnect" {
		// Without the local port, the same fault reads the same each time.
		err = op.Err
	}
	return r.fail(endpoint.APIUnavailable, endpoint.Printable(err.Error(), 200))
}

var forbiddenUser = regexp.MustCompile(`User ("[^"]*")`)

func (r request) refused(response *http.Response) *failure {
	status := readStatus(response)
	var failed *failure
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized:
		failed = r.unauthorized("the API server refused the credentials (401 Unauthorized)",
			"Check the provider's credentials. A token that was read during the plan may have expired since; an exec block fetches a fresh one.")
	case code == http.StatusForbidden:
		user := "this user"
		if match := forbiddenUser.FindStringSubmatch(status.Message); match != nil {
			user = "user " + endpoint.Printable(match[1], 100)
		}
		failed = r.fail(endpoint.Forbidden, user)
	// A missing object's status names it. Without that, the type is missing; if it is built in, a proxy has lost the cluster.
	case code == http.StatusNotFound && status.Details != nil && status.Details.Name != "":
		failed = r.fail(endpoint.ObjectMissing, "")
	case code == http.StatusNotFound && !r.ref.Resource.IsBuiltIn():
		failed = r.fail(endpoint.KindMissing, "")
	default:
		detail := fmt.Sprintf("the API server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
		if status.Message != "" {
			detail += ": " + endpoint.Printable(status.Message, 200)
		}
		failed = r.fail(endpoint.APIUnavailable, detail)
	}
	failed.status = response.StatusCode
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		failed.retryAfter = time.Duration(seconds) * time.Second
	}
	return failed
}

// readStatus returns what there is: a proxy's error page is no Status.
func readStatus(response *http.Response) metav1.Status {
	var status metav1.Status
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if isProtobuf(response) {
		_, _, _ = protobufCodec.Decode(body, nil, &status)
	} else {
		_ = json.Unmarshal(body, &status)
	}
	return status
}
