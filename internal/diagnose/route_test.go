package diagnose

import (
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
)

func TestIstioSubsets(t *testing.T) {
	toSubset := strings.Replace(all(behindIstio("ingress")...), "{host: web}", "{host: web, subset: v1}", 1)
	with := func(id, host, subset string) []string {
		return []string{toSubset, kubetest.Object("networking.istio.io/v1", "DestinationRule", id,
			"spec: {host: "+host+", subsets: [{"+subset+"}]}")}
	}
	const sound = "name: v1, labels: {app: web}"
	undefined := []string{"No DestinationRule defines the subset v1 of Service shop/web"}
	silent := []string{"!subset"}
	runAll(t, []scene{
		{name: "no rule", cluster: []string{toSubset}, probed: answered(503), want: undefined},
		{name: "another subset", cluster: with("web", "web", "name: v2"), probed: answered(503), want: undefined},
		{name: "a short name in another namespace", cluster: with("edge/web", "web", sound), probed: answered(503), want: undefined},
		{name: "labels that no pod has", cluster: with("web", "web", "name: v1, labels: {version: v1}"), probed: answered(503),
			want: []string{"No pod behind Service shop/web has the labels version=v1"}},
		{name: "defined", cluster: with("web", "web", sound), probed: answered(503), want: silent},
		{name: "defined beside the gateway", cluster: with("edge/web", "web.shop.svc.cluster.local", sound), probed: answered(503), want: silent},
		{name: "defined by a wildcard", cluster: with("edge/all", `"*.local"`, sound), probed: answered(503), want: silent},
		{name: "another status", cluster: []string{toSubset}, probed: answered(504), want: silent},
		{name: "the rules are hidden", cluster: []string{toSubset}, probed: answered(503), forbidden: []string{"destinationrules"},
			want: []string{"!subset", "destinationrules"}},
	})
}
