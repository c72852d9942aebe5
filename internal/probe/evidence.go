package probe

import (
	"fmt"
	"html"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const excerptWidth = 150

// summary says what was asked and what came back, as the start of a problem's text.
func (e exchange) summary() message.Text {
	return message.Textf("%s answered %s", e.request.name(), e.reply)
}

// withEvidence returns the problem, which may be nil, with what the server said and how to ask it again.
func (e exchange) withEvidence(problem *endpoint.Problem) *endpoint.Problem {
	if problem == nil {
		return nil
	}
	shown := *problem
	shown.Status = e.status
	shown.Excerpt = e.excerpt()
	shown.Repeat = curlCommand(e.request)
	return &shown
}

var markup = regexp.MustCompile(`(?is)<(script|style|head)\b.*?(</(script|style|head)>|$)|<[^>]*(>|$)`)

// excerpt is the start of the answer as text. It is empty where that could show a secret.
func (e exchange) excerpt() string {
	switch {
	case !e.request.via.options.mayQuoteAnswer(e.request.path):
		return ""
	case e.location() != "":
		return message.Printable("Location: "+e.location(), excerptWidth)
	}
	text := strings.TrimSpace(string(e.body[:min(len(e.body), errorPageBytes)]))
	if strings.HasPrefix(text, "<") {
		text = html.UnescapeString(markup.ReplaceAllString(text, " "))
	}
	if !strings.HasPrefix(http.DetectContentType([]byte(strings.ReplaceAll(text, "\x1b", " "))), "text/") {
		return ""
	}
	return message.Printable(text, excerptWidth)
}

// lead starts the advice when the answer says more than a proxy's stock page,
// which only repeats the status and its own name.
func (e exchange) lead() message.Text {
	names := e.header.Get("Server") + " " + e.page().Signature()
	stock := strings.Fields(strings.ToLower(fmt.Sprint(e.reply, " temporarily time-out ", names)))
	words := strings.Fields(strings.ToLower(e.excerpt()))
	saysMore := slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(stock, word) })
	if e.location() != "" || !saysMore {
		return message.Text{}
	}
	return message.Textf("Start from what the application answered, above. ")
}

// curlCommand repeats the request without the user's headers, query or keys. It is nil for a port-forward.
func curlCommand(r request) []string {
	via := r.via
	command := []string{"curl", "-i"}
	if via.overTLS && !via.verify {
		command = append(command, "-k")
	}
	if via.usesH2C() {
		command = append(command, "--http2-prior-knowledge")
	}
	port := strconv.Itoa(via.port)
	from := net.JoinHostPort(via.serverName, port)
	switch dialer := via.dialer.(type) {
	case proxyDialer:
		proxyURL := dialer.url.Scheme + "://" + dialer.url.Host
		command = append(command, "--proxytunnel", "--proxy", proxyURL, "--connect-to", from+":"+via.String())
	case directDialer:
		if via.serverName != via.address.String() {
			command = append(command, "--resolve", from+":"+strings.TrimSuffix(via.String(), ":"+port))
		}
	default:
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.ruleHeaders)) {
		command = append(command, "-H", name+": "+r.ruleHeaders[name])
	}
	if strings.ContainsAny(r.shownURL(), "[]{}") {
		command = append(command, "--globoff")
	}
	return append(command, r.shownURL())
}
