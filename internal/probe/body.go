package probe

import (
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"time"
)

const (
	maxBodyBytes = 1 << 20
	// An error page is small and comes with its headers. These bound the look at one.
	errorPageBytes = 16 << 10
	errorPageTime  = 500 * time.Millisecond
)

// readBody reads no more than the verdict needs, so a stream that never ends is still an answer.
// It calls stop to end a read that takes too long.
func readBody(r request, response *http.Response, stop func()) (body []byte, cutOff bool) {
	options := r.via.options
	if options.Body != nil {
		return readUntilMatch(response.Body, options.Body)
	}
	isError := response.StatusCode >= http.StatusBadRequest
	isUnwanted := len(options.Status) > 0 && !options.lists(response.StatusCode)
	if !isError && !isUnwanted && !r.readsPage {
		return nil, false
	}
	defer time.AfterFunc(errorPageTime, stop).Stop()
	body, _ = io.ReadAll(io.LimitReader(response.Body, errorPageBytes))
	return body, false
}

// looksAhead finds the anchors whose match depends on what follows.
var looksAhead = regexp.MustCompile(`\$|\\[zbB]`)

func readUntilMatch(reader io.Reader, pattern *regexp.Regexp) (body []byte, cutOff bool) {
	needsEnd := looksAhead.MatchString(pattern.String())
	limited := io.LimitReader(reader, maxBodyBytes)
	chunk := make([]byte, 64<<10)
	checked := 0
	for {
		n, err := limited.Read(chunk)
		body = append(body, chunk[:n]...)
		if errors.Is(err, io.EOF) {
			return body, false
		}
		if err != nil {
			// Where the body broke off, more would have followed: a match stands only if it survives that.
			continued := append(slices.Clip(body), 'x')
			return body, needsEnd && pattern.Match(body) && !pattern.Match(continued)
		}
		// Growing steps keep the work linear.
		if len(body) > checked+checked/4 && !needsEnd {
			checked = len(body)
			if pattern.Match(body) {
				return body, false
			}
		}
	}
}
