//go:build acceptance

package acceptance

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// kubeconfigWith writes a kubeconfig without a current context. Each context has a cluster and a user of its name.
func (w *world) kubeconfigWith(entries map[string]contextEntry) string {
	var contexts, clusters, users strings.Builder
	for name, entry := range entries {
		fmt.Fprintf(&contexts, "{name: %s, context: {cluster: %[1]s, user: %[1]s}}, ", name)
		fmt.Fprintf(&clusters, "{name: %s, cluster: {%s}}, ", name, entry.cluster)
		fmt.Fprintf(&users, "{name: %s, user: {token: %q}}, ", name, entry.token)
	}
	path := filepath.Join(w.t.TempDir(), "kubeconfig")
	content := fmt.Sprintf("contexts: [%s]\nclusters: [%s]\nusers: [%s]\n", &contexts, &clusters, &users)
	w.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

type contextEntry struct{ cluster, token string }

func (w *world) contextWith(token string) contextEntry {
	ca := base64.StdEncoding.EncodeToString([]byte(w.CA.CertificatePEM))
	return contextEntry{cluster: fmt.Sprintf("server: %q, certificate-authority-data: %s", w.Server, ca), token: token}
}

func TestTwoClustersUnderOneName(t *testing.T) {
	us := ownControlPlane(t)
	us.Apply("%s", testcluster.Node("node-1", testcluster.NodeIP, true))
	us.Check(us.StartSliceController())
	// The same names in both clusters would show a shared cache.
	eu := &world{t: t, Namespace: shared.Namespace(us.Name, us.Check)}
	defer eu.Close()
	euIP := eu.balancer("shop")
	usIP := us.balancer("shop")
	usToken := us.AccountToken("terraform")
	us.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: terraform},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, namespace: %s, name: terraform}]}`, us.Name)
	contexts := map[string]contextEntry{"eu": eu.contextWith(testcluster.Token), "us": us.contextWith(usToken)}
	kubeconfig := us.kubeconfigWith(contexts)

	c := us.cliIn(testcluster.InRepository("examples", "multi-cluster"), "TF_VAR_kubeconfig="+kubeconfig,
		"TF_VAR_namespace="+us.Name, "TF_VAR_dns_server="+testcluster.ResolverIP, "TF_VAR_domain="+us.Name+".test")
	c.apply().says("5 added").neverSays("Warning")
	records := zone.Records(us.host("shop"))
	if all := strings.Join(records, " ") + " "; len(records) != 2 || !strings.Contains(all, euIP+" ") || !strings.Contains(all, usIP+" ") {
		t.Errorf("the records are %v, want %s and %s", records, euIP, usIP)
	}
	c.must("plan", "-detailed-exitcode").neverSays("Warning")
	state, err := os.ReadFile(filepath.Join(c.Dir, "terraform.tfstate"))
	us.Check(err)
	output{string(state), us}.neverSays(usToken, testcluster.Token)

	// Every type follows its context.
	provider := providerWith(fmt.Sprintf("config_path = %q", kubeconfig), `config_context = "eu"`)
	const inUS = `config_context = "us"; `
	const balancerIP = `api_version = "v1"; kind = "Service"; name = "shop"; read = { ip = "{.status.loadBalancer.ingress[0].ip}" }`
	others := us.cli(provider + us.data("own", `name = "shop"`) + us.data("other", inUS+`name = "shop"`) +
		us.block(`data "k8sreach_endpoint_set" "all"`, inUS+`selector = "!absent"`) +
		us.block(`data "k8sreach_object" "read"`, inUS+balancerIP) +
		us.block(`resource "k8sreach_wait_object" "stored"`, inUS+balancerIP) +
		us.block(`resource "k8sreach_wait_gone" "gone"`, inUS+`timeout = "0s"`) + `
action "k8sreach_wait" "shop" {
` + us.block("config", inUS+`name = "shop"`) + "}\n")
	others.apply()
	others.must("apply", "-auto-approve", "-invoke=action.k8sreach_wait.shop").says("http://" + usIP)
	others.has("read", values{"values.ip": usIP})
	others.has("stored", values{"values.ip": usIP})
	others.has("own", values{"address": euIP})
	others.has("other", values{"address": usIP})
	others.has("all", values{"endpoints.shop.address": usIP})
	eu.Service("shop", corev1.ServiceTypeClusterIP)
	others.mustFail("destroy", "-auto-approve", "-refresh=false").says(us.Server, "shop: not being deleted")

	// The token for "eu" would be let in here too, as another user.
	for _, request := range us.requests("", "") {
		if request.User.Username != "system:serviceaccount:"+us.Name+":terraform" {
			t.Errorf("%s came from %s", request.RequestURI, request.User.Username)
		}
	}
}

func TestASilentClusterDelaysNoOther(t *testing.T) {
	w := newWorld(t)
	w.balancer("shop")
	// This API server is silent until the wait for the other cluster has passed.
	passed := filepath.Join(t.TempDir(), "passed")
	hasPassed := func() bool {
		_, err := os.Stat(passed)
		return err == nil
	}
	silent := w.faultyProxy(true, func(http.ResponseWriter, *http.Request) bool {
		w.until("the other cluster's wait", hasPassed)
		return false
	})
	kubeconfig := w.kubeconfigWith(map[string]contextEntry{
		"good":   w.contextWith(testcluster.Token),
		"silent": {cluster: fmt.Sprintf("server: %q, insecure-skip-tls-verify: true", silent.URL), token: testcluster.Token},
	})
	path := fmt.Sprintf("config_path = %q", kubeconfig)
	c := w.cli(providerWith(path) + w.wait("silent", `name = "shop"; config_context = "silent"`) +
		w.wait("good", `name = "shop"; config_context = "good"; provisioner "local-exec" {; command = "touch %s"; }`, passed) +
		w.wait("misspelt", `name = "shop"; config_context = "god"`) +
		w.block(`ephemeral "k8sreach_tunnel" "misspelt"`, `name = "shop"; config_context = "god"`))
	said := c.applyFails().says("k8sreach_wait.silent: Creation complete")
	for _, address := range []string{"k8sreach_wait.misspelt", "ephemeral.k8sreach_tunnel.misspelt"} {
		said.about(address).says(`has no context "god"; it has: good, silent`)
	}

	c = w.cli(providerWith(path, `token = "for-one-cluster"`) + w.wait("good", `name = "shop"; config_context = "good"`))
	c.applyFails().about("k8sreach_wait.good").says("the provider has token").neverSays("for-one-cluster")
}
