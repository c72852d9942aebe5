package probe

import (
	"net/http"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// proxyRefusal returns a problem if a proxy or balancer says that it cannot pass this kind of request on.
// Such an answer has a status below 500, and no client will ever get another.
func (e exchange) proxyRefusal() *endpoint.Problem {
	page := e.page()
	refused := func(said, advice message.Text) *endpoint.Problem {
		return endpoint.Problemf(endpoint.WrongProtocol, "%s answered %s%s", e.request(), e.reply, said).
			Advise("%s If that answer is the one to expect, set {probe.status=[%d]}.", advice, e.status)
	}
	plainHTTP := page.RefusesPlainHTTP(e.status)
	switch {
	case plainHTTP != "" && !e.overTLS && !e.Expect.isRoute():
		return refused(message.Textf(" (%q), so this port wants HTTPS", plainHTTP), message.Textf(`Set {url_scheme="https"}.`))
	case plainHTTP != "":
		return refused(message.Textf(" (%q)", plainHTTP), message.Textf(
			"A balancer or proxy passes plain HTTP on to a port that wants HTTPS. "+
				"Point it at the HTTP port, or have it speak TLS to its backend."))
	case page.RefusesHTTPVersion(e.status):
		return refused(message.Textf(", as the balancer does when its targets take another version of HTTP"),
			message.Textf(`Check the target group's protocol version. For gRPC, set {probe.protocol="grpc"}.`))
	case e.status == http.StatusMisdirectedRequest && e.Expect.isRoute():
		return refused(message.Textf(", so the proxy does not serve this host on this connection"),
			message.Textf("Check that the host's TLS settings agree among its routes."))
	case e.GetsProxyHeader && page.CouldNotParse(e.status):
		return refused(message.Textf(", as a proxy does when it does not expect the balancer's PROXY header"),
			message.Textf("Turn the PROXY protocol on in the proxy, or off at the balancer."))
	}
	return nil
}
