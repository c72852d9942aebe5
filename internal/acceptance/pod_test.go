//go:build acceptance

package acceptance

import (
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// asPod mounts a real service account with the documented least RBAC, and returns a pod's variables.
// There is one such mount, so tests that use it are not parallel.
func (w *world) asPod() []string {
	const mount = "/var/run/secrets/kubernetes.io/serviceaccount/"
	manifest, err := os.ReadFile(testcluster.InRepository("examples", "rbac", "k8sreach.yaml"))
	w.Check(err)
	w.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ci}}`)
	w.Apply("%s", strings.ReplaceAll(string(manifest), "namespace: shop", "namespace: "+w.Name))
	runner := w.Cluster.Namespace("ci", w.Check)
	w.Check(os.MkdirAll(mount, 0o700))
	w.Check(os.WriteFile(mount+"token", []byte(runner.AccountToken("terraform")), 0o600))
	w.Check(os.WriteFile(mount+"ca.crt", []byte(w.CA.CertificatePEM), 0o600))
	return []string{"KUBERNETES_SERVICE_HOST=10.96.0.1", "KUBERNETES_SERVICE_PORT=443"}
}

func TestLocalhostInsideTheCluster(t *testing.T) {
	w := worldIn(t, shared)
	w.needKubeProxy()
	const path = "/skypilot/default/demo-1/8081"
	nginx := http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if !strings.HasPrefix(request.URL.Path, path) {
			http.Error(response, "<hr><center>nginx</center>", http.StatusNotFound)
		}
	})
	controller := w.Cluster.Namespace("ingress-nginx", w.Check)
	defer controller.Close()
	const service = `{apiVersion: v1, kind: Service, metadata: {name: ingress-nginx-controller,
    labels: {app.kubernetes.io/name: ingress-nginx, app.kubernetes.io/component: controller, app.kubernetes.io/instance: kind, %s}},
  spec: {type: NodePort, selector: {app: nginx}, ports: [{name: http, port: 80, targetPort: 8080, nodePort: 30100}, {name: https, port: 443, nodePort: 30101}]}}`
	// Seen from a workstation, kind's nodes and cluster IPs do not answer; only the mapped port does.
	controller.Apply(service, "service.kubernetes.io/service-proxy-name: nobody")
	controller.PodOn("node-1", "nginx", nginx)
	mapping := w.Serve("127.0.0.1", 30100, nginx)

	w.backend("web", corev1.ServiceTypeClusterIP)
	w.Apply(`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: nginx, labels: {app.kubernetes.io/instance: kind}}, spec: {controller: k8s.io/ingress-nginx}}`)
	for name, status := range map[string]string{"empty": "", "localhost": "{hostname: localhost}"} {
		w.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {ingressClassName: nginx,
  rules: [{http: {paths: [{path: "%s(/|$)(.*)", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]},
  status: {loadBalancer: {ingress: [%s]}}}`, name, path, status)
	}
	waits := w.wait("empty", `kind = "Ingress"; name = "empty"`) + w.wait("localhost", `kind = "Ingress"; name = "localhost"`) +
		w.wait("for_pods", `kind = "Ingress"; name = "empty"; from = "cluster"`)
	const insideURL = "http://ingress-nginx-controller.ingress-nginx.svc.cluster.local" + path
	outside := values{"url": "http://localhost:30100" + path, "via": "localhost", "cluster_url": insideURL, "dns.type": null}
	inside := values{"url": insideURL, "via": "cluster", "host_header": null, "dns.type": null, "exposure": "internal", "stage": "reachable"}

	workstation := w.cli(w.provider() + waits)
	workstation.apply().says("was verified at http://localhost:30100" + path + " instead")
	workstation.has("empty", outside)
	workstation.has("localhost", outside)
	workstation.has("for_pods", inside)
	workstation.must("plan", "-detailed-exitcode")
	w.applyExample("skypilot-kind", "TF_VAR_ingress=empty").says("http://localhost:30100"+path, insideURL)

	w.Check(mapping.Close())
	controller.Apply(service, "")
	for _, provider := range []string{providerWith("in_cluster = true"), w.provider()} {
		pod := w.cli(provider+waits, w.asPod()...)
		pod.apply().neverSays("Warning")
		for _, name := range []string{"empty", "localhost", "for_pods"} {
			pod.has(name, inside)
		}
	}
}

func TestServicesFromAPod(t *testing.T) {
	w := worldIn(t, shared)
	w.needKubeProxy()
	clusterIP := w.backend("web", corev1.ServiceTypeClusterIP).Spec.ClusterIP
	public := w.balancer("public")
	zone.Add(w.host("db")+". A "+public, "web."+w.Name+".svc.k8s.example. A "+clusterIP)
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: %s}}`, w.host("db"))

	domain := "." + w.Name + ".svc.k8s.example"
	pod := w.cli(providerWith(`cluster_domain = "k8s.example"`)+w.wait("web", `name = "web"; until = "live"`)+w.wait("headless", `name = "headless"`)+
		w.wait("public", `name = "public"`)+w.wait("alias", `name = "alias"; service_port = 80; from = "cluster"`)+
		w.wait("outside", `name = "web"; from = "outside"; on_failure = "warn"`), append(w.asPod(), "KUBE_IN_CLUSTER=true")...)
	pod.apply().about("k8sreach_wait.outside").says("ClusterIP has no address outside the cluster").neverSays("RBAC")
	pod.has("web", values{"url": "http://web" + domain, "address": clusterIP, "via": "cluster", "stage": "live", "dns.type": null})
	pod.has("headless", values{"url": "http://headless" + domain + ":8080", "via": "cluster"})
	pod.has("alias", values{"url": "http://alias" + domain, "address": w.host("db"), "exposure": "public"})
	pod.has("public", values{"url": "http://" + public, "cluster_url": "http://public" + domain})
}

// The manifest in the docs must be enough for every kind, and for a whole diagnosis.
func TestLeastRBAC(t *testing.T) {
	w := worldIn(t, shared)
	w.backend("web", corev1.ServiceTypeClusterIP)
	w.Ingress("web", w.host("ingress"), "web")
	w.gateway(`{name: web, protocol: HTTP, port: 80}`)
	w.route("web", "{name: edge}", w.host("route"), "{name: web, port: 80}")
	w.Service("empty", corev1.ServiceTypeNodePort)
	w.knativeModel("False", "RevisionMissing")
	w.Apply(revision, "False", "Unschedulable")
	w.asPod()

	const warnAtOnce = `; timeout = "0s"; on_failure = "warn"`
	token, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/token")
	w.Check(err)
	c := w.cli(w.providerAt(w.Server, string(token)) + w.wait("ingress", `kind = "Ingress"; name = "web"`) + w.wait("route", `kind = "HTTPRoute"; name = "web"`) +
		w.wait("empty", `name = "empty"; depends_on = [k8sreach_wait.ingress]`+warnAtOnce) +
		w.wait("model", `kind = "ksvc"; name = "model"; depends_on = [k8sreach_wait.ingress]`+warnAtOnce))
	c.apply().says("matches no pod", "cannot be scheduled").neverSays("RBAC")
}
