package kind

import (
	"iter"
	"strings"
)

// hostSet holds hosts as written. It finds those that cover a name without looking at the others.
type hostSet struct {
	exact map[string]bool
	// wildcards are keyed by what follows their star.
	wildcards map[string]bool
}

func newHostSet(hosts ...string) *hostSet {
	set := &hostSet{exact: map[string]bool{}, wildcards: map[string]bool{}}
	for _, host := range hosts {
		set.add(host)
	}
	return set
}

func (s *hostSet) add(host string) {
	s.exact[strings.ToLower(host)] = true
	if suffix, isWildcard := strings.CutPrefix(host, "*"); isWildcard {
		s.wildcards[suffix] = true
	}
}

// covering yields the members that match a host, as Route.Covers has it.
func (s *hostSet) covering(host string, oneLabel bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		if lower := strings.ToLower(host); s.exact[lower] && !yield(lower) {
			return
		}
		for i := 1; i <= len(host) && len(s.wildcards) > 0; i++ {
			if oneLabel && host[i-1] == '.' {
				return
			}
			if s.wildcards[host[i:]] && !yield("*"+host[i:]) {
				return
			}
		}
	}
}

func (s *hostSet) covers(host string, oneLabel bool) bool {
	for range s.covering(host, oneLabel) {
		return true
	}
	return false
}
