//go:build acceptance

package acceptance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// syncDelay is how long after Terraform someone else applies a release.
const syncDelay = 5 * time.Second

// exposed makes a LoadBalancer Service whose address answers whatever its pods do.
func (w *world) exposed(name string) {
	w.Service(name, corev1.ServiceTypeLoadBalancer)
	w.Publish(name, w.listening())
}

// versioned applies a Deployment with a sidecar, whose pods have a version in a label and in an annotation.
func (w *world) versioned(name, image, version string) {
	w.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s, version: %[3]s}, annotations: {example.test/commit: of-%[3]s}},
    spec: {nodeName: node-1, containers: [{name: app, image: %[2]q}, {name: sidecar, image: "myapp:v2"}]}}}}`,
		name, image, version)
}

func TestExpectedVersionsWithTheRealControllers(t *testing.T) {
	w := newWorld(t)
	w.runPods()
	digest := "sha256:" + strings.Repeat("a", 64)
	expected := map[string]string{
		"late":     `expect_image = "app:v2"`,
		"labelled": `expect_labels = { version = "v2", "example.test/commit" = "of-v2" }`,
		"mirrored": `expect_image = "shop/app:v2"`,
		"pinned":   `expect_image = "app@` + digest + `"`,
		"third":    `expect_image = "app:v3"`,
		"crashes":  `expect_image = "app:broken"`,
	}
	for _, app := range []string{"late", "labelled", "mirrored", "pinned", "third", "crashes", "never"} {
		w.exposed(app)
		w.versioned(app, "app:v1", "v1")
		w.awaitBackend(app)
	}
	w.versioned("third", "app:broken", "v2")
	w.failRollout("third")
	w.until("a failed rollout", func() bool { return w.hasPassedDeadline("third") })

	config := w.providerWithDocumentedRights() + w.wait("never", `name = "never"; expect_image = "app:v2"; timeout = "3s"`)
	for app, expectation := range expected {
		config += w.wait(app, `name = %q; timeout = "90s"; `+expectation, app)
	}
	crashing := make(chan string, 1)
	w.onceWatching("deployments", func() {
		time.Sleep(syncDelay)
		w.versioned("late", "app:v2", "v1")
		w.versioned("labelled", "app:v1", "v2")
		w.versioned("mirrored", "mirror.test:5000/shop/app:v2", "v1")
		w.versioned("pinned", "app:v1@"+digest, "v1")
		w.setProgressDeadline("third", 600)
		w.versioned("third", "app:v3", "v3")
		w.versioned("crashes", "app:broken", "v2")
		crashing <- w.failRollout("crashes")
	})
	c := w.cli(config)
	said := c.applyFails().neverSays("Warning:")
	for _, app := range []string{"late", "labelled", "mirrored", "pinned", "third"} {
		c.has(app, values{"ready": "true"})
	}
	for _, app := range []string{"late", "mirrored", "pinned", "third"} {
		if old := w.pods(app, "app:v1"); len(old) > 0 {
			t.Errorf("the wait passed while %v ran", old)
		}
	}
	said.about("k8sreach_wait.never").says("serves with app:v1, but expect_image is app:v2",
		"the template of Deployment "+w.Name+"/never has app:v1", "The release has not reached the workload")
	said.about("k8sreach_wait.crashes").says("gave up after", "has passed its progress deadline",
		"serves with app:v1, but expect_image is app:broken", <-crashing+" is in a crash loop")
}

func (w *world) hasPassedDeadline(name string) bool {
	var deployment struct {
		Status struct{ Conditions []struct{ Reason string } }
	}
	w.Check(w.Do(http.MethodGet, testcluster.Path("apps/v1", "Deployment", w.Name, name), "", "", &deployment))
	return strings.Contains(fmt.Sprint(deployment), "ProgressDeadlineExceeded")
}

func TestRolloutsOfAQuantityThatIsOnlyRespelt(t *testing.T) {
	w := newWorld(t)
	w.runPods()
	w.exposed("web")
	for _, memory := range []string{"1Gi", "1073741824"} {
		w.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}},
    spec: {nodeName: node-1, containers: [{name: app, image: "app:v1", resources: {limits: {memory: %q}}}]}}}}`, memory)
		w.awaitBackend("web")
	}
	w.cli(w.provider() + w.wait("web", `name = "web"; wait_for_rollout = true; timeout = "30s"`)).apply().neverSays("Warning")
}

func TestAServiceThatIsExposedLate(t *testing.T) {
	w := newWorld(t)
	ip := w.listening()
	w.backend("web", corev1.ServiceTypeClusterIP)
	w.onceWatching("services", func() {
		w.Service("web", corev1.ServiceTypeLoadBalancer)
		w.Publish("web", ip)
	})
	c := w.cli(w.provider() + w.wait("web", `name = "web"; timeout = "90s"`))
	c.apply()
	c.has("web", values{"url": "http://" + ip})
}

func TestGitOpsReleasesLeaveTheRecordsAlone(t *testing.T) {
	w := newWorld(t)
	w.runPods()
	apps := []string{"web", "api", "shop"}
	home := t.TempDir()
	c := w.cliIn(testcluster.InRepository("examples", "gitops"), "TF_VAR_kubeconfig="+w.Kubeconfig,
		"TF_VAR_namespace="+w.Name, "TF_VAR_dns_server="+testcluster.ResolverIP, "TF_VAR_zone="+w.Name+".test.",
		"TF_VAR_chart="+testcluster.InRepository("examples", "helm-release", "chart"),
		"HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	// release plays Flux for the application "web": it applies the ConfigMap's image after a delay.
	release := func(image string, delay time.Duration) []string {
		w.once("the ConfigMap of "+image, func() bool { return w.releasedImage() == image }, func() {
			time.Sleep(delay)
			w.workload("Deployment", "web", "web", image, "")
		})
		return []string{"apply", "-auto-approve", "-var=image=" + image}
	}
	records := func() (all []string) {
		for _, app := range apps {
			all = append(all, zone.Records(w.host(app))...)
		}
		return all
	}
	noneRuns := func(image string) {
		t.Helper()
		for _, app := range apps {
			if pods := w.pods(app, image); len(pods) > 0 {
				t.Errorf("the apply passed while %v ran %s", pods, image)
			}
		}
	}

	w.Service("web", corev1.ServiceTypeLoadBalancer)
	for _, app := range apps {
		ip := w.listening()
		exists := func() bool {
			return w.Do(http.MethodGet, testcluster.Path("v1", "Service", w.Name, app), "", "", nil) == nil
		}
		w.once("the Service "+app, exists, func() { w.Publish(app, ip) })
	}
	c.must(release("app:v1", 0)...)
	first := records()
	if len(first) != len(apps) {
		t.Fatalf("the records are %v", first)
	}
	untouched := func(said output) output {
		t.Helper()
		if now := records(); !slices.Equal(now, first) {
			t.Errorf("the records have changed from %v to %v", first, now)
		}
		return said.neverSays("# dns_a_record_set", "Warning:").neverSays(blamesTheProvider...).says("0 to add", "0 to destroy")
	}

	untouched(c.must(release("app:v2", syncDelay)...))
	noneRuns("app:v1")

	var failing sync.WaitGroup
	for _, app := range apps {
		failing.Go(func() { w.failRollout(app) })
	}
	said := untouched(c.mustFail(release("app:broken", 0)...))
	failing.Wait()
	for _, app := range apps {
		said.about("k8sreach_wait." + app).says("is in a crash loop")
		w.setProgressDeadline(app, 600)
	}

	// The state still has the arguments of v2, and the rollback must wait all the same.
	said = untouched(c.must(release("app:v2", time.Second)...))
	for _, app := range apps {
		said.says("k8sreach_wait." + app + ": Modifications complete")
	}
	noneRuns("app:broken")
	c.must("plan", "-detailed-exitcode", "-var=image=app:v2")
}

func (w *world) releasedImage() string {
	var release corev1.ConfigMap
	// It does not exist before the first apply.
	_ = w.Do(http.MethodGet, testcluster.Path("v1", "ConfigMap", w.Name, "web-release"), "", "", &release)
	return release.Data["image"]
}
