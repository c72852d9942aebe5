//go:build acceptance

package acceptance

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const revision = `{apiVersion: serving.knative.dev/v1, kind: Revision, metadata: {name: model-00001}, spec: {containers: [{image: model}]},
  status: {conditions: [{type: Ready, status: %q, reason: %q, message: "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."}]}}`

// knativeModel plays Knative's controller for the Service "model". It sets the URL from the start.
func (w *world) knativeModel(ready, reason string) {
	w.Apply(`{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: model}, spec: {template: {spec: {containers: [{image: model}]}}},
  status: {observedGeneration: 1, url: "http://%s", address: {url: "http://model.%s.svc.cluster.local"}, latestCreatedRevisionName: model-00001,
    conditions: [{type: Ready, status: %q, reason: %q}]}}`, w.host("model"), w.Name, ready, reason)
}

// Not parallel: it installs Kourier's Service in its usual place.
func TestKnativeFromZeroNodes(t *testing.T) {
	w := worldIn(t, shared)
	kourier := w.Cluster.Namespace("kourier-system", w.Check)
	kourier.Service("kourier", corev1.ServiceTypeLoadBalancer)
	defer kourier.Delete("v1", "Service", "kourier")
	ip := testcluster.PublicIP()
	kourier.Publish("kourier", ip)
	var requests atomic.Int32
	w.Serve(ip, 80, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		// Envoy lacks the route at first; then the activator holds a request for longer than the probe's timeout.
		if request.Host != w.host("model") || requests.Add(1) == 1 {
			response.WriteHeader(http.StatusNotFound)
		} else if requests.Load() == 2 {
			time.Sleep(time.Second)
		}
	}))

	w.knativeModel("False", "RevisionMissing")
	stuck := w.Apply(revision, "False", "Unschedulable")
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: model-00001-abc, labels: {serving.knative.dev/revision: model-00001}},
  spec: {containers: [{name: user-container, image: model}]}, status: {phase: %s, conditions: [{type: PodScheduled, status: %q, reason: Unschedulable}]}}`
	pending := w.Apply(pod, "Pending", "False")
	w.event("Pod", pending.Name, string(pending.UID), "Normal", "TriggeredScaleUp", "pod triggered scale-up: [{gpu-pool 0->1 (max: 4)}]")
	w.event("Revision", stuck.Name, string(stuck.UID), "Warning", "InternalError",
		`Operation cannot be fulfilled on deployments.apps "model-00001": the object has been modified; please apply your changes to the latest version`)

	c := w.cli(w.provider() + w.wait("model", `kind = "ksvc"; name = "model"; timeout = "1s"`))
	c.applyFails().about("k8sreach_wait.model").says("is not ready after 1", "RevisionMissing", "a node is on its way", "gpu-pool").neverSays("has been modified")

	w.Apply(pod, "Running", "True")
	w.Apply(`{apiVersion: autoscaling.internal.knative.dev/v1alpha1, kind: PodAutoscaler, metadata: {name: model-00001},
  spec: {reachability: Unreachable, protocolType: http1, scaleTargetRef: {name: model-00001-deployment}},
  status: {desiredScale: 0, serviceName: model-00001, metricsServiceName: model-00001-private, conditions: [{type: Ready, status: "False", reason: NoTraffic}]}}`)
	c.applyFails().about("k8sreach_wait.model").says("is running, yet Revision model-00001 still says Unschedulable", "wants 0 replicas", "Make a new revision")
	sh := w.shell().withKubeconfig()
	table, _ := sh.run(1, "k8sreach status")
	table.hasRows(map[string]string{"knativeservice/model": "^failed .*Unschedulable"})
	if requests.Load() != 0 {
		t.Error("a Service that was not ready was probed")
	}

	w.Delete("v1", "Pod", pending.Name) // ready, and scaled to zero
	w.onceWatching("services", func() { w.knativeModel("True", "") })
	c.configure(w.provider() + w.wait("model", `kind = "KnativeService"; name = "model"; probe {timeout = "500ms"}`))
	c.apply()
	c.has("model", values{
		"url": "http://" + w.host("model"), "address": ip, "via": "load_balancer", "dns.values.0": ip, "dns.names.0": w.host("model"),
		"cluster_url": "http://model." + w.Name + ".svc.cluster.local",
	})
	if requests.Load() < 3 {
		t.Errorf("the wait ended after %d requests, before the cold start did", requests.Load())
	}
	table, _ = sh.run(0, "k8sreach status %s", w.host("model"))
	table.hasRows(map[string]string{"knativeservice/model": "^ready"})
	w.applyExample("knative").says("http://"+w.host("model"), ip)
}

func TestKnativeReleaseAndRefresh(t *testing.T) {
	w := newWorld(t)
	w.balancer("gateway")
	w.knativeModel("True", "")
	config := func(release int, timeout string) string {
		return w.provider() + w.wait("model", `kind = "ksvc"; name = "model"; ingress_controller = "%s/gateway"; recheck = { release = %d }; timeout = %q`,
			w.Name, release, timeout)
	}
	c := w.cli(config(1, "90s"))
	c.apply().neverSays("Warning")

	// The status, which says ready, is then that of the generation before.
	path := testcluster.Path("serving.knative.dev/v1", "Service", w.Name, "model")
	w.Check(w.Do(http.MethodPatch, path, "application/merge-patch+json", `{"spec": {"template": {"spec": {"containers": [{"image": "v2"}]}}}}`, nil))
	c.must("plan", "-detailed-exitcode")
	c.configure(config(2, "0s"))
	c.applyFails().says("generation 2")
	w.Check(w.SetStatus(path, "{observedGeneration: 2}"))
	c.apply().neverSays("Warning")

	moved := w.listening()
	w.Publish("gateway", moved)
	c.must("plan").says(moved)
	c.apply()
	c.has("model", values{"url": "http://" + w.host("model"), "dns.values.0": moved})
}

func TestKnativeWithoutAKnownGateway(t *testing.T) {
	w := newWorld(t)
	own, gateway := w.listening(), w.balancer("gateway")
	zone.Add(w.host("model")+". A "+own, "private."+w.Name+".svc.cluster.local. A "+own)
	w.knativeModel("True", "")
	w.Apply(`{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: private, labels: {networking.knative.dev/visibility: cluster-local}},
  status: {observedGeneration: 1, url: "http://private.%s.svc.cluster.local", conditions: [{type: Ready, status: "True"}]}}`, w.Name)
	config := w.provider() + w.wait("own", `kind = "ksvc"; name = "model"`) + w.wait("private", `kind = "ksvc"; name = "private"; from = "cluster"`) +
		w.wait("named", `kind = "ksvc"; name = "model"; ingress_controller = "%s/gateway"`, w.Name)
	w.run(step{
		Config: config,
		Check: has(map[string]values{
			"k8sreach_wait.own":     {"url": "http://" + w.host("model"), "via": "object_url", "dns.type": null},
			"k8sreach_wait.named":   {"url": "http://" + w.host("model"), "dns.values.0": gateway},
			"k8sreach_wait.private": {"url": "http://private." + w.Name + ".svc.cluster.local", "via": "cluster"},
		}),
	}, step{
		Config:      config + w.wait("outside", `kind = "ksvc"; name = "private"`),
		ExpectError: saying("labelled cluster-local"),
	})
}
