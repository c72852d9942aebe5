package probe

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func portOf(address net.Addr) int { return int(netip.MustParseAddrPort(address.String()).Port()) }

// site answers each path with a redirect, or with the status that stands in place of its target.
func site(paths map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var status int
		to, known := paths[r.URL.Path]
		if _, err := fmt.Sscan(to, &status); err == nil {
			w.WriteHeader(status)
			fmt.Fprint(w, "the page")
		} else if known && strings.HasPrefix(r.Host, "shop.test") {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		} else {
			answer(404, "<hr><center>nginx</center>")(w, r)
		}
	}
}

func TestRedirectsOnTheSameHost(t *testing.T) {
	var strayed atomic.Bool
	elsewhere := serveTCP(t, func(net.Conn) { strayed.Store(true) })
	on := func(paths map[string]string) net.Addr { return serveHTTP(t, nil, site(paths)) }
	follows, routed := Target{Redirects: &Redirects{}}, Target{Redirects: &Redirects{}, Expect: Route}
	podsOn := func(port int) Target { return Target{Redirects: &Redirects{PodPorts: []int{port}}} }
	toPort8080 := on(map[string]string{"/": "/a", "/a": "http://shop.test:8080/a/"})
	broken := on(map[string]string{"/": "/login?next=secret", "/login": "500"})
	run(t, direct, map[string]check{
		"to a page":              {server: on(map[string]string{"/": "/login", "/login": "200"}), target: follows},
		"to itself":              {server: on(map[string]string{"/": "/"}), target: follows, want: "redirects in a loop, back to http://shop.test:"},
		"in a circle":            {server: on(map[string]string{"/": "/a", "/a": "/b", "/b": "/a"}), target: follows, want: "in a loop"},
		"to an error":            {server: broken, target: follows, want: "/login at 127.0.0.1 answered 500"},
		"to no route":            {server: on(map[string]string{"/": "/gone"}), target: routed, want: "controller has no route"},
		"to another host":        {server: on(map[string]string{"/": "http://" + elsewhere.String()}), target: follows},
		"to another port":        {server: on(map[string]string{"/": fmt.Sprint("http://shop.test:", portOf(elsewhere))}), target: follows},
		"to the pods' port":      {server: toPort8080, target: podsOn(8080), want: "redirects to port 8080, which is the pods' own"},
		"beside the pods' port":  {server: toPort8080, target: podsOn(3000)},
		"to that port elsewhere": {server: on(map[string]string{"/": "http://other.test:8080/"}), target: podsOn(8080)},
		"without end": {target: follows, want: "more than 10 times", server: serveHTTP(t, nil, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path+"x", http.StatusFound)
		})},
		"round once for a cookie": {target: follows, server: serveHTTP(t, nil, func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("session"); err != nil {
				http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
				http.Redirect(w, r, "/", http.StatusFound)
			}
		})},
		"not with a status":              {server: broken, target: follows, options: Options{Status: statuses("302")}},
		"nor with a body":                {server: broken, target: follows, options: Options{Body: regexp.MustCompile("^$")}},
		"nor for a rule that only sends": {server: broken},
	})
	if strayed.Load() {
		t.Error("an address that only a redirect named was dialled")
	}
}

func TestRedirectToHTTPS(t *testing.T) {
	closed := listen(t)
	_ = closed.Close()
	secure := func(paths map[string]string) net.Addr {
		return serveHTTP(t, presenting(ca.Issue("shop.test")), site(paths))
	}
	good := secure(map[string]string{"/": "200", "/other": "200"})
	for name, c := range map[string]struct {
		https   net.Addr
		to      string
		stage   endpoint.Stage
		options Options
		want    string
	}{
		"becomes the URL":       {https: good, want: "https"},
		"with the port spelled": {https: good, to: "https://SHOP.test:443/", want: "https"},
		"not for another path":  {https: good, to: "https://shop.test/other", want: "http"},
		"nor with a status":     {https: good, options: Options{Status: statuses("302")}, want: "http"},
		"nor a body that fits":  {https: good, options: Options{Body: regexp.MustCompile("^$")}, want: "http"},
		"but one that does not": {https: good, options: Options{Body: regexp.MustCompile("the page")}, want: "https"},
		"which must pass":       {https: secure(map[string]string{"/": "503"}), want: "wrong status"},
		"and have the route":    {https: secure(nil), want: "controller has no route"},
		"and not loop":          {https: secure(map[string]string{"/": "https://shop.test/"}), want: "redirect loop"},
		"a closed port":         {https: closed.Addr(), want: "https, although connection refused"},
		"no handshake":          {https: serveTCP(t, func(net.Conn) {}), want: "https, although connection closed at once"},
		"no certificate's fault": {https: serveTCP(t, func(conn net.Conn) {
			_ = tls.Server(conn, presenting(ca.Issue("shop.test"))).Handshake()
		}), want: "connection closed at once"},
		"but not at live":     {https: closed.Addr(), stage: endpoint.StageLive, want: "connection refused"},
		"nor with verify_tls": {https: good, options: Options{VerifyTLS: new(true)}, want: "certificate not valid"},
	} {
		port := portOf(c.https)
		result := check{
			server: serveHTTP(t, nil, site(map[string]string{"/": cmp.Or(c.to, "https://shop.test/")})), options: c.options,
			target: Target{Expect: OwnRoute, Stage: c.stage, Redirects: &Redirects{Ports: map[int]int{443: port}, HTTPSPort: port}},
		}.result(t, direct)
		got := map[bool]string{true: "https", false: "http"}[result.HTTPS]
		if result.Tolerated != nil {
			got += ", although " + string(result.Tolerated.Code)
		}
		if result.Problem != nil {
			got = string(result.Problem.Code)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSecretsNeverFollowToHTTP(t *testing.T) {
	var plainSaw, secureSaw atomic.Value
	var secure net.Addr
	plain := serveHTTP(t, nil, func(w http.ResponseWriter, r *http.Request) {
		plainSaw.Store(r.Header.Get("X-Key"))
		http.Redirect(w, r, "https://shop.test/back", http.StatusFound)
	})
	config := presenting(ca.Issue("shop.test"))
	config.ClientAuth = tls.RequestClientCert
	secure = serveHTTP(t, config, func(w http.ResponseWriter, r *http.Request) {
		secureSaw.Store(fmt.Sprint(r.Header.Get("X-Key"), len(r.TLS.PeerCertificates)))
		if r.URL.Path == "/" {
			http.Redirect(w, r, "http://shop.test/plain", http.StatusFound)
		}
	})
	run(t, direct, map[string]check{"": {
		server: secure, scheme: "https", target: Target{Redirects: &Redirects{Ports: map[int]int{80: portOf(plain), 443: portOf(secure)}}},
		options: Options{Headers: http.Header{"X-Key": {"secret"}}, ClientCertificate: new(ca.Issue("client").TLS()), RootCAs: ca.Pool()},
	}})
	if plainSaw.Load() != "" || secureSaw.Load() != "0" {
		t.Errorf("HTTP saw %q, and HTTPS after it %q", plainSaw.Load(), secureSaw.Load())
	}
}

func TestHold(t *testing.T) {
	late := serveTCP(t, func(net.Conn) { time.Sleep(200 * time.Millisecond) })
	run(t, direct, map[string]check{
		"a late hang-up":     {server: late, scheme: "tcp", options: Options{Hold: time.Minute}, want: "closed it after"},
		"beyond the timeout": {server: serveTCP(t, silent), scheme: "tcp", options: Options{Hold: 600 * time.Millisecond, Timeout: 500 * time.Millisecond}},
	})
}

func TestAQueryIsNotEchoedAfterARedirect(t *testing.T) {
	problem := check{target: Target{Redirects: &Redirects{}}, options: Options{Path: "/login?key=secret"},
		server: serveHTTP(t, nil, func(w http.ResponseWriter, r *http.Request) {
			if key := r.URL.Query().Get("key"); key != "" {
				http.SetCookie(w, &http.Cookie{Name: "key", Value: key})
				http.Redirect(w, r, "/app", http.StatusFound)
				return
			}
			answer(500, "bad session "+r.Header.Get("Cookie"))(w, r)
		})}.result(t, direct).Problem
	if !problem.Is(endpoint.WrongStatus) || strings.Contains(fmt.Sprintf("%+v", *problem), "secret") {
		t.Errorf("got %+v", problem)
	}
}
