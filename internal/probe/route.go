package probe

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const (
	// No rule has this host and path: the top-level domain is reserved.
	unroutedHost = "no-such-host.k8sreach.invalid"
	unroutedPath = "/k8sreach-no-such-path"

	// goNotFound is both Traefik's "no route" and the 404 of most Go applications, so it is not waited out for long.
	goNotFound         = "404 page not found"
	goNotFoundPatience = time.Minute
)

// missingRoute tells a controller that has no route yet from the application behind it.
func (a *attempt) missingRoute(ctx context.Context, request, path string, got reply) *endpoint.Problem {
	if path == "/healthz" && got.status == http.StatusOK && got.header.Get("Content-Length") == "0" {
		// ingress-nginx gives this answer itself on every host that it does not know.
		if control, ok := a.control(ctx, path); ok && control.status == http.StatusOK {
			root, problem := a.get(ctx, "/")
			if problem == nil && a.isUnrouted(ctx, "/", root) {
				return endpoint.Pending(endpoint.NoRoute, "%s was answered by the controller's own health check, and it has no route for the host yet", request).
					Advise("If the route is there, set probe.path to another path that the application serves.")
			}
		}
	}
	if !a.isUnrouted(ctx, path, got) {
		return nil
	}
	problem := endpoint.Pending(endpoint.NoRoute, "%s answered 404, as the controller does when it has no route", request).
		Advise("If that 404 is the application's own, set probe.path to a path that it serves, or probe.status = [404]. For a regex path, set rule_path to a path that it matches.")
	if string(bytes.TrimSpace(got.body)) == goNotFound {
		problem.Text = request + ` answered "` + goNotFound + `", as Traefik does when it has no route, and Go applications for an unknown path`
		problem.GiveUpAfter(goNotFoundPatience)
	}
	return problem
}

func (a *attempt) isUnrouted(ctx context.Context, path string, got reply) bool {
	if got.status != http.StatusNotFound {
		return false
	}
	// Under a catch-all rule the control request would reach the application too.
	if !a.CatchAll {
		if control, ok := a.control(ctx, unroutedPath); ok && control.status == http.StatusNotFound {
			return a.alike(path, got, control)
		}
	}
	return isControllerNotFound(got)
}

// answersEveryHostAlike finds a default backend or a blanket redirect, which answers before the route exists.
func (a *attempt) answersEveryHostAlike(ctx context.Context, path string, got reply) bool {
	reader := *a
	reader.readsPages = true
	control, ok := reader.control(ctx, unroutedPath)
	if !ok || control.status != got.status {
		return false
	}
	// Only now is the page worth reading: it may be a stream.
	got, problem := reader.get(ctx, path)
	return problem == nil && got.status == control.status && a.alike(path, got, control)
}

// alike allows for a page that repeats the host and path it was asked for.
func (a *attempt) alike(path string, got, control reply) bool {
	return got.fingerprint() == control.fingerprint() || got.fingerprint() == control.asFor(a.serverName(), path).fingerprint()
}

// control asks the same address for a host that no rule has. It carries none of the user's secrets.
func (a *attempt) control(ctx context.Context, path string) (reply, bool) {
	control := *a
	control.Host, control.Verify, control.options = unroutedHost, false, Options{}
	got, problem := control.get(ctx, path)
	return got, problem == nil
}

// requestID matches what differs between two replies of the same kind: ids, counters and times.
var requestID = regexp.MustCompile(`[0-9a-fA-F-]{16,}|[\w:.+=-]*\d[\w:.+=-]*`)

// asFor rewrites a control reply as it would read for another host and path.
func (r reply) asFor(host, path string) reply {
	path, _, _ = strings.Cut(path, "?")
	r.body = []byte(strings.NewReplacer(unroutedHost, host, unroutedPath, path).Replace(string(r.body)))
	return r
}

func (r reply) fingerprint() string {
	body := string(r.body[:min(len(r.body), errorPageBytes)])
	return strings.Join([]string{r.header.Get("Server"), r.header.Get("Content-Type"), r.proxiedMark(), requestID.ReplaceAllString(body, "#")}, "\n")
}

// proxiedMark is not empty when a proxy says that the reply came from behind it.
func (r reply) proxiedMark() string {
	if r.header.Get("X-Envoy-Upstream-Service-Time") != "" || r.header.Get("X-Kong-Upstream-Latency") != "" {
		return "proxied"
	}
	return ""
}

// isControllerNotFound knows the "no route" pages of the common controllers.
func isControllerNotFound(got reply) bool {
	body, server := strings.TrimSpace(string(got.body)), got.header.Get("Server")
	return got.proxiedMark() == "" && (body == goNotFound ||
		strings.Contains(body, "<hr><center>nginx</center>") ||
		strings.HasPrefix(body, "response 404 (backend NotFound)") || body == "default backend - 404" ||
		strings.Contains(body, "no Route matched with those values") ||
		(body == "" && (server == "" || strings.HasSuffix(server, "envoy") || strings.HasPrefix(server, "awselb/"))))
}
