package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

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
		return r.fail(endpoint.APIUnavailable, fmt.Sprintf("the API server did not answer within %s", message.Rounded(time.Since(started))))
	}
	return r.broken(err)
}
