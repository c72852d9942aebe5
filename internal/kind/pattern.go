package kind

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// literalPrefix returns the fixed start of a path that may be a regex or a glob.
// A lone dot counts as itself, because "/v1.2/api" is far more often a path than a pattern.
func literalPrefix(pattern string) string {
	pattern = bareRegex(pattern)
	var prefix strings.Builder
	for pattern != "" {
		char, size := utf8.DecodeRuneInString(pattern)
		literal := pattern[:size]
		rest := pattern[size:]
		switch {
		case char == '\\':
			char, size = utf8.DecodeRuneInString(rest)
			if size == 0 || unicode.IsLetter(char) || unicode.IsDigit(char) {
				return prefix.String()
			}
			literal = rest[:size]
			rest = rest[size:]
		case strings.ContainsRune("()[]{}|*+?^$", char):
			return prefix.String()
		case char == '.' && rest != "" && strings.ContainsRune("*+{", rune(rest[0])):
			return prefix.String()
		}
		if strings.HasPrefix(rest, "?") {
			return prefix.String()
		}
		prefix.WriteString(literal)
		pattern = rest
	}
	return prefix.String()
}

func bareRegex(pattern string) string {
	return strings.TrimPrefix(strings.TrimPrefix(pattern, "(?i)"), "^")
}

// Fills reports whether a concrete path matches the route's regex or glob.
// With the literal prefix given, "/api/*" means the same as either.
func (r Route) Fills(path string) bool {
	if r.Admits != nil {
		// The host counts too, so the selection decides.
		return true
	}
	pattern := r.Pattern
	prefix := literalPrefix(pattern)
	if prefix == pattern || !strings.HasPrefix(path, prefix) {
		return false
	}
	matches, _ := regexp.MatchString("^(?:"+bareRegex(pattern)+")", path)
	return matches
}
