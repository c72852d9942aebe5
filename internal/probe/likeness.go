package probe

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// token matches a word with a digit, such as an id, a time, a counter or a version.
var token = regexp.MustCompile(`[0-9a-fA-F-]{16,}|[\w:.+=-]*\d[\w:.+=-]*`)

// digitsOfID is how many digits make a word an id or a time. One with fewer may be a name, such as "v2".
const digitsOfID = 3

// isLike reports whether two answers differ only in words with digits, and in what they repeat of their requests.
func isLike(own, control exchange) bool { return areEqual(own, control, withoutNumbers) }

// isSameButForIDs is isLike where short numbers count as a difference.
func isSameButForIDs(own, control exchange) bool { return areEqual(own, control, withoutIDs) }

func areEqual(own, control exchange, mask func(string) string) bool {
	ours := mask(own.fingerprint())
	theirs := control.fingerprint()
	return own.status == control.status && (ours == mask(theirs) || ours == mask(echoes(control, own).Replace(theirs)))
}

// echoes rewrites what an answer repeats of one request into what it would repeat of another. It also knows the single
// labels and segments, since a server may encode the dots and slashes around them.
func echoes(from, to exchange) *strings.Replacer {
	fromPath := from.request.pathWithoutQuery()
	toPath := to.request.pathWithoutQuery()
	before, after, _ := strings.Cut(fromPath, endpoint.UnroutedSegment)
	segment := path.Base(strings.TrimSuffix(strings.TrimPrefix(toPath, before), after))
	label, _, _ := strings.Cut(to.request.via.serverName, ".")
	return strings.NewReplacer(
		from.request.via.serverName, to.request.via.serverName,
		endpoint.UnroutedLabel, label,
		fromPath, toPath,
		endpoint.UnroutedSegment, segment)
}

func withoutNumbers(text string) string { return token.ReplaceAllString(text, "#") }

func withoutIDs(text string) string {
	return token.ReplaceAllStringFunc(text, func(word string) string {
		digits := strings.Map(keepDigit, word)
		if len(digits) < digitsOfID && len(word) < 16 {
			return word
		}
		return "#"
	})
}

func keepDigit(char rune) rune {
	if char < '0' || char > '9' {
		return -1
	}
	return char
}

// fingerprint has what tells one application's answer from another's. A redirect's query may be random, and a stock
// redirect's body only repeats where it leads.
func (r reply) fingerprint() string {
	page := r.location()
	if page == "" {
		page = string(r.body[:min(len(r.body), errorPageBytes)])
	}
	fromBackend := strconv.FormatBool(r.page().IsFromBackend())
	return strings.Join([]string{r.header.Get("Server"), r.header.Get("Content-Type"), fromBackend, page}, "\n")
}
