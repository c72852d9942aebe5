package probe

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// No rule has this host and path: the top-level domain is reserved.
const (
	unroutedHost = "no-such-host.k8sreach.invalid"
	unroutedPath = "/k8sreach-no-such-path"
)

// missingRoute tells a controller that has no route yet from the application behind it.
func (e exchange) missingRoute(ctx context.Context) *endpoint.Problem {
	if e.isControllerHealthCheck(ctx) {
		return endpoint.Problemf(endpoint.NoRoute,
			"%s was answered by the controller's own health check, and it has no route for the host yet", e.request()).
			Advise("If the route is there, set {probe.path} to another path that the application serves.")
	}
	if !e.isUnrouted(ctx) {
		return nil
	}
	problem := endpoint.Problemf(endpoint.NoRoute, "%s answered 404, as the controller does when it has no route", e.request())
	if profile := e.page().StockNotFoundOf(); profile != controller.Unknown {
		problem = endpoint.Problemf(endpoint.StockNotFound,
			"%s answered %q, as %s does when it has no route, and Go applications for an unknown path",
			e.request(), profile.StockNotFound, profile.Name)
	}
	return problem.Advise("If that 404 is the application's own, set {probe.path} to a path that it serves, or {probe.status=[404]}. " +
		"For a regex path, set {rule_path} to a path that it matches.")
}

func (e exchange) isControllerHealthCheck(ctx context.Context) bool {
	if !controller.IsHealthPath(e.path) || e.status != http.StatusOK || e.header.Get("Content-Length") != "0" ||
		e.control(ctx, e.path).status != http.StatusOK {
		return false
	}
	root, _ := e.get(ctx, "/")
	return root.isUnrouted(ctx)
}

func (e exchange) isUnrouted(ctx context.Context) bool {
	if e.status != http.StatusNotFound {
		return false
	}
	// Under a catch-all rule the control request would reach the application too.
	if e.Expect != CatchAllRoute {
		if control := e.control(ctx, unroutedPath); control.status == http.StatusNotFound {
			return e.isLike(control)
		}
	}
	return e.page().IsNoRoute()
}

// isSameForEveryHost finds a default backend or a blanket redirect, which answers before the route exists.
func (e exchange) isSameForEveryHost(ctx context.Context) bool {
	reader := *e.attempt
	reader.readsPages = true
	control := reader.control(ctx, unroutedPath)
	if control.status != e.status {
		return false
	}
	// Only now is the page worth reading: it may be a stream.
	again, _ := reader.get(ctx, e.path)
	return again.status == control.status && again.isLike(control)
}

// isLike allows for a page that repeats the host and path it was asked for.
func (e exchange) isLike(control reply) bool {
	path, _, _ := strings.Cut(e.path, "?")
	rewritten := control
	rewritten.body = []byte(strings.NewReplacer(unroutedHost, e.serverName(), unroutedPath, path).Replace(string(control.body)))
	return e.fingerprint() == control.fingerprint() || e.fingerprint() == rewritten.fingerprint()
}

// control asks the same address for a host that no rule has. It carries none of the user's secrets, and is zero without an answer.
func (a *attempt) control(ctx context.Context, path string) reply {
	got, _ := a.unrouted().get(ctx, path)
	return got.reply
}

func (a *attempt) unrouted() *attempt {
	control := *a
	control.Host, control.Headers, control.verify, control.options, control.cookies = unroutedHost, nil, false, Options{}, nil
	return &control
}

// requestID matches what differs between two replies of the same kind: ids, counters and times.
var requestID = regexp.MustCompile(`[0-9a-fA-F-]{16,}|[\w:.+=-]*\d[\w:.+=-]*`)

func (r reply) fingerprint() string {
	body := requestID.ReplaceAllString(string(r.body[:min(len(r.body), errorPageBytes)]), "#")
	fromBackend := strconv.FormatBool(r.page().IsFromBackend())
	return strings.Join([]string{r.header.Get("Server"), r.header.Get("Content-Type"), fromBackend, body}, "\n")
}
