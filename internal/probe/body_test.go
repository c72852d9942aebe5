package probe

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestASlowRegexEndsWithTheProbe(t *testing.T) {
	page := bytes.Repeat([]byte("a"), maxBodyBytes)
	server := serveHTTP(t, nil, func(response http.ResponseWriter, _ *http.Request) { _, _ = response.Write(page) })
	// Either would take minutes. The second would match if the early end were taken for the body's.
	slow := strings.Repeat("(a|aa|b){1000}", 20)
	const want = "time ran out while probe.body_regex searched"
	run(t, direct, map[string]check{
		"no anchor": {server: server, options: Options{Body: regexp.MustCompile(slow + "x"), Timeout: time.Second}, want: want},
		"an anchor": {server: server, options: Options{Body: regexp.MustCompile("(" + slow + "x|a$)"), Timeout: time.Second}, want: want},
	})
}

func BenchmarkMatchBody(b *testing.B) {
	pattern := regexp.MustCompile(`"version": *"v2\.\d+"`)
	for _, size := range []int{100 << 10, 1000 << 10} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			page := strings.Repeat("some text ", size/10) + `"version": "v2.1"`
			for b.Loop() {
				if _, match := readUntilMatch(b.Context(), strings.NewReader(page), pattern); match != bodyMatches {
					b.Fatal("no match")
				}
			}
		})
	}
}
