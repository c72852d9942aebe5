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

// withEvidence adds what the server said, and how to ask it again. problem may be nil.
func (e exchange) withEvidence(problem *endpoint.Problem) *endpoint.Problem {
	if problem != nil && problem != clientRejected {
		problem.Excerpt, problem.Repeat = e.excerpt(), e.curl()
	}
	return problem
}

var markup = regexp.MustCompile(`(?is)<(script|style|head)\b.*?(</(script|style|head)>|$)|<[^>]*(>|$)`)

// excerpt is empty where the request had anything that the answer could echo or unlock.
func (e exchange) excerpt() string {
	switch {
	case e.options.HasSecrets() || strings.Contains(e.path+e.options.Path, "?"):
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

// lead starts the advice when the answer says more than a proxy's stock page, which only repeats the status and its own name.
func (e exchange) lead() message.Text {
	stock := strings.Fields(strings.ToLower(fmt.Sprint(e.reply, " temporarily time-out ", e.header.Get("Server"))))
	words := strings.Fields(strings.ToLower(e.excerpt()))
	if e.location() != "" || !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(stock, word) }) {
		return message.Text{}
	}
	return message.Textf("Start from what the application answered, above. ")
}

// curl repeats the request without the user's headers, query or keys. It is nil for a port-forward.
func (e exchange) curl() []string {
	command := []string{"curl", "-i"}
	if e.overTLS && !e.verify {
		command = append(command, "-k")
	}
	if e.H2C && !e.overTLS {
		command = append(command, "--http2-prior-knowledge")
	}
	from := net.JoinHostPort(e.serverName(), strconv.Itoa(e.URL.Port))
	switch dialer := e.Dialer.(type) {
	case proxyDialer:
		command = append(command, "--proxytunnel", "--proxy", dialer.url.Scheme+"://"+dialer.url.Host, "--connect-to", from+":"+e.dialled())
	case directDialer:
		if e.serverName() != e.Address.String() {
			command = append(command, "--resolve", from+":"+strings.TrimSuffix(e.dialled(), ":"+strconv.Itoa(e.URL.Port)))
		}
	default:
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		command = append(command, "-H", name+": "+e.Headers[name])
	}
	if strings.ContainsAny(e.shownURL(), "[]{}") {
		command = append(command, "--globoff")
	}
	return append(command, e.shownURL())
}
