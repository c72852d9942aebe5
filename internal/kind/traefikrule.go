package kind

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Limits on one of Traefik's rules. "&&" multiplies the alternatives of its sides.
const (
	maxRuleBytes    = 16 << 10
	maxRuleDepth    = 32
	maxAlternatives = 256
	maxMatchers     = 128
)

// matcher is one condition of a rule.
type matcher struct {
	// host and path are the literal parts that it gives a URL.
	host, path string
	// admits is set if it is about the URL, and needs if it is about the rest of the request.
	admits func(host, path string) bool
	needs  func(*Match)
	// isExact is true if it admits nothing below its path.
	isExact bool
	// open is true if its literal parts may not satisfy it.
	open bool
	// pattern is the regex that admits runs, if any.
	pattern string
}

// alternatives are a rule without brackets: it matches if all matchers of any one do.
type alternatives [][]matcher

// parseTraefikRule returns a route without a listener for each way to match a rule, in the syntax of version 2 or 3.
func parseTraefikRule(work *budget, rule string) ([]Route, error) {
	if len(rule) > maxRuleBytes {
		return nil, fmt.Errorf("it is longer than %d KiB", maxRuleBytes>>10)
	}
	// Traefik reads a rule as a Go expression too.
	tree, err := parser.ParseExpr(rule)
	if err != nil {
		return nil, err
	}
	all, err := expand(work, tree, false, 0)
	var routes []Route
	for i, matchers := range all {
		work.combine(len(matchers) / partsPerCombination)
		// Compiling has paid for one run of each regex.
		if i > 0 {
			for _, m := range matchers {
				work.run(m.pattern)
			}
		}
		if route, possible := routeMatching(rule, matchers); possible {
			routes = append(routes, route)
		}
	}
	if err == nil && len(routes) == 0 {
		return nil, errors.New("its matchers rule each other out")
	}
	return routes, err
}

func expand(work *budget, node ast.Expr, negated bool, depth int) (alternatives, error) {
	if depth > maxRuleDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxRuleDepth)
	}
	switch node := node.(type) {
	case *ast.ParenExpr:
		return expand(work, node.X, negated, depth+1)
	case *ast.UnaryExpr:
		if node.Op == token.NOT {
			return expand(work, node.X, !negated, depth+1)
		}
	case *ast.BinaryExpr:
		if node.Op == token.LAND || node.Op == token.LOR {
			left, leftErr := expand(work, node.X, negated, depth)
			right, rightErr := expand(work, node.Y, negated, depth)
			if leftErr != nil || rightErr != nil {
				return nil, cmp.Or(leftErr, rightErr)
			}
			return left.join(right, (node.Op == token.LAND) != negated)
		}
	case *ast.CallExpr:
		return expandCall(work, node, negated)
	}
	return nil, fmt.Errorf("at character %d it has something other than a matcher, &&, ||, ! or brackets", node.Pos())
}

// join requires both sides, or either.
func (a alternatives) join(b alternatives, both bool) (alternatives, error) {
	count := len(a) + len(b)
	if both {
		count = len(a) * len(b)
	}
	if count > maxAlternatives {
		return nil, fmt.Errorf("it has more than %d alternatives", maxAlternatives)
	}
	if !both {
		return slices.Concat(a, b), nil
	}
	var product alternatives
	for _, left := range a {
		for _, right := range b {
			if len(left)+len(right) > maxMatchers {
				return nil, fmt.Errorf("it requires more than %d matchers at once", maxMatchers)
			}
			product = append(product, slices.Concat(left, right))
		}
	}
	return product, nil
}

func expandCall(work *budget, call *ast.CallExpr, negated bool) (alternatives, error) {
	var values []string
	for _, argument := range call.Args {
		if literal, ok := argument.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			value, _ := strconv.Unquote(literal.Value)
			values = append(values, value)
		}
	}
	name, ok := call.Fun.(*ast.Ident)
	if !ok || len(values) == 0 || len(values) != len(call.Args) {
		return nil, fmt.Errorf("the matcher at character %d needs a name, and values in backticks", call.Pos())
	}
	if needs := requestMatcher(name.Name, values, negated); needs != nil {
		return alternatives{{{needs: needs}}}, nil
	}
	// Version 2 takes several hosts or paths, of which any may match.
	var all alternatives
	if negated {
		all = alternatives{nil}
	}
	for _, value := range values {
		m, err := urlMatcher(work, name.Name, value)
		if err != nil {
			return nil, err
		}
		if admits := m.admits; negated {
			opposite := func(host, path string) bool { return !admits(host, path) }
			m = matcher{open: true, pattern: m.pattern, admits: opposite}
		}
		all, err = all.join(alternatives{{m}}, negated)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// requestMatcher is nil for a matcher that is about the URL, or unknown.
func requestMatcher(name string, values []string, negated bool) func(*Match) {
	var needs func(*Match)
	switch strings.ToLower(name) {
	case "method":
		isGet := slices.ContainsFunc(values, func(method string) bool { return strings.EqualFold(method, "GET") })
		return func(m *Match) { m.Inexact = m.Inexact || isGet == negated }
	case "header", "headers":
		needs = func(m *Match) { m.needHeader(values[0], values[len(values)-1], len(values) == 2) }
	case "query":
		needs = func(m *Match) {
			pairs := values
			if !strings.Contains(values[0], "=") {
				pairs = []string{strings.Join(values, "=")}
			}
			for _, pair := range pairs {
				key, value, _ := strings.Cut(pair, "=")
				m.needQuery(key, value, !variable.MatchString(value))
			}
		}
	case "headerregexp", "headersregexp", "queryregexp", "clientip":
		needs = func(m *Match) { m.Inexact = true }
	}
	if needs != nil && negated {
		return func(*Match) {}
	}
	return needs
}

func urlMatcher(work *budget, name, value string) (matcher, error) {
	lower := strings.ToLower(name)
	switch lower {
	case "host", "hostheader":
		return hostMatcher(value)
	case "hostregexp":
		pattern := cmp.Or(templateRegex(value, `[^.]+`, "$"), value)
		expression, err := compileWithin(work, pattern)
		return matcher{
			pattern: pattern,
			open:    true,
			admits:  func(host, _ string) bool { return host != "" && expression.MatchString(host) },
		}, err
	case "pathregexp":
		return pathPatternMatcher(work, value)
	case "path", "pathprefix":
		end := map[string]string{"path": "$"}[lower]
		if !strings.HasPrefix(value, "/") {
			return matcher{}, fmt.Errorf("the path %q does not start with a slash", value)
		}
		if pattern := templateRegex(value, `[^/]+`, end); pattern != "" {
			return pathPatternMatcher(work, pattern)
		}
		admits := func(_, path string) bool { return path == value || (end == "" && strings.HasPrefix(path, value)) }
		return matcher{path: value, isExact: lower == "path", admits: admits}, nil
	}
	return matcher{}, fmt.Errorf("%s is no matcher that this version knows", name)
}

func hostMatcher(value string) (matcher, error) {
	if value == "*" {
		return matcher{admits: func(_, _ string) bool { return true }}, nil
	}
	domain, isWildcard := strings.CutPrefix(value, "*.")
	address, ok := endpoint.ParseAddress(domain)
	if !ok {
		return matcher{}, fmt.Errorf("%q is not a host name", value)
	}
	written := address.String()
	if isWildcard {
		written = "*." + written
	}
	return matcher{
		host:   written,
		admits: func(host, _ string) bool { return Route{OneLabel: true}.Covers(written, host) },
	}, nil
}

func pathPatternMatcher(work *budget, pattern string) (matcher, error) {
	expression, err := compileWithin(work, pattern)
	admits := func(_, path string) bool { return expression.MatchString(path) }
	m := matcher{open: true, pattern: pattern, admits: admits}
	if prefix := literalPrefix(pattern); strings.HasPrefix(prefix, "/") {
		m.path = prefix
	}
	return m, err
}

func compileWithin(work *budget, pattern string) (*regexp.Regexp, error) {
	if !work.run(pattern) {
		return nil, errors.New("the object is too large")
	}
	return regexp.Compile(pattern)
}

// variable is version 2's {name} or {name:regex}.
var variable = regexp.MustCompile(`\{[A-Za-z_]\w*(?::((?:[^{}]|\{[^{}]*\})*))?\}`)

// templateRegex translates a value with variables, and is empty for one without. \p{L} is a class of a plain regex.
func templateRegex(template, anything, end string) string {
	literals := variable.Split(template, -1)
	if len(literals) == 1 || strings.Contains(template, `\p{`) {
		return ""
	}
	var pattern strings.Builder
	for i, found := range variable.FindAllStringSubmatch(template, -1) {
		fmt.Fprintf(&pattern, "%s(?:%s)", regexp.QuoteMeta(literals[i]), cmp.Or(found[1], anything))
	}
	return "^" + pattern.String() + regexp.QuoteMeta(literals[len(literals)-1]) + end
}

// routeMatching takes the most specific host and path. It is false for matchers that contradict each other.
func routeMatching(rule string, matchers []matcher) (Route, bool) {
	route := Route{OneLabel: true}
	for _, m := range matchers {
		if m.host != "" && (route.Host == "" || IsWildcard(route.Host)) {
			route.Host = m.host
		}
		if len(m.path) > len(route.Path) {
			route.Path = m.path
		}
		route.IsExact = route.IsExact || m.isExact
		if m.needs != nil {
			m.needs(&route.Match)
		}
	}
	route.URL.Host = route.Host
	admits := func(host, path string) bool {
		return !slices.ContainsFunc(matchers, func(m matcher) bool {
			return m.admits != nil && !m.admits(host, cmp.Or(path, "/"))
		})
	}
	if !slices.ContainsFunc(matchers, func(m matcher) bool { return m.open }) {
		return route.withPath(route.Path, ""), admits(route.Host, route.Path)
	}
	route.Expression = rule
	route.Admits = func(host, encoded string) bool {
		path, _ := url.PathUnescape(encoded)
		return admits(host, path)
	}
	return route.withPath(route.Path, ""), true
}
