//go:build acceptance

package acceptance

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const fleet = `data "k8sreach_endpoint_set" "fleet"`

func (w *world) member(name string, addresses ...string) {
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {fleet: "yes"}},
  spec: {type: LoadBalancer, selector: {app: fleet}, ports: [{name: http, port: 80, targetPort: 8080}]}}`, name)
	w.Publish(name, addresses...)
}

func TestEndpointSet(t *testing.T) {
	w := newWorld(t)
	w.Pod("fleet")
	w.Service("outsider", corev1.ServiceTypeLoadBalancer)
	ip, moved := w.listening(), w.listening()
	for i := range 10 {
		w.member(fmt.Sprintf("shard-%d", i), ip)
	}
	w.member("late")
	w.member("leaver")
	w.onceWatching("services", func() {
		w.Publish("shard-0", moved)
		w.Delete("v1", "Service", "leaver")
		w.member("joiner", ip)
		w.Publish("late", ip)
	})
	c := w.cli(w.provider() + w.block(fleet, `selector = "fleet=yes"; min_count = 12`))
	c.apply()
	c.has("fleet", values{
		"ready": "true", "endpoints.%": "12", "endpoints.shard-0.url": "http://" + moved, "endpoints.joiner.dns.values.0": ip,
		"endpoints.late.id": "Service/" + w.Name + "/late",
	})
	for _, resource := range []string{"services", "endpointslices"} {
		if lists, watches := len(w.requests("list", resource)), len(w.requests("watch", resource)); lists != 1 || watches != 1 {
			t.Errorf("%d lists and %d watches of %s, want one of each", lists, watches, resource)
		}
	}
}

func TestEndpointSetListsStragglers(t *testing.T) {
	w := newWorld(t)
	w.Pod("fleet")
	w.member("good", w.listening())
	w.member("pending-a")
	w.member("pending-b")
	w.member("deaf", testcluster.PublicIP())
	w.awaitBackend("good")
	w.awaitBackend("deaf")
	set := func(name, more string) string {
		return w.block(`data "k8sreach_endpoint_set" "`+name+`"`, `selector = "fleet=yes"; `+more)
	}
	c := w.cli(w.provider() + set("fleet", `timeout = "0s"; on_failure = "warn"`) + set("enough", "min_ready = 1") +
		set("short", `min_ready = 2; timeout = "0s"; on_failure = "warn"`) +
		"resource \"terraform_data\" \"each\" {\n  for_each = data.k8sreach_endpoint_set.fleet.members\n}\n")
	out := c.apply().says("4 added")
	out.about("data.k8sreach_endpoint_set.fleet").says(
		"3 of 4 members not ready", "Load balancer pending (2): pending-a, pending-b", "Connection refused (1): deaf")
	out.about("data.k8sreach_endpoint_set.enough").says("deaf, pending-a, pending-b")
	c.has("fleet", values{"ready": "false", "endpoints.%": null})
	c.has("short", values{"ready": "false", "endpoints.%": null})
	c.has("enough", values{"ready": "true", "endpoints.%": "1", "endpoints.good.stage": "reachable"})
	for _, name := range []string{"fleet", "short", "enough"} {
		c.has(name, values{
			"members.%": "4", "members.good.ready": "true", "members.good.reason": null,
			"members.deaf.ready": "false", "members.deaf.stage": "backends", "members.pending-a.stage": "none",
		})
	}

	// An empty map would destroy whatever is made for each member.
	c.configure(providerWith(`host = "https://127.0.0.1:9"`) + set("fleet", `timeout = "0s"; on_failure = "warn"`))
	c.apply()
	c.has("fleet", values{"ready": "false", "members.%": null})
}

func TestEndpointSetOfIngresses(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.backend(name, corev1.ServiceTypeClusterIP)
		w.Ingress(name, w.host(name), name)
	}
	w.run(step{
		Config: w.provider() + w.block(fleet, `kind = "Ingress"; selector = "!absent"; min_count = 3`),
		Check: has(map[string]values{"data.k8sreach_endpoint_set.fleet": {
			"endpoints.%": "3", "endpoints.b.url": "http://" + w.host("b"),
		}}),
	})
	for _, request := range w.requests("", "") {
		if request.ObjectRef.Name != "" {
			t.Errorf("a member was read by itself: %s", request.RequestURI)
		}
	}
}
