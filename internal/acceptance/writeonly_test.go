//go:build acceptance

package acceptance

import (
	"archive/zip"
	"crypto/tls"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const writeOnlySince = "1.11.0"

func TestWriteOnlyHeaders(t *testing.T) {
	w := newWorld(t)
	// Nothing but the headers says that this port speaks HTTP.
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 7001}]}}`)
	ip := testcluster.PrivateIP()
	w.Publish("web", ip)
	var received sync.Map
	w.Serve(ip, 7001, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		received.Store(request.URL.Path, request.Header.Get("Authorization"))
	}))
	const arguments = `name = "web"; min_backends = 0; timeout = "0s"; probe {headers_wo = {Authorization = var.token}}`
	if !w.cliHas(writeOnlySince) {
		w.cli("variable \"token\" {}\n" + w.wait("web", arguments)).mustFail("validate").says("only supported in Terraform 1.11")
		return
	}

	const variable = "variable \"token\" {\n  ephemeral = true\n}\n"
	c := w.cli(w.provider() + variable + w.wait("web", arguments) +
		urlWait("page", `url = "http://%s:7001/page"; probe {headers_wo = {Authorization = var.token}}`, ip))
	c.must("plan", "-out=plan.zip", "-var=token=secret-1")
	c.must("apply", "-var=token=secret-2", "plan.zip")
	c.has("web", values{"url": "http://" + ip + ":7001"})
	for _, path := range []string{"/", "/page"} {
		if got, _ := received.Load(path); got != "secret-2" {
			t.Errorf("the probe of %s sent %q", path, got)
		}
	}
	c.must("plan", "-detailed-exitcode", "-var=token=secret-3")

	plan, err := zip.OpenReader(filepath.Join(c.Dir, "plan.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	for name, folder := range map[string]fs.FS{"tfplan": plan, "terraform.tfstate": os.DirFS(c.Dir)} {
		if data, err := fs.ReadFile(folder, name); err != nil || strings.Contains(string(data), "secret-") {
			t.Errorf("%s has the secret, or cannot be read: %v", name, err)
		}
	}
}

func TestASavedPlanLacksAnActionsSecrets(t *testing.T) {
	w := newWorld(t)
	w.needCLI("actions", actionsSince)
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{name: https, port: 443}]}}`)
	ip := testcluster.PublicIP()
	w.Publish("web", ip)
	own := w.CA.Issue(ip)
	pair, err := tls.X509KeyPair([]byte(own.CertificatePEM), []byte(own.KeyPEM))
	w.Check(err)
	listener, err := tls.Listen("tcp", ip+":443", &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert})
	if err != nil {
		t.Fatal(err)
	}
	var received atomic.Value
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		received.Store(request.Header.Get("Authorization"))
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	client := w.CA.Issue("client")
	config := w.block("config", `name = "web"; min_backends = 0; timeout = "0s"; `+
		`probe {headers = {Authorization = var.token}; ca_certificate = %q; client_certificate = %q; client_key = var.key}`,
		w.CA.CertificatePEM, client.CertificatePEM)
	c := w.cli(w.provider()+`
variable "token" { ephemeral = true }
variable "key" { ephemeral = true }
resource "terraform_data" "release" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.k8sreach_wait.web]
    }
  }
}
action "k8sreach_wait" "web" {
`+config+"}\n", "TF_VAR_key="+client.KeyPEM)
	c.must("plan", "-out=plan.zip", "-var=token=secret-1")
	c.must("apply", "-var=token=secret-2", "plan.zip").says(`passed the stage "reachable"`)
	if got := received.Load(); got != "secret-2" {
		t.Errorf("the probe sent %q", got)
	}

	plan, err := zip.OpenReader(filepath.Join(c.Dir, "plan.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	saved, err := fs.ReadFile(plan, "tfplan")
	w.Check(err)
	if !strings.Contains(string(saved), client.CertificatePEM) {
		t.Error("the plan lacks the action's other arguments, so this test looks in the wrong place")
	}
	if strings.Contains(string(saved), "secret-") || strings.Contains(string(saved), "PRIVATE KEY") {
		t.Error("the plan has a secret")
	}
}
