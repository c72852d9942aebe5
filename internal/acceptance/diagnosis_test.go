//go:build acceptance

package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func (w *world) lookOnceAt(names ...string) output {
	config := w.provider()
	for _, name := range names {
		config += w.wait(name, `name = %q; timeout = "0s"`, name)
	}
	return w.cli(config).applyFails()
}

func TestStuckLoadBalancer(t *testing.T) {
	w := newWorld(t)
	const subnets = "Failed build model due to unable to resolve at least one subnet (0 match VPC and tags: [kubernetes.io/role/elb])"
	w.event("Service", "failing", string(w.Service("failing", corev1.ServiceTypeLoadBalancer).UID), "Warning", "FailedBuildModel", subnets)
	w.event("Service", "working", string(w.Service("working", corev1.ServiceTypeLoadBalancer).UID), "Normal", "EnsuringLoadBalancer", "Ensuring load balancer")
	w.event("Service", "lost", string(w.Service("lost", corev1.ServiceTypeLoadBalancer).UID), "Warning", "SyncLoadBalancerFailed", "an earlier Service's fault")
	w.Delete("v1", "Service", "lost")
	untouched := w.Service("lost", corev1.ServiceTypeLoadBalancer).ResourceVersion
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: classy}, spec: {type: LoadBalancer, loadBalancerClass: example.com/lb, ports: [{port: 80}]}}`)

	out := w.lookOnceAt("failing", "working", "lost", "classy")
	out.about("k8sreach_wait.failing").says("A controller reports an error, FailedBuildModel", subnets)
	out.about("k8sreach_wait.working").says("A controller is working on it")
	out.about("k8sreach_wait.classy").says(`loadBalancerClass "example.com/lb"`)
	lost := out.about("k8sreach_wait.lost").says("No controller has reacted", "node_port_fallback").neverSays("earlier Service's fault")
	if w.GetService("lost").ResourceVersion != untouched {
		t.Error("the Service was written to")
	}

	// The printed command must work as it stands, in a shell that knows no cluster.
	nudge := exec.CommandContext(t.Context(), "sh", "-c", regexp.MustCompile(`kubectl .*`).FindString(lost.text))
	nudge.Env = []string{"PATH=" + filepath.Dir(testcluster.Tool("kubectl")) + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	if said, err := nudge.CombinedOutput(); err != nil || w.GetService("lost").Annotations["k8sreach/nudge"] == "" {
		t.Errorf("%s did not annotate the Service: %v\n%s", nudge, err, said)
	}
}

func TestMissingObject(t *testing.T) {
	w := newWorld(t)
	other := worldIn(t, shared)
	w.Service("release-storefront", corev1.ServiceTypeClusterIP)
	other.Service("storefront", corev1.ServiceTypeClusterIP)
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: leaving, finalizers: [example.com/hold]}, spec: {ports: [{port: 80}]}}`)
	w.Delete("v1", "Service", "leaving")

	out := w.lookOnceAt("storefront", "leaving")
	out.about("k8sreach_wait.storefront").says("was not found", w.Name+"/release-storefront", other.Name+"/storefront")
	out.about("k8sreach_wait.leaving").says("is being deleted", "example.com/hold")
}

func TestUnreadyBackends(t *testing.T) {
	w := newWorld(t)
	for name, state := range map[string]string{"nobody": "", "crashing": "CrashLoopBackOff", "unpullable": "ImagePullBackOff"} {
		w.Service(name, corev1.ServiceTypeLoadBalancer)
		w.Publish(name, w.listening())
		if state != "" {
			w.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "app:v9"}]},
  status: {phase: Running, podIP: %s, containerStatuses: [{name: app, image: "app:v9", imageID: "", ready: false, restartCount: 4, state: {waiting: {reason: %s}}}]}}`,
				name, testcluster.PrivateIP(), state)
		}
	}
	out := w.lookOnceAt("nobody", "crashing", "unpullable")
	out.about("k8sreach_wait.nobody").says(`before the stage "backends"`, "The selector app=nobody", "matches no pod")
	out.about("k8sreach_wait.crashing").says("is in a crash loop, with 4 restarts", "logs --previous crashing")
	out.about("k8sreach_wait.unpullable").says(`cannot pull its image "app:v9"`)
}

func (w *world) scaledToZero(name string) {
	w.workload("Deployment", name, name, "app:1", "replicas: 0")
}

func TestAControllerWithoutPods(t *testing.T) {
	w := newWorld(t)
	ip := testcluster.PublicIP()
	w.Service("proxy", corev1.ServiceTypeLoadBalancer)
	w.Publish("proxy", ip)
	w.scaledToZero("proxy")
	w.backend("web", corev1.ServiceTypeClusterIP)
	arguments := w.strayIngress("web", "stray", w.host("web"), "", ip)
	arguments["ingress_controller"] = `"` + w.Name + `/proxy"`
	w.cli(w.provider()+arguments.block(w, "web")).applyFails().about("k8sreach_wait.web").
		says("refused", "The controller has no ready pod", "Deployment "+w.Name+"/proxy has replicas: 0").neverSays("targetPort")
}

func TestWaitsThatFillTerraformsSlots(t *testing.T) {
	w := newWorld(t)
	config := w.provider()
	for i := range 10 {
		name := fmt.Sprint("app-", i)
		w.Service(name, corev1.ServiceTypeLoadBalancer)
		w.Publish(name, testcluster.PublicIP())
		config += w.wait(name, `name = %q; timeout = "4s"`, name)
	}
	c := w.cli(config)
	c.mustFail("apply", "-auto-approve").about("k8sreach_wait.app-0").says("matches no pod", "10 waits ran at once", "depends_on", "-parallelism")
	c.mustFail("apply", "-auto-approve", "-target=k8sreach_wait.app-0").neverSays("-parallelism")
}

func TestASetSaysWhyEachMemberFails(t *testing.T) {
	w := newWorld(t)
	const members = 30
	for i := range members {
		name := fmt.Sprint("app-", i)
		w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {tier: web}}, spec: {type: LoadBalancer, selector: {app: %[1]s}, ports: [{port: 80}]}}`, name)
		w.Publish(name, testcluster.PublicIP())
		state := []string{"", "terminated: {exitCode: 137, reason: OOMKilled}", "waiting: {reason: ImagePullBackOff}"}[i%3]
		if state == "" {
			w.scaledToZero(name)
			continue
		}
		w.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "app:v9"}]},
  status: {phase: Running, containerStatuses: [{name: app, image: "app:v9", imageID: "", ready: false, restartCount: 4, state: {%s}}]}}`, name, state)
	}
	c := w.cli(w.provider() + w.block(`data "k8sreach_endpoint_set" "all"`, `selector = "tier=web"; timeout = "2s"; on_failure = "warn"`) +
		`output "reasons" { value = join("\n", [for name, member in data.k8sreach_endpoint_set.all.members : "${name}: ${member.reason}"]) }`)
	c.apply().says("replicas: 0", "OOMKilled", "cannot pull")
	if requests := len(w.requests("list", "")); requests >= members {
		t.Errorf("%d members took %d lists", members, requests)
	}
	reasons := c.must("output", "-raw", "reasons").text
	for _, reason := range []string{`app-27: .*app-27 has replicas: 0`, `app-28: .*app-28 runs out of memory`, `app-29: .*app-29 cannot pull`} {
		if !regexp.MustCompile(reason).MatchString(reasons) {
			t.Errorf("no reason matches %s:\n%s", reason, reasons)
		}
	}
}
