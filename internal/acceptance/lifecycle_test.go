//go:build acceptance

package acceptance

import (
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const (
	web       = "k8sreach_wait.web"
	dependant = "resource \"terraform_data\" \"record\" {\n  input = k8sreach_wait.web.address\n}\n"
)

var waitsAgain = planned(plancheck.ExpectResourceAction(web, plancheck.ResourceActionUpdate),
	plancheck.ExpectUnknownValue(web, tfjsonpath.New("url")))

func TestLifecycleFollowsTheCluster(t *testing.T) {
	w := newWorld(t)
	added := w.listening() // sorts before the others
	first, name := w.balancer("web"), w.host("new-lb")
	zone.Add(name + ". A " + w.listening())
	config := w.provider() + w.wait("web", `name = "web"`) + dependant
	shows := func(address string) resource.ConfigPlanChecks {
		return planned(plancheck.ExpectResourceAction(web, plancheck.ResourceActionUpdate),
			plancheck.ExpectKnownValue(web, tfjsonpath.New("url"), knownvalue.StringExact("http://"+address)))
	}
	follows := func(address, count string, plan resource.ConfigPlanChecks, change func()) step {
		return step{PreConfig: change, Config: config, ConfigPlanChecks: plan, Check: has(map[string]values{
			web: {"address": address, "addresses.#": count, "ready": "true", "reason": null}, "terraform_data.record": {"output": address},
		})}
	}
	w.run(
		step{Config: config},
		step{PreConfig: func() { w.Publish("web") }, Config: config, PlanOnly: true},
		follows(first, "2", waitsAgain, func() { w.Publish("web", added, first) }),
		follows(name, "1", shows(name), func() { w.Publish("web", name) }),
		follows(name, "1", shows(name), func() {
			w.Delete("v1", "Service", "web")
			w.Service("web", corev1.ServiceTypeLoadBalancer)
			w.Publish("web", name)
		}),
		follows(first, "1", waitsAgain, func() {
			w.Delete("v1", "Service", "web")
			w.onceWatching("services", func() {
				w.Service("web", corev1.ServiceTypeLoadBalancer)
				w.Publish("web", first)
			})
		}),
	)
}

func TestLifecycleWaitsOnlyWhenItMust(t *testing.T) {
	w := newWorld(t)
	w.backend("web", corev1.ServiceTypeLoadBalancer)
	ip := testcluster.PublicIP()
	w.Publish("web", ip)
	var probes, status atomic.Int32
	w.Serve(ip, 80, http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		probes.Add(1)
		response.WriteHeader(int(status.Load()))
	}))
	answers := func(code, probesSoFar int32) func() {
		return func() {
			if status.Store(code); probes.Load() != probesSoFar {
				t.Errorf("%d probes so far, want %d", probes.Load(), probesSoFar)
			}
		}
	}
	config := func(release int, more string) string {
		return w.provider() + w.wait("web", `name = "web"; triggers = {release = %d}; `+more, release)
	}
	const once = `timeout = "0s"`
	w.run(
		step{PreConfig: answers(503, 0), Config: config(1, once), ExpectError: saying("answered 503")},
		step{PreConfig: answers(200, 1), Config: config(1, once),
			ConfigPlanChecks: planned(plancheck.ExpectResourceAction(web, plancheck.ResourceActionCreate))},
		step{
			PreConfig: answers(503, 2), Config: config(1, `timeout = "1m"; on_failure = "warn"; retry {successes = 2}`),
			ConfigPlanChecks: planned(plancheck.ExpectKnownValue(web, tfjsonpath.New("url"), knownvalue.StringExact("http://"+ip))),
		},
		step{PreConfig: answers(503, 2), Config: config(2, once), ExpectError: saying("answered 503")},
		step{
			// The failed update has left the old state, so this waits again; and the warning keeps the good result.
			PreConfig: answers(503, 3), Config: config(2, once+`; on_failure = "warn"`), ConfigPlanChecks: waitsAgain,
			ExpectNonEmptyPlan: true,
			Check:              has(map[string]values{web: {"ready": "false", "stage": "backends", "url": "http://" + ip}}),
		},
		step{PreConfig: answers(200, 4), Config: config(2, once+`; on_failure = "warn"`), ConfigPlanChecks: waitsAgain,
			Check: has(map[string]values{web: {"ready": "true"}})},
		step{
			PreConfig: answers(200, 5), Config: config(2, `on_failure = "warn"; expect_exposure = "internal"`), ExpectNonEmptyPlan: true,
			Check: has(map[string]values{web: {"ready": "false", "url": null}}),
		},
	)
}

func TestLifecycleKeepsRuleHostKnown(t *testing.T) {
	w := newWorld(t)
	w.backend("web", corev1.ServiceTypeClusterIP)
	w.Ingress("web", w.host("*"), "web")
	host := w.host("shop")
	config := func(release int) string {
		return w.provider() + w.wait("web", `kind = "ing"; name = "web"; rule_host = %q; triggers = {release = %d}; until = "address"`,
			host, release)
	}
	known := planned(plancheck.ExpectKnownValue(web, tfjsonpath.New("host"), knownvalue.StringExact(host)),
		plancheck.ExpectUnknownValue(web, tfjsonpath.New("address")))
	w.run(step{Config: config(1), ConfigPlanChecks: known}, step{Config: config(2), ConfigPlanChecks: known})
}

func TestClusterCreatedInTheSameApply(t *testing.T) {
	w := newWorld(t)
	ip := w.balancer("web")
	config := func(generation int) string {
		return fmt.Sprintf("resource \"terraform_data\" \"cluster\" {\n  input = %q\n  triggers_replace = %d\n}\n", w.Server, generation) +
			providerWith("host = terraform_data.cluster.output", fmt.Sprintf("token = %q", testcluster.Token),
				fmt.Sprintf("cluster_ca_certificate = %q", w.CA.CertificatePEM)) +
			w.wait("web", `name = "web"`) + w.data("later", `name = "web"; depends_on = [terraform_data.cluster]`)
	}
	// An unknown host must not fall back to the cluster in the environment.
	c := w.cli(config(1), "KUBE_CONFIG_PATH="+w.Kubeconfig)
	c.must("plan")
	if requests := w.requests("", ""); len(requests) > 0 {
		t.Errorf("the plan sent %v", requests)
	}
	c.apply()
	c.has("web", values{"url": "http://" + ip})
	c.has("later", values{"url": "http://" + ip})

	c.configure(config(2))
	c.apply().says("k8sreach_wait.web will be updated in-place", "k8sreach_wait.web: Modifications complete")
	c.configure(config(3) + w.data("now", `name = "web"`))
	c.mustFail("plan").says("not known until apply", "depends_on")
	c.configure(config(3) + w.data("now", `name = "web"; on_failure = "warn"`))
	c.must("plan").says("not known until apply")
}

func TestKubeconfigWrittenInTheSameApply(t *testing.T) {
	w := newWorld(t)
	ip := w.balancer("web")
	path := filepath.Join(t.TempDir(), "kubeconfig")
	w.run(step{
		Config: providerWith(fmt.Sprintf("config_path = %q", path)) + w.wait("web", `name = "web"; depends_on = [terraform_data.cluster]`) +
			fmt.Sprintf("resource \"terraform_data\" \"cluster\" {\n  provisioner \"local-exec\" {\n    command = \"cp %s %s\"\n  }\n}\n", w.Kubeconfig, path),
		Check: has(map[string]values{web: {"url": "http://" + ip}}),
	})
}

func TestClusterAlreadyGone(t *testing.T) {
	w := newWorld(t)
	w.balancer("web")
	resource := w.wait("web", `name = "web"`)
	c := w.cli(w.provider() + resource)
	c.apply()
	lost := w.faultyProxy(true, func(response http.ResponseWriter, request *http.Request) bool {
		http.NotFound(response, request)
		return true
	})
	for setting, cause := range map[string]string{
		fmt.Sprintf("host = %q\ninsecure = true", lost.URL): "answered 404",
		`host = "https://127.0.0.1:9"`:                      "connection refused",
		`host = "https://192.0.2.1"`:                        "did not answer within",
		`host = ""`:                                         "host is empty",
		`config_path = "/no/such/kubeconfig"`:               "no such file",
	} {
		c.configure(providerWith(setting) + resource)
		c.must("plan", "-detailed-exitcode").says("Could not refresh", cause)
	}
	c.configure(providerWith(`host = "https://127.0.0.1:9"`) + resource)
	c.must("destroy", "-auto-approve").says("1 destroyed")
}

func TestLifecycleWithABlockThatTurnsOutAbsent(t *testing.T) {
	w := newWorld(t)
	ip := w.balancer("web")
	w.run(step{
		Config: w.provider() + "resource \"terraform_data\" \"paths\" {\n  input = []\n}\n" +
			w.wait("web", `name = "web"; dynamic "probe" {; for_each = terraform_data.paths.output; content {; path = probe.value; }; }`),
		Check: has(map[string]values{web: {"url": "http://" + ip}}),
	})
}
