//go:build acceptance

package acceptance

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

// pebble is a real ACME server, which looks names up in the sandbox's zone.
type pebble struct {
	directory string
	// apiCA is the file of the CA of its own certificate, and root the CA of those that it issues.
	apiCA, root string
}

func (w *world) pebble() pebble {
	program := testcluster.SystemProgram("pebble")
	if program == "" {
		w.t.Skip("this needs the package pebble")
	}
	dir := w.t.TempDir()
	file := func(name, content string) string {
		w.Check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	ip := testcluster.PublicIP()
	ca := pki.NewCA("pebble's API")
	pair := ca.Issue(ip)
	config := fmt.Sprintf(`{"pebble": {"listenAddress": "%s:14000", "managementListenAddress": "%[1]s:15000",
  "certificate": %q, "privateKey": %q, "httpPort": 80, "tlsPort": 443}}`, ip, file("cert", pair.CertificatePEM), file("key", pair.KeyPEM))
	w.server(ip+":15000", "env", "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0",
		program, "-config", file("config", config), "-dnsserver", zone.Address)

	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool()}}}
	response, err := client.Get("https://" + ip + ":15000/roots/0")
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	root, err := io.ReadAll(response.Body)
	w.Check(err)
	return pebble{directory: "https://" + ip + ":14000/dir", apiCA: file("ca", ca.CertificatePEM), root: string(root)}
}

func TestAnOrderThatFailedBeforeTheRecord(t *testing.T) {
	w := newWorld(t)
	acme := w.pebble()
	ip, host, class, dir := testcluster.PublicIP(), w.host("shop"), "acme-"+w.Name, t.TempDir()
	w.backend("web", corev1.ServiceTypeClusterIP)
	route := func(name, host, annotations string) {
		w.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {kubernetes.io/ingress.class: %s, %s}},
  spec: {rules: [{host: %[4]q, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}}]}}`,
			name, class, annotations, host)
	}
	route("shop", host, "traefik.ingress.kubernetes.io/router.tls.certresolver: le")

	const resolver = "--certificatesresolvers.le.acme."
	logFile := filepath.Join(dir, "log")
	w.Check(w.StartTraefik(class, ip, "--log.filepath="+logFile, "--providers.kubernetesingress.namespaces="+w.Name,
		resolver+"caserver="+acme.directory, resolver+"cacertificates="+acme.apiCA,
		resolver+"storage="+filepath.Join(dir, "acme.json"), resolver+"httpchallenge.entrypoint=web"))
	w.until("the failed order", func() bool {
		said, _ := os.ReadFile(logFile)
		return strings.Contains(string(said), "Unable to obtain ACME certificate")
	})
	zone.Add(host + ". 60 A " + ip)

	live := func(timeout string) string {
		return w.provider() + w.wait("shop", `kind = "Ingress"; name = "shop"; until = "live"; timeout = %q; probe {ca_certificate = %q}`, timeout, acme.root)
	}
	c := w.cli(live("5s"))
	c.applyFails().about("k8sreach_wait.shop").says(`certificate resolver "le"`, "change one of its routes").neverSays("cert-manager")

	route("other", w.host("other"), "")
	c.configure(live("30s"))
	c.apply()
	c.has("shop", values{"ready": "true"})
}
