package probe

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"time"
)

const (
	maxBodyBytes = 1 << 20
	// An error page is small and comes with its headers. These bound the look at one.
	errorPageBytes = 16 << 10
	errorPageTime  = 500 * time.Millisecond
)

// bodyMatch is how a body compared with probe.body_regex.
type bodyMatch int

const (
	bodyDiffers bodyMatch = iota
	bodyMatches
	// bodyCutOff matches only because it broke off where it did.
	bodyCutOff
	// matchTooSlow is a comparison that the probe's time did not suffice for.
	matchTooSlow
)

// readBody reads no more than the verdict needs, so a stream that never ends is still an answer.
// It calls stop to end a read that takes too long.
func readBody(ctx context.Context, r request, response *http.Response, stop func()) ([]byte, bodyMatch) {
	options := r.via.options
	if options.Body != nil {
		return readUntilMatch(ctx, response.Body, options.Body)
	}
	isError := response.StatusCode >= http.StatusBadRequest
	isUnwanted := len(options.Status) > 0 && !options.lists(response.StatusCode)
	if !isError && !isUnwanted && !r.readsPage {
		return nil, bodyDiffers
	}
	defer time.AfterFunc(errorPageTime, stop).Stop()
	body, _ := io.ReadAll(io.LimitReader(response.Body, errorPageBytes))
	return body, bodyDiffers
}

// looksAhead finds the anchors whose match depends on what follows.
var looksAhead = regexp.MustCompile(`\$|\\[zbB]`)

func readUntilMatch(ctx context.Context, reader io.Reader, pattern *regexp.Regexp) (body []byte, _ bodyMatch) {
	needsEnd := looksAhead.MatchString(pattern.String())
	limited := io.LimitReader(reader, maxBodyBytes)
	chunk := make([]byte, 64<<10)
	checked := 0
	for {
		n, err := limited.Read(chunk)
		body = append(body, chunk[:n]...)
		if err != nil {
			match := matchBody(ctx, pattern, body)
			// Where the body broke off, more would have followed: a match stands only if it survives that.
			mayNotSurvive := match == bodyMatches && needsEnd && !errors.Is(err, io.EOF)
			if mayNotSurvive && matchBody(ctx, pattern, append(slices.Clip(body), 'x')) != bodyMatches {
				return body, bodyCutOff
			}
			return body, match
		}
		// Growing steps keep the work linear.
		if len(body) > checked+checked/4 && !needsEnd {
			checked = len(body)
			if match := matchBody(ctx, pattern, body); match != bodyDiffers {
				return body, match
			}
		}
	}
}

// lastMatchTime is what a comparison gets after the probe's time is up, since that is how the read of a stream ends.
const lastMatchTime = 100 * time.Millisecond

// matchBody gives up soon after ctx ends. A regex with large repeats can take many seconds on a large body.
func matchBody(ctx context.Context, pattern *regexp.Regexp, body []byte) bodyMatch {
	reader := &stoppableReader{runes: bytes.NewReader(body)}
	stop := func() { reader.stopped.Store(true) }
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastMatchTime, stop) })()
	matches := pattern.MatchReader(reader)
	switch {
	// The regex takes an error for the end of the text, which $ would match.
	case reader.endedEarly:
		return matchTooSlow
	case matches:
		return bodyMatches
	}
	return bodyDiffers
}

// stoppableReader is the only way to end a running regex.
type stoppableReader struct {
	runes      io.RuneReader
	stopped    atomic.Bool
	endedEarly bool
}

func (r *stoppableReader) ReadRune() (char rune, size int, err error) {
	if r.stopped.Load() {
		r.endedEarly = true
		return 0, 0, context.Canceled
	}
	return r.runes.ReadRune()
}
