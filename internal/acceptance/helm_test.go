//go:build acceptance

package acceptance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func TestHelmReleasesLeaveTheRecordAlone(t *testing.T) {
	w := newWorld(t)
	w.runPods()
	ip, home := w.listening(), t.TempDir()
	c := w.cliIn(testcluster.InRepository("examples", "helm-release"), "TF_VAR_kubeconfig="+w.Kubeconfig, "TF_VAR_namespace="+w.Name,
		"TF_VAR_dns_server="+testcluster.ResolverIP, "TF_VAR_zone="+w.Name+".test.",
		"HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	exists := func() bool {
		return w.Do(http.MethodGet, testcluster.Path("v1", "Service", w.Name, "shop"), "", "", nil) == nil
	}
	w.once("the chart's Service", exists, func() { w.Publish("shop", ip) })
	c.must("apply", "-auto-approve", "-var=image=app:v1").says("3 added", `url = "http://`+ip+`"`)
	record := zone.Records(w.host("shop"))
	if len(record) != 1 || !strings.HasSuffix(record[0], ip) {
		t.Fatalf("the records are %v, want %s", record, ip)
	}
	// A refresh is all that may be said of the record.
	untouched := func(said output) output {
		t.Helper()
		if strings.Count(said.text, "dns_a_record_set") != strings.Count(said.text, "dns_a_record_set.shop: Refreshing state") {
			t.Errorf("the record is in the plan:\n%s", said.text)
		}
		if now := zone.Records(w.host("shop")); !slices.Equal(now, record) {
			t.Errorf("the record has changed from %v to %v", record, now)
		}
		return said.says("0 to add, 2 to change, 0 to destroy")
	}

	untouched(c.must("apply", "-auto-approve", "-var=image=app:v2"))
	if old := w.pods("shop", "app:v1"); len(old) > 0 {
		t.Errorf("the upgrade passed while %v ran the old image", old)
	}

	crashing := make(chan string, 1)
	w.background.Go(func() { crashing <- w.failRollout("shop") })
	untouched(c.mustFail("apply", "-auto-approve", "-var=image=app:broken")).about("k8sreach_wait.shop").
		says("/" + <-crashing + " is in a crash loop")

	c.must("destroy", "-auto-approve", "-var=image=app:broken").says("3 destroyed")
	if left := zone.Records(w.host("shop")); len(left) > 0 || exists() {
		t.Errorf("the destroy left the Service, or the records %v", left)
	}
}

func TestExampleWithMockedProviders(t *testing.T) {
	w := newWorld(t)
	w.needCLI("mock providers", "1.8.0")
	w.cliIn(testcluster.InRepository("examples", "helm-release"), "TF_VAR_kubeconfig=/no/cluster").must("test").says("1 passed, 0 failed")
}
