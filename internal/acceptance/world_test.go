//go:build acceptance

package acceptance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// world is one test's namespace.
type world struct {
	*testcluster.Namespace
	t          *testing.T
	background sync.WaitGroup
}

var worlds atomic.Int32

// newWorld runs the test in parallel with others.
func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldIn(t, shared)
}

// worldIn by itself is for tests that change what all share, such as nodes, or that have their own cluster.
func worldIn(t *testing.T, cluster *testcluster.Cluster) *world {
	w := &world{t: t, Namespace: cluster.Namespace(fmt.Sprintf("test-%d", worlds.Add(1)), func(err error) { t.Error(err) })}
	t.Cleanup(func() {
		w.background.Wait()
		w.Close()
	})
	return w
}

// ownControlPlane is for tests that break the API server or need it bare.
func ownControlPlane(t *testing.T) *world {
	t.Parallel()
	cluster, err := testcluster.StartControlPlane()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return worldIn(t, cluster)
}

func (w *world) needKubeProxy() {
	if !w.HasKubeProxy {
		w.t.Skip("kube-proxy needs nft, from the package nftables")
	}
}

// host returns a hostname that no other test uses.
func (w *world) host(label string) string { return label + "." + w.Name + ".test" }

// requests returns what the provider has asked about this namespace.
func (w *world) requests(verb, resource string) []testcluster.Request {
	requests, err := w.Requests(func(r testcluster.Request) bool {
		return byProvider(r) && r.ObjectRef.Namespace == w.Name && (verb == "" || r.Verb == verb) && (resource == "" || r.ObjectRef.Resource == resource)
	})
	w.Check(err)
	return requests
}

// until polls a condition.
func (w *world) until(what string, holds func() bool) {
	w.Check(testcluster.Eventually(func() error {
		if holds() || w.t.Failed() {
			return nil
		}
		return errors.New("never saw: " + what)
	}))
}

// once runs then in the background, as soon as a condition holds.
func (w *world) once(what string, holds func() bool, then func()) {
	w.background.Go(func() {
		w.until(what, holds)
		then()
	})
}

// onceWatching runs then when the provider next starts to watch a resource, which shows that it looked and had to wait.
func (w *world) onceWatching(resource string, then func()) {
	before := len(w.requests("watch", resource))
	w.once("a watch on "+resource, func() bool { return len(w.requests("watch", resource)) > before }, then)
}

// awaitBackend waits for the EndpointSlice controller.
func (w *world) awaitBackend(service string) {
	w.until("the backends of "+service, func() bool {
		var list discoveryv1.EndpointSliceList
		w.Check(w.Do("GET", testcluster.Path("discovery.k8s.io/v1", "EndpointSlice", w.Name, "")+"?labelSelector=kubernetes.io/service-name="+service, "", "", &list))
		return slices.ContainsFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool { return len(slice.Endpoints) > 0 })
	})
}

// backend makes a Service with a ready pod.
func (w *world) backend(name string, serviceType corev1.ServiceType) corev1.Service {
	service := w.Service(name, serviceType)
	w.Pod(name)
	w.awaitBackend(name)
	return service
}

// listening returns a new public address that answers on port 80.
func (w *world) listening() string {
	ip := testcluster.PublicIP()
	w.Serve(ip, 80, testcluster.Greet("the balancer"))
	return ip
}

// balancer makes a LoadBalancer Service that works, and returns its address.
func (w *world) balancer(name string) string {
	w.backend(name, corev1.ServiceTypeLoadBalancer)
	ip := w.listening()
	w.Publish(name, ip)
	return ip
}

var events atomic.Int32

func (w *world) event(kind, name, uid, eventType, reason, message string) {
	w.Apply(`{apiVersion: v1, kind: Event, metadata: {name: event-%d}, type: %s, reason: %s, message: %q,
  involvedObject: {kind: %s, namespace: %s, name: %s, uid: %q}}`, events.Add(1), eventType, reason, message, kind, w.Name, name, uid)
}

// provider returns a provider block for this world's cluster.
func (w *world) provider(settings ...string) string {
	return providerWith(append(settings, fmt.Sprintf("config_path = %q", w.Kubeconfig))...)
}

func providerWith(settings ...string) string {
	return "provider \"k8sreach\" {\n" + strings.Join(settings, "\n") + "\n}\n"
}

var nestedBlock = regexp.MustCompile(`(retry|probe) \{((?:[^{}]|\{[^{}]*\})*)\}`)

// block writes HCL in this world's namespace. Arguments are parted by "; ".
func (w *world) block(header, arguments string, args ...any) string {
	lines := strings.ReplaceAll(nestedBlock.ReplaceAllString(arguments, "$1 {; $2; }"), "; ", "\n")
	return fmt.Sprintf("%s {\nnamespace = %q\n%s\n}\n", header, w.Name, fmt.Sprintf(lines, args...))
}

func (w *world) wait(name, arguments string, args ...any) string {
	return w.block(`resource "k8sreach_wait" "`+name+`"`, arguments, args...)
}

func (w *world) data(name, arguments string) string {
	return w.block(`data "k8sreach_endpoint" "`+name+`"`, arguments)
}
