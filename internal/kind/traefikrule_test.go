package kind

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// traefikRules map a rule, with ' for a backtick, to its routes or the start of its error. "?" marks a route that Admits decides.
var traefikRules = map[string]string{
	"Host('Shop.test.')":                                      "shop.test/",
	`host("a.test") && PATHPREFIX("/a b")`:                    "a.test/a%20b",
	"Host('a.test', 'b.test') && Path('/x', '/y')":            "a.test/x a.test/y b.test/x b.test/y",
	"Host('a.test') || Host('b.test') && Path('/x')":          "a.test/ b.test/x",
	"(Host('a.test') || Host('b.test')) &&\n  Path('/x')":     "a.test/x b.test/x",
	"!(!Host('a.test') || !PathPrefix('/x'))":                 "a.test/x",
	"Host('*.test') && Host('a.test')":                        "a.test/",
	"Host('*')":                                               "/",
	"PathPrefix('/a') && PathPrefix('/a/b')":                  "/a/b",
	"Host('a.test') && !PathPrefix('/admin')":                 "a.test/?",
	"Host('a.test') && PathRegexp('^/v[0-9]+')":               "a.test/v?",
	"Host('a.test') && Path('/users/{id:[0-9]{2}}')":          "a.test/users/?",
	"HostRegexp('{tenant:[a-z]+}.test')":                      "/?",
	"Path('/') && Header('A', 'b') && Query('k', 'v')":        "/ map[A:b] map[k:v]",
	"Path('/') && Query('k=v', 'l=w')":                        "/ map[] map[k:v l:w]",
	"Path('/') && !Header('A', 'b') && Method('get', 'POST')": "/",
	"Path('/') && (Method('POST') || ClientIP('10.0.0.0/8'))": "/ inexact / inexact",
	"Host('a.test') && Host('b.test')":                        "error: its matchers rule each other out",
	"Host('a.test/x@evil')":                                   `error: "a.test/x@evil" is not a host name`,
	"Path('x')":                                               "error: the path",
	"PathRegexp('(')":                                         "error: error parsing regexp",
	"HostSNI('a.test')":                                       "error: HostSNI is no matcher",
	"Host(a)":                                                 "error: the matcher at character 1",
	"Host('a.test') & Path('/')":                              "error: at character 1",
	"Host('a.test'":                                           "error: 1:",
	"":                                                        "error: 1:",
	strings.Repeat("!", 40) + "Path('/')":                     "error: it is nested more than 32 deep",
	strings.Repeat("Path('/') || ", 2000) + "Path('/')":       "error: it is longer than 16 KiB",
	strings.Repeat("Path('/') && ", 1000) + "Path('/')":       "error: it requires more than 128 matchers",
	strings.Repeat("Path('/a', '/b') && ", 40) + "Path('/a')": "error: it has more than 256 alternatives",
}

func TestTraefikRules(t *testing.T) {
	for rule, want := range traefikRules {
		routes, err := parseTraefikRule(new(budget), strings.ReplaceAll(rule, "'", "`"))
		var parts []string
		for _, r := range routes {
			part := ruleKey(r.URL.Host, r.URL.Path)
			switch {
			case r.Admits != nil:
				part += "?"
			case r.Match.Inexact:
				part += " inexact"
			case !r.Match.IsZero():
				part += fmt.Sprint(" ", r.Match.Headers, r.Match.Query)
			}
			parts = append(parts, part)
		}
		if got := strings.Join(parts, " "); (err == nil && got != want) || (err != nil && (!strings.HasPrefix(want, "error") || !strings.HasPrefix("error: "+err.Error(), want))) {
			t.Errorf("%.80s: got %q, %v; want %q", rule, got, err, want)
		}
	}
}

// randomRule returns a rule, and what it means.
func randomRule(random *rand.Rand, depth int) (string, func(host, path string) bool) {
	if depth == 0 {
		host, path := []string{"a.test", "b.test"}[random.IntN(2)], []string{"/", "/x", "/x/y"}[random.IntN(3)]
		switch random.IntN(3) {
		case 0:
			return "Host(`" + host + "`)", func(h, _ string) bool { return h == host }
		case 1:
			return "Path(`" + path + "`)", func(_, p string) bool { return p == path }
		}
		return "PathPrefix(`" + path + "`)", func(_, p string) bool { return strings.HasPrefix(p, path) }
	}
	left, l := randomRule(random, random.IntN(depth))
	right, r := randomRule(random, random.IntN(depth))
	switch random.IntN(3) {
	case 0:
		return "!" + left, func(h, p string) bool { return !l(h, p) }
	case 1:
		return "(" + left + " && " + right + ")", func(h, p string) bool { return l(h, p) && r(h, p) }
	}
	return "(" + left + " || " + right + ")", func(h, p string) bool { return l(h, p) || r(h, p) }
}

func TestARulesURLsMatchIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		rule, matches := randomRule(random, 4)
		routes, _ := parseTraefikRule(new(budget), rule)
		for _, r := range routes {
			if (r.Admits == nil || r.Admits(r.URL.Host, r.URL.Path)) && !matches(r.URL.Host, ruleKey("", r.URL.Path)) {
				t.Fatalf("%s does not match its own %s", rule, r.Key)
			}
		}
		if len(routes) == 0 && slices.ContainsFunc([]string{"/", "/x", "/x/y", "/z"}, func(path string) bool { return matches("a.test", path) }) {
			t.Fatalf("%s has no route, but matches a URL", rule)
		}
	}
}

func FuzzTraefikRule(f *testing.F) {
	for rule := range traefikRules {
		f.Add(strings.ReplaceAll(rule, "'", "`"))
	}
	f.Fuzz(func(t *testing.T, rule string) {
		routes, err := parseTraefikRule(new(budget), rule)
		if (err == nil) == (len(routes) == 0) || len(routes) > maxAlternatives {
			t.Fatalf("%d routes, and the error %v", len(routes), err)
		}
		for _, r := range routes {
			if r.Admits != nil {
				r.Admits("a.test", r.URL.Path)
			}
			r.URL.Scheme, r.URL.Port, r.URL.Host = "http", 80, cmp.Or(r.URL.Host, "a.test")
			parsed, err := url.Parse(r.URL.String())
			if err != nil || parsed.Hostname() != r.URL.Host || parsed.RawQuery+parsed.Fragment != "" {
				t.Fatalf("the URL %s is not what it seems: %v", r.URL, err)
			}
		}
	})
}
