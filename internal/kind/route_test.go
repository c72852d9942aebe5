package kind

import (
	"slices"
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func TestSharedHosts(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", ""}, {"", "a.test", "a.test"}, {"a.test", "", "a.test"}, {"*.test", "a.b.test other.org test", "a.b.test"},
		{"a.test", "*.test", "a.test"}, {"*.b.test", "*.test", "*.b.test"}, {"*.test", "*.b.test", "*.b.test"}, {"*.test", "*.test", "*.test"},
	} {
		var hosts []gatewayv1.Hostname
		for host := range strings.FieldsSeq(c[1]) {
			hosts = append(hosts, gatewayv1.Hostname(host))
		}
		if got := sharedHosts(c[0], hosts); !slices.Equal(got, []string{c[2]}) {
			t.Errorf("%q and %q share %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestLiteralPrefix(t *testing.T) {
	for pattern, want := range map[string]string{
		"/skypilot/default/demo-1/8081(/|$)(.*)": "/skypilot/default/demo-1/8081",
		"/*":                                     "/", "/api/*": "/api/", "/api/.*": "/api/", "/api/?(.*)": "/api", "^/v1.2/api$": "/v1.2/api", `/v1\.2/\d+`: "/v1.2/",
		"/users/[0-9]+": "/users/", "/~alice": "/~alice", "/a{2}": "/a", `/trailing\`: "/trailing", "": "",
	} {
		if got := literalPrefix(pattern); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestFillsPattern(t *testing.T) {
	for c, want := range map[[2]string]bool{
		{"/api/v1", "/api/v[0-9]+"}: true, {"/api/vx", "/api/v[0-9]+"}: false, {"/api/a", "/api/*"}: true, {"/apia", "/api/*"}: false, {"/api/a", "/api"}: false,
	} {
		if (Route{Pattern: c[1]}).Fills(c[0]) != want {
			t.Errorf("%v: want %v", c, want)
		}
	}
}
