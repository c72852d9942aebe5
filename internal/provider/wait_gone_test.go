package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

func TestADestroySeesGatewaysOfAnOlderVersion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		items := ""
		switch {
		case strings.HasPrefix(request.URL.Path, "/apis/gateway.networking.k8s.io/v1beta1/"):
			items = `{"metadata": {"namespace": "shop", "name": "edge"}, "spec": {"gatewayClassName": "alb"}}`
		case strings.HasSuffix(request.URL.Path, "/gateways"):
			http.NotFound(response, request)
			return
		}
		_, _ = fmt.Fprintf(response, `{"kind": "List", "items": [%s]}`, items)
	}))
	defer server.Close()

	waiter := wait.Waiter{Cluster: cluster.NewClient(cluster.Settings{Host: &server.URL}, "cluster.local", "test")}
	failure := waiter.WaitUntilGone(t.Context(), spec.Gone{Class: "alb"}, func(string) {}).Failure
	if failure == nil || !strings.Contains(failure.Detail, "Gateway shop/edge: not being deleted") {
		t.Errorf("got %+v", failure)
	}
}
