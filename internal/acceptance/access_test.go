//go:build acceptance

package acceptance

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// userWith returns the token of a service account that has the given RBAC rules.
func (w *world) userWith(rules string) string {
	w.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: limited}, rules: [%s]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: limited},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: limited}, subjects: [{kind: ServiceAccount, name: limited, namespace: %s}]}`, rules, w.Name)
	return w.AccountToken("limited")
}

func TestLimitedRBAC(t *testing.T) {
	for name, verbs := range map[string]string{
		"only get": "verbs: [get]", "no watch": "verbs: [get, list]", "resourceNames": "verbs: [get, list, watch], resourceNames: [web]",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.backend("web", corev1.ServiceTypeLoadBalancer)
			provider := w.providerAt(w.Server, w.userWith(`{apiGroups: [""], resources: [services], `+verbs+`}`))
			c := w.cli(provider + w.wait("web", `name = "web"; retry {max_attempts = 4}`))
			c.applyFails().about("k8sreach_wait.web").says("has no address yet", "RBAC does not allow: list events")

			ip, before := w.listening(), len(w.requests("", "services"))
			w.once("a second look", func() bool { return len(w.requests("", "services")) >= before+2 }, func() { w.Publish("web", ip) })
			c.configure(provider + w.wait("web", `name = "web"`))
			c.apply().says("Backends were not counted", "list endpointslices.discovery.k8s.io in namespace "+w.Name)
			c.has("web", values{"url": "http://" + ip, "stage": "reachable"})
		})
	}
}

func TestRefusalsEndTheWaitEarly(t *testing.T) {
	w := newWorld(t)
	w.balancer("web")
	token := w.userWith(`{apiGroups: [""], resources: [services], verbs: [get, list, watch]}`)
	out := w.cli(w.providerAt(w.Server, token) + w.providerAt(w.Server, "stale", `alias = "stale"`) +
		w.wait("unchecked", `name = "web"; until = "backends"`) + w.wait("ingress", `kind = "Ingress"; name = "web"`) +
		w.wait("stale", `name = "web"; provider = k8sreach.stale`)).applyFails()
	out.about("k8sreach_wait.unchecked").says("gave up after 1", "to list endpointslices.discovery.k8s.io in namespace "+w.Name)
	out.about("k8sreach_wait.ingress").says("gave up after 1", `user "system:serviceaccount:`+w.Name+`:limited" to get ingresses.networking.k8s.io`)
	out.about("k8sreach_wait.stale").says("gave up after 1", "refused the credentials")
}

func execBlock(script string) string {
	return fmt.Sprintf("exec {\napi_version = \"client.authentication.k8s.io/v1beta1\"\ncommand = \"sh\"\nargs = [\"-c\", %q]\nenv = {GIVEN = \"yes\"}\n}", script)
}

func TestExecCredentialIsRefreshed(t *testing.T) {
	w := newWorld(t)
	w.backend("web", corev1.ServiceTypeLoadBalancer)
	ip, tokenFile := w.listening(), filepath.Join(t.TempDir(), "token")
	first := w.userWith(`{apiGroups: ["", discovery.k8s.io], resources: ["*"], verbs: [get, list, watch]}`)
	w.Check(os.WriteFile(tokenFile, []byte(first), 0o600))
	var revoked atomic.Bool
	proxy := w.faultyProxy(true, func(response http.ResponseWriter, request *http.Request) bool {
		rejected := revoked.Load() && strings.HasSuffix(request.Header.Get("Authorization"), first)
		if rejected {
			response.WriteHeader(http.StatusUnauthorized)
		}
		return rejected
	})
	w.onceWatching("services", func() {
		w.Check(os.WriteFile(tokenFile, []byte(testcluster.Token), 0o600))
		revoked.Store(true)
		proxy.CloseClientConnections()
		w.Publish("web", ip)
	})
	w.run(step{
		Config: w.providerAt(proxy.URL, "", execBlock(`test $GIVEN = yes && printf '{"status": {"token": "%s"}}' $(cat `+tokenFile+`)`)) + w.wait("web", `name = "web"`),
		Check:  has(map[string]values{web: {"url": "http://" + ip}}),
	})
}

// hangingCommand returns a script that waits for a child for ever, and functions that wait for that child's start and end.
func (w *world) hangingCommand() (script string, awaitStart, awaitEnd func()) {
	pidFile, pid := filepath.Join(w.t.TempDir(), "pid"), 0
	awaitStart = func() {
		w.until("the command's child", func() bool {
			text, _ := os.ReadFile(pidFile)
			_, err := fmt.Sscan(string(text), &pid)
			return err == nil
		})
	}
	return "echo Open https://login.test/device >&2; sleep 600 & echo $! >" + pidFile + "; wait", awaitStart, func() {
		awaitStart()
		w.until("the command's child is gone", func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestBrokenExecCommands(t *testing.T) {
	w := newWorld(t)
	script, _, awaitEnd := w.hangingCommand()
	runs := filepath.Join(t.TempDir(), "runs")
	out := w.cli(w.providerAt(w.Server, "", execBlock(script)) +
		w.providerAt(w.Server, "", `alias = "expired"`, execBlock("echo >>"+runs+"; echo The SSO session has expired >&2; exit 1")) +
		w.providerAt(w.Server, "", `alias = "flood"`, execBlock("yes | head -c 300000000")) +
		w.wait("hanging", `name = "web"; timeout = "2s"`) + w.wait("flood", `name = "web"; timeout = "0s"; provider = k8sreach.flood`) +
		w.wait("expired", `count = 20; name = "web-${count.index}"; timeout = "3s"; provider = k8sreach.expired`)).applyFails()
	out.about("k8sreach_wait.hanging").says("is not ready after 2", `exec command "sh" did not finish`, "Open https://login.test/device")
	out.about("k8sreach_wait.expired[19]").says("The SSO session has expired")
	out.about("k8sreach_wait.flood").says("printed more than 1 MiB")
	counted, err := os.ReadFile(runs)
	if err != nil || len(counted) > 6 {
		t.Errorf("the failing command ran %d times for 20 waits: %v", len(counted), err)
	}
	awaitEnd()
}

func TestInterruptEndsAnExecCommand(t *testing.T) {
	w := newWorld(t)
	script, awaitStart, awaitEnd := w.hangingCommand()
	apply := w.cli(w.providerAt(w.Server, "", execBlock(script))+w.wait("web", `name = "web"`)).Command("apply", "-no-color", "-auto-approve")
	var said strings.Builder
	apply.Stdout, apply.Stderr = &said, &said
	w.Check(apply.Start())
	awaitStart()
	w.Check(apply.Process.Signal(os.Interrupt))
	if apply.Wait() == nil {
		t.Error("an interrupted apply succeeded")
	}
	output{said.String(), w}.about("k8sreach_wait.web").says("when interrupted", "Open https://login.test/device")
	awaitEnd()
}

func TestARefreshWaitsForASlowExecCommand(t *testing.T) {
	w := newWorld(t)
	w.balancer("web")
	provider := func(pause string) string {
		return w.providerAt(w.Server, "", execBlock(`sleep `+pause+`; echo '{"status": {"token": "`+testcluster.Token+`"}}'`))
	}
	c := w.cli(provider("0") + w.wait("web", `name = "web"`))
	c.apply()
	moved := w.listening()
	w.Publish("web", moved)
	c.configure(provider("6") + w.wait("web", `name = "web"`))
	c.must("plan", "-out=plan")
	c.must("apply", "plan")
	c.has("web", values{"url": "http://" + moved})
}

func TestWaysToConnect(t *testing.T) {
	w := newWorld(t)
	ip := w.balancer("web")
	w.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: certified},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: certified}]}`)
	w.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s},
  rules: [{apiGroups: [""], resources: [users], resourceNames: [certified], verbs: [impersonate]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: actor, namespace: %[1]s}]}`, w.Name)
	client := w.CA.Issue("certified")
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	kubeconfig := w.KubeconfigFor(w.Server, testcluster.Token)
	asJSON, err := yaml.YAMLToJSON([]byte(kubeconfig))
	w.Check(err)
	asUTF16, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(windows(kubeconfig))
	w.Check(err)
	home := t.TempDir()
	for name, content := range map[string]string{
		"windows": windows(kubeconfig), "json": windows(string(asJSON)), "utf16": asUTF16, "broken": kubeconfig + "\t{",
		"other":      strings.ReplaceAll(w.KubeconfigFor("https://127.0.0.1:9", "x"), "test", "other"),
		"tunnel":     strings.Replace(w.KubeconfigFor("https://127.0.0.1:9", testcluster.Token), "{server:", "{tls-server-name: other.test, server:", 1),
		"as":         strings.Replace(w.KubeconfigFor(w.Server, "stale"), "{token:", "{as: certified, token:", 1),
		"credential": fmt.Sprintf(`{"status": {"clientCertificateData": %q, "clientKeyData": %q}}`, client.CertificatePEM, client.KeyPEM),
	} {
		w.Check(os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}

	host := fmt.Sprintf("host = %q\n", strings.TrimPrefix(w.Server, "https://"))
	good := map[string]string{
		"windows": `config_path = "~/windows"`, "json": `config_path = "~/json"`, "utf16": `config_path = "~/utf16"`,
		"merged":     "config_paths = [\"~/other\", \"~/absent\", \"~/windows\"]\nconfig_context = \"test\"",
		"variables":  "",
		"other_host": host + `config_path = "~/tunnel"`,
		// Alone, this account may read nothing.
		"as":          fmt.Sprintf("config_path = \"~/as\"\ntoken = %q", w.AccountToken("actor")),
		"exec_cert":   host + "insecure = true\n" + execBlock("cat ~/credential"),
		"client_cert": host + fmt.Sprintf("cluster_ca_certificate = %q\nclient_certificate = %q\nclient_key = %q", windows(w.CA.CertificatePEM), windows(client.CertificatePEM), windows(client.KeyPEM)),
	}
	bad := map[string][2]string{
		"broken":  {`config_path = "~/broken"`, home + "/broken is not a valid kubeconfig: yaml: line 7"},
		"empty":   {`config_path = ""`, "kubeconfig path is empty"},
		"context": {"config_path = \"~/windows\"\nconfig_context = \"prod\"", `has no context "prod"; it has: test`},
		"base64":  {host + fmt.Sprintf("cluster_ca_certificate = %q", base64.StdEncoding.EncodeToString([]byte(w.CA.CertificatePEM))), "wrap it in base64decode()"},
		"not_pod": {"in_cluster = true", "this is not a pod"},
	}
	config := ""
	for name, c := range bad {
		config += providerWith(fmt.Sprintf("alias = %q", name), c[0]) + w.wait(name, `name = "web"; provider = k8sreach.%s`, name)
	}
	for name, settings := range good {
		config += providerWith(fmt.Sprintf("alias = %q", name), settings) + w.wait(name, `name = "web"; provider = k8sreach.%s`, name)
	}
	c := w.cli(config, "HOME="+home, "KUBE_CONFIG_PATH="+w.Kubeconfig)
	out := c.applyFails().neverSays(testcluster.Token)
	for name := range good {
		c.has(name, values{"url": "http://" + ip})
	}
	for name, c := range bad {
		out.about("k8sreach_wait." + name).says(c[1])
	}

	// KUBECONFIG is kubectl's, and would be a guess.
	w.cli(w.wait("web", `name = "web"`), "KUBECONFIG="+w.Kubeconfig).applyFails().says("no cluster is configured", "config_path", "in_cluster")
}

func TestNoSecretInLogsOrProbes(t *testing.T) {
	w := newWorld(t)
	w.backend("web", corev1.ServiceTypeLoadBalancer)
	ip := testcluster.PrivateIP()
	w.Serve(ip, 80, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if strings.Contains(fmt.Sprint(request.Header), testcluster.Token) {
			t.Error("a probe carried the cluster's token")
		}
		response.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(response, request.Header)
	}))
	w.Publish("web", ip)
	client := w.CA.Issue("client")
	// Variables keep the secrets out of the source lines that Terraform itself prints.
	config := "variable \"secrets\" {\n  type = map(string)\n  sensitive = true\n}\n" + w.providerAt(w.Server, "", "token = var.secrets.token") +
		w.wait("web", `name = "web"; timeout = "0s"; probe {headers = {Authorization = var.secrets.header}; client_certificate = %q; client_key = var.secrets.key}`, client.CertificatePEM)
	c := w.cli(config)
	w.Check(c.Write("terraform.tfvars", fmt.Sprintf("secrets = {token = %q, header = \"header-secret\", key = %q}", testcluster.Token, client.KeyPEM)))
	c.Env = append(c.Env, "TF_LOG=trace")
	c.applyFails().says("Waiting: GET", "answered 500").neverSays(testcluster.Token, "header-secret", strings.Split(client.KeyPEM, "\n")[1])
}

func TestAKubeconfigsTokenStaysWithItsCluster(t *testing.T) {
	w := newWorld(t)
	ip := w.balancer("web")
	other := testcluster.PublicIP()
	var received atomic.Value
	w.Serve(other, 80, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		received.Store(request.Header.Get("Authorization"))
		response.WriteHeader(http.StatusUnauthorized)
	}))
	tunnel := w.faultyProxy(true, func(http.ResponseWriter, *http.Request) bool { return false })
	through := func(name, host string, more ...string) string {
		return providerWith(append(more, fmt.Sprintf("alias = %q\nhost = %q", name, host))...) +
			w.wait(name, `name = "web"; timeout = "0s"; provider = k8sreach.%s`, name)
	}
	c := w.cli(through("plain", "http://"+other)+through("unverified", "https://"+other, "insecure = true")+
		through("tunnel", tunnel.URL, "insecure = true"), "KUBE_CONFIG_PATH="+w.Kubeconfig)
	out := c.applyFails()
	out.about("k8sreach_wait.plain").says("not sent over plain HTTP", "set token")
	out.about("k8sreach_wait.unverified").says("credentials are not sent to "+other, "set token")
	c.has("tunnel", values{"url": "http://" + ip})
	if got := received.Load(); got != "" {
		t.Errorf("the other server got %q", got)
	}
}
