//go:build acceptance

package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-version"
	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

var cliVersion = sync.OnceValues(func() (*version.Version, error) {
	said, err := (&testcluster.Workspace{Env: []string{"CHECKPOINT_DISABLE=1"}}).Command("version", "-json").Output()
	if err != nil {
		return nil, err
	}
	var reported struct {
		Version string `json:"terraform_version"`
	}
	if err := json.Unmarshal(said, &reported); err != nil {
		return nil, err
	}
	return version.NewVersion(reported.Version)
})

// These are Terraform's versions. They also fit OpenTofu, which has ephemerals in 1.11 and no actions through 1.12.
const ephemeralsSince, actionsSince = "1.10.0", "1.14.0"

func (w *world) cliHas(since string) bool {
	have, err := cliVersion()
	if err != nil {
		w.t.Fatal(err)
	}
	return have.GreaterThanOrEqual(version.Must(version.NewVersion(since)))
}

func (w *world) needCLI(feature, since string) {
	if !w.cliHas(since) {
		w.t.Skipf("this CLI has no %s", feature)
	}
}

func TestEphemeralConfiguresAnotherProvider(t *testing.T) {
	w := newWorld(t)
	w.needCLI("ephemeral resources", ephemeralsSince)
	// The endpoint is the API server itself, so the second provider works only if it gets the right URL.
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {type: LoadBalancer, ports: [{name: https, port: %d}]}}`, w.Port)
	w.Publish("api", testcluster.NodeIP)
	ip := w.balancer("web")
	config := func(more string) string {
		return fmt.Sprintf("resource \"terraform_data\" \"cluster\" {\n  input = %q\n}\n", w.Kubeconfig) +
			providerWith("config_path = terraform_data.cluster.output") +
			w.block(`ephemeral "k8sreach_endpoint" "api"`, `name = "api"; min_backends = 0; `+more) +
			w.provider(`alias = "second"`, "host = ephemeral.k8sreach_endpoint.api.url") +
			w.wait("web", `name = "web"; provider = k8sreach.second`)
	}
	c := w.cli(config(""))
	if isOpenTofu() {
		c.applyFails().says("not known until apply", "depends_on")
		c.configure(config("depends_on = [terraform_data.cluster]"))
	}
	c.apply()
	c.has("web", values{"url": "http://" + ip})
	c.must("plan", "-detailed-exitcode")
	if state, _ := os.ReadFile(filepath.Join(c.Dir, "terraform.tfstate")); strings.Contains(string(state), testcluster.NodeIP) {
		t.Error("the ephemeral's result is in the state")
	}
}

func TestActionPrintsProgress(t *testing.T) {
	w := newWorld(t)
	w.needCLI("actions", actionsSince)
	ip := w.listening()
	w.onceWatching("services", func() {
		w.Service("web", corev1.ServiceTypeLoadBalancer)
		// The heartbeat reads the events for its likely cause.
		w.until("a heartbeat", func() bool { return len(w.requests("list", "events")) > 0 })
		// A heartbeat is dropped if anything changes while it gathers evidence, which takes at most this long.
		time.Sleep(3 * time.Second)
		w.onceWatching("endpointslices", func() { w.Pod("web") })
		w.Publish("web", ip)
	})
	action := func(arguments string) string {
		return w.provider() + "action \"k8sreach_wait\" \"web\" {\n" + w.block("config", arguments) + "}\n"
	}
	c := w.cli(action(`name = "web"`) + `
resource "terraform_data" "release" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.k8sreach_wait.web]
    }
  }
}`)
	c.apply().says("the Service was not found", "the load balancer has no address yet", "Still waiting for Service",
		`last stage passed "address"`, `passed the stage "reachable": http://`+ip)
	c.configure(action(`name = "other"; timeout = "0s"`))
	c.mustFail("apply", "-auto-approve", "-invoke=action.k8sreach_wait.web").says("is not ready after 1 attempt")
}

func TestFirstGuesses(t *testing.T) {
	w := newWorld(t)
	c := w.cli(w.wait("web", `name = "web"; port = 80; path = "/up"`) + w.data("shop", `name = "shop"; host = "shop.test"`))
	out := c.mustFail("validate")
	out.about("k8sreach_wait.web").says("port is an output", "set service_port", "set rule_path", "probe.path")
	out.about("data.k8sreach_endpoint.shop").says("set rule_host")
	c.configure(w.provider() + w.wait("web", `name = "web"`))
	c.mustFail("import", "k8sreach_wait.web", "Service/shop/web").says("There is nothing to import")
}

func TestValidate(t *testing.T) {
	w := newWorld(t)
	out := w.cli(w.wait("unit", `name = "web"; timeout = "300"`) + w.data("kind", `name = "web"; kind = "Deployment"`) +
		w.block(fleet, `selector = "a in b"`) +
		w.wait("unknown", `name = timestamp(); timeout = timestamp(); probe {status = [timestamp()]}`)).mustFail("validate")
	out.about("k8sreach_wait.unit").says(`timeout needs a unit: write "300s"`)
	out.about("data.k8sreach_endpoint.kind").says(`kind must be "Service", "Ingress"`)
	out.about("data.k8sreach_endpoint_set.fleet").says("selector must be a label selector")
	out.neverSays("k8sreach_wait.unknown")
	c := w.cli(w.wait("half", `name = "web"; min_backends = 3 / 2`), "TF_LOG_PROVIDER=trace")
	c.mustFail("validate").says("min_backends must be a whole number")
	c.configure(w.provider() + "variable \"key\" {\n  default = \"hunter2\"\n}\n" +
		w.wait("key", `name = "web"; probe {path = "/h?key=${var.key}\n"}`))
	c.mustFail("plan").says(`not "/h?(hidden)"`, "provider.terraform-provider-k8sreach").neverSays("hunter2")
	w.cli(providerWith(`dns_lookup = "fast"`) + w.wait("web", `name = "web"`)).mustFail("validate").
		says(`dns_lookup must be "auto", "system" or "authoritative"`)
	w.cli(w.wait("typo", `name = "web"; retry {max_atempts = 3}`)).mustFail("validate").says(`"max_atempts" is not expected here`)
}
