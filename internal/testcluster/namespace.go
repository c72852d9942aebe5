//go:build linux

package testcluster

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Namespace is a Kubernetes namespace whose methods play the kubelet and the cloud.
// They hand errors to one callback, so that a scenario reads without checks.
type Namespace struct {
	*Cluster
	Name string

	fail    func(error)
	mu      sync.Mutex
	servers []*http.Server
}

// Namespace creates a namespace.
func (c *Cluster) Namespace(name string, fail func(error)) *Namespace {
	n := &Namespace{Cluster: c, Name: name, fail: fail}
	n.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)
	return n
}

// Check hands an error, if there is one, to the callback.
func (n *Namespace) Check(err error) {
	if err != nil {
		n.fail(err)
	}
}

// Apply formats and applies YAML documents, and returns the last one's metadata.
func (n *Namespace) Apply(format string, args ...any) metav1.ObjectMeta {
	applied, err := n.Cluster.Apply(n.Name, fmt.Sprintf(format, args...))
	n.Check(err)
	return applied
}

// Delete deletes an object at once, as far as its finalizers allow.
func (n *Namespace) Delete(apiVersion, kind, name string) {
	n.Check(n.Do(http.MethodDelete, Path(apiVersion, kind, n.Name, name)+"?gracePeriodSeconds=0", "", "", nil))
}

// Service creates a Service whose port "http" leads to port 8080 of the pods of the app with the same name.
func (n *Namespace) Service(name string, serviceType corev1.ServiceType) corev1.Service {
	n.Apply(`{apiVersion: v1, kind: Service, metadata: {name: %s},
  spec: {type: %s, selector: {app: %[1]s}, ports: [{name: http, port: 80, targetPort: 8080}]}}`, name, serviceType)
	return n.GetService(name)
}

// GetService reads a Service.
func (n *Namespace) GetService(name string) corev1.Service {
	var service corev1.Service
	n.Check(n.Do(http.MethodGet, Path("v1", "Service", n.Name, name), "", "", &service))
	return service
}

// Publish sets the addresses of a LoadBalancer Service. kube-proxy leaves them alone, so only what the test starts there answers.
func (n *Namespace) Publish(service string, addresses ...string) {
	var entries []string
	for _, address := range addresses {
		if net.ParseIP(address) != nil {
			entries = append(entries, fmt.Sprintf("{ip: %q, ipMode: Proxy}", address))
		} else {
			entries = append(entries, fmt.Sprintf("{hostname: %q}", address))
		}
	}
	n.Check(n.SetStatus(Path("v1", "Service", n.Name, service), "{loadBalancer: {ingress: ["+strings.Join(entries, ", ")+"]}}"))
}

// Pod runs a ready pod of an app on node-1, which greets on port 8080.
func (n *Namespace) Pod(app string) string { return n.PodOn("node-1", app, Greet(app)) }

// PodOn runs a ready pod of an app, with a handler on port 8080, and returns its address.
func (n *Namespace) PodOn(node, app string, handler http.Handler) string {
	ip := PrivateIP()
	n.Serve(ip, 8080, handler)
	n.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s-%s, labels: {app: %[1]s}}, spec: {nodeName: %[3]s, containers: [{name: app, image: app}]},
  status: {phase: Running, podIP: %[4]s, podIPs: [{ip: %[4]s}], conditions: [{type: Ready, status: "True"}]}}`,
		app, strings.ReplaceAll(ip, ".", "-"), node, ip)
	return ip
}

// Ingress creates an Ingress for Traefik that sends a host to the port "http" of a Service.
func (n *Namespace) Ingress(name, host, service string) {
	n.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {ingressClassName: traefik, rules: [{host: %q,
  http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %s, port: {name: http}}}}]}}]}}`, name, host, service)
}

// Greet answers every request with a greeting from name.
func Greet(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "hello from %s", name) })
}

// Serve runs an HTTP server until it or the namespace is closed.
func (n *Namespace) Serve(ip string, port int, handler http.Handler) io.Closer {
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
	if n.Check(err); err == nil {
		go func() { _ = server.Serve(listener) }()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.servers = append(n.servers, server)
	return server
}

// Close stops the namespace's servers.
func (n *Namespace) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, server := range n.servers {
		_ = server.Close()
	}
}

// AccountToken creates a service account and returns a real token for it.
func (n *Namespace) AccountToken(account string) string {
	n.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}`, account)
	var issued struct{ Status struct{ Token string } }
	n.Check(n.Do(http.MethodPost, Path("v1", "ServiceAccount", n.Name, account)+"/token", "",
		`{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest"}`, &issued))
	return issued.Status.Token
}
