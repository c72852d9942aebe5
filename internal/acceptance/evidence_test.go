//go:build acceptance

package acceptance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// stoodInGateway makes a programmed Gateway that answers at an address.
func (w *world) stoodInGateway(name, ip string) {
	const conditions = `[{type: Accepted, status: "True", %[1]s}, {type: Programmed, status: "True", %[1]s}]`
	w.Apply(`{apiVersion: %s, kind: Gateway, metadata: {name: %s}, spec: {gatewayClassName: other, listeners: [{name: web, protocol: HTTP, port: 80}]},
  status: {addresses: [{value: %q}], conditions: %s}}`, gatewayAPI, name, ip, fmt.Sprintf(conditions, current))
}

const current = `observedGeneration: 1, reason: Fine, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"`

// routing answers only for a host, as a controller does.
func routing(host string) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Host != host {
			response.WriteHeader(http.StatusNotFound)
		}
	})
}

func TestARouteWithTwoParents(t *testing.T) {
	w := newWorld(t)
	host, public, private := w.host("shop"), testcluster.PublicIP(), testcluster.PrivateIP()
	w.Serve(public, 80, routing(host))
	w.Serve(private, 80, routing(host))
	w.backend("web", corev1.ServiceTypeClusterIP)
	accepted := func(parent string) string {
		return fmt.Sprintf(`{parentRef: {name: %s}, controllerName: example.com/other,
  conditions: [{type: Accepted, status: "True", %[2]s}, {type: ResolvedRefs, status: "True", %[2]s}]}`, parent, current)
	}
	w.Apply(`{apiVersion: %s, kind: HTTPRoute, metadata: {name: shop}, spec: {parentRefs: [{name: public}, {name: internal}], hostnames: [%q],
  rules: [{backendRefs: [{name: web, port: 80}]}]}, status: {parents: [%s, %s]}}`, gatewayAPI, host, accepted("public"), accepted("internal"))
	w.stoodInGateway("internal", private)

	const route = `kind = "HTTPRoute"; name = "shop"; timeout = "0s"; `
	c := w.cli(w.provider() + w.wait("first", route) + w.wait("guarded", route+`gateway = "internal"; expect_exposure = "internal"`))
	c.applyFails().about("k8sreach_wait.first").says("parent Gateway "+w.Name+"/public does not exist", `gateway = "`+w.Name+`/internal"`)
	c.has("guarded", values{"dns.values.0": private})

	w.stoodInGateway("public", public)
	c.applyFails().about("k8sreach_wait.guarded").says("is public, not internal", "through Gateway "+w.Name+"/public")
	c.has("first", values{"dns.values.0": public})

	w.Delete(gatewayAPI, "Gateway", "public")
	c.apply().says("The stored endpoint is kept")
	c.has("first", values{"dns.values.0": public, "ready": "true"})
	c.must("plan", "-detailed-exitcode")
}

func TestAnIngressMovesToAnotherTraefik(t *testing.T) {
	w := ownControlPlane(t)
	w.Check(w.StartSliceController())
	w.Apply("%s", testcluster.Node("node-1", testcluster.NodeIP, true))
	ips := map[string]string{"blue": testcluster.PublicIP(), "green": testcluster.PublicIP()}
	for release, ip := range ips {
		labels := "labels: {app.kubernetes.io/name: traefik, app.kubernetes.io/instance: " + release + "-edge}"
		_, err := w.Cluster.Apply("", fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: %s, %s},
  spec: {controller: traefik.io/ingress-controller}}`, release, labels))
		w.Check(err)
		w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: %s-traefik, %s}, spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}}`, release, labels)
		w.Publish(release+"-traefik", ip)
	}
	w.Check(w.StartTraefik("blue", ips["blue"]))
	w.backend("web", corev1.ServiceTypeClusterIP)
	inClass := func(class string) {
		w.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {ingressClassName: %s, rules: [{host: shop.test,
  http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}}]}}`, class)
	}
	inClass("blue")
	c := w.cli(w.provider()+w.wait("shop", `kind = "Ingress"; name = "shop"; until = "address"`), "TF_LOG_PROVIDER=info")
	c.apply()
	c.has("shop", values{"dns.values.0": ips["blue"]})

	// The new controller is late, so the status still has the old one's address.
	inClass("green")
	w.onceWatching("ingresses", func() { w.Check(w.StartTraefik("green", ips["green"])) })
	c.apply().says("which is the address of the class blue")
	c.has("shop", values{"dns.values.0": ips["green"]})
}

func TestADeadAddressStaysOutOfTheRecord(t *testing.T) {
	w := newWorld(t)
	w.backend("web", corev1.ServiceTypeLoadBalancer)
	first, dead, third := w.listening(), testcluster.PublicIP(), w.listening()
	w.Publish("web", first, dead, third)
	config := func(release int) string {
		return w.provider() + w.wait("web", `name = "web"; timeout = "3s"; wait_for_rollout = false; recheck = {release = %d}`, release)
	}
	c := w.cli(config(1))
	c.apply().about("k8sreach_wait.web").says("left out of dns", dead+":80 refused")
	c.has("web", values{"dns.values.#": "2", "dns.a.#": "2", "addresses.#": "3"})
	c.must("plan", "-detailed-exitcode")

	w.Serve(dead, 80, testcluster.Greet("late"))
	c.configure(config(2))
	c.apply().neverSays("Warning")
	c.has("web", values{"dns.values.#": "3", "dns.type": "A"})
	c.must("plan", "-detailed-exitcode")
}

func TestARequestedAddressIsWaitedFor(t *testing.T) {
	w := newWorld(t)
	old, wanted := w.balancer("web"), w.listening()
	c := w.cli(w.provider()+w.wait("web", `name = "web"`), "TF_LOG_PROVIDER=info")
	c.apply()
	w.Check(w.Do(http.MethodPatch, testcluster.Path("v1", "Service", w.Name, "web"), "application/merge-patch+json",
		`{"spec": {"loadBalancerIP": "`+wanted+`"}}`, nil))
	w.onceWatching("services", func() { w.Publish("web", wanted) })
	c.apply().says("asks for " + wanted + " in spec.loadBalancerIP, but its status has " + old)
	c.has("web", values{"address": wanted})
}

// remoteProvider reaches the API server at an address that is not one of this machine's interfaces.
func (w *world) remoteProvider() string {
	listener, err := net.Listen("tcp", testcluster.PublicIP()+":16443")
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", w.Port))
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
			go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
		}
	}()
	return w.provider(`host = "https://`+listener.Addr().String()+`"`, `tls_server_name = "127.0.0.1"`)
}

func TestTheLoopbackOfARemoteCluster(t *testing.T) {
	w := newWorld(t)
	const loopback = "127.0.17.1"
	var dialled atomic.Bool
	w.Serve(loopback, 80, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { dialled.Store(true) }))
	w.backend("web", corev1.ServiceTypeLoadBalancer)
	w.Publish("web", loopback)

	const web = `name = "web"; timeout = "0s"`
	c := w.cli(w.remoteProvider() + w.wait("web", web))
	c.applyFails().about("k8sreach_wait.web").says("the API server is not on this one", `external_address = "`+loopback+`"`)
	if dialled.Load() {
		t.Error("this machine was dialled for another one")
	}
	c.configure(w.remoteProvider() + w.wait("web", web+`; external_address = %q`, loopback))
	c.apply()
	w.cli(w.provider() + w.wait("desktop", web)).apply()
}

func TestACredentialIsNotSentInTheClear(t *testing.T) {
	w := newWorld(t)
	var leaked atomic.Bool
	noting := http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if strings.Contains(fmt.Sprint(request.RequestURI, request.Header), "sesame") {
			leaked.Store(true)
		}
	})
	for name, ip := range map[string]string{"public": testcluster.PublicIP(), "private": testcluster.PrivateIP()} {
		w.backend(name, corev1.ServiceTypeLoadBalancer)
		w.Serve(ip, 80, noting)
		w.Publish(name, ip)
	}
	const header = `timeout = "0s"; probe {headers = {Authorization = "Bearer sesame"}}`
	c := w.cli(w.provider() + w.wait("header", `name = "public"; `+header) +
		w.wait("query", `name = "public"; timeout = "0s"; probe {path = "/h?key=sesame"}`) +
		w.wait("harmless", `name = "public"; probe {path = "/h?page=1"; headers = {Accept = "text/html"}}`))
	out := c.applyFails().neverSays("Warning")
	out.about("k8sreach_wait.header").neverSays("sesame").says("credential was not sent", `url_scheme = "http"`)
	out.about("k8sreach_wait.query").neverSays("sesame").says("credential was not sent")
	c.has("harmless", values{"ready": "true"})
	if leaked.Load() {
		t.Fatal("the credential went to a public address")
	}

	for _, arguments := range []string{`name = "public"; url_scheme = "http"; `, `name = "private"; `} {
		leaked.Store(false)
		c.configure(w.provider() + w.wait("header", arguments+header))
		c.apply().neverSays("Warning")
		if !leaked.Load() {
			t.Errorf("with %s, the credential was not sent", arguments)
		}
	}
}
