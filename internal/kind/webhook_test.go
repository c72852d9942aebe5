package kind

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// proxied is an API whose Service proxy has one reply.
type proxied struct {
	API
	reply kube.Reply
}

func (p proxied) Get(context.Context, string) (kube.Reply, *kube.Error) { return p.reply, nil }

func TestWhoseReplyTheServiceProxyGives(t *testing.T) {
	var hook webhook
	err := json.Unmarshal([]byte(`{"clientConfig": {"service": {"namespace": "shop", "name": "hook"}}}`), &hook)
	if err != nil {
		t.Fatal(err)
	}
	status := func(code int, text string) kube.Reply { return kube.Reply{Status: code, Kind: "Status", Message: text} }
	for reply, want := range map[kube.Reply]endpoint.Code{
		{Status: 404}:               "",
		{Status: 500}:               "",
		status(401, "Unauthorized"): "",
		status(403, `forbidden: User "system:anonymous" cannot get path "/"`):             "",
		status(404, "the server could not find the requested resource"):                   "",
		status(503, "error trying to reach service: remote error: tls: bad certificate"):  "",
		status(403, `User "ci" cannot get resource "services/proxy"`):                     endpoint.Forbidden,
		status(404, `endpoints "hook" not found`):                                         endpoint.Starting,
		status(503, `no endpoints available for service "https:hook:443"`):                endpoint.Starting,
		status(503, "error trying to reach service: dial tcp 10.0.0.7:9443: i/o timeout"): endpoint.NoPathFromAPI,
		{Status: 502}: endpoint.NoPathFromAPI,
	} {
		if got := hook.checkNetwork(t.Context(), proxied{reply: reply}); (got == nil) != (want == "") || (got != nil && got.Code != want) {
			t.Errorf("%+v: got %v, want %q", reply, got, want)
		}
	}
}
