//go:build acceptance

package acceptance

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// Every release adds a folder with a state that it wrote, and every later version must open them all with an empty plan.
func TestSavedStates(t *testing.T) {
	w := newWorld(t)
	const ip, elb = "198.18.250.1", "saved-1.eu-west-1.elb.amazonaws.com"
	saved := w.Cluster.Namespace("saved", w.Check)
	defer saved.Close()
	zone.Add(elb + ". A " + ip)
	saved.Serve(ip, 80, testcluster.Greet("saved"))
	saved.Pod("web")
	uids := map[string]string{"Service/saved/web": string(saved.Service("web", corev1.ServiceTypeLoadBalancer).UID)}
	// A wait for an object has no id, and is known by the object's name.
	uids["web"] = uids["Service/saved/web"]
	saved.Publish("web", elb)
	uids["Ingress/saved/shop"] = string(saved.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, labels: {app: shop}},
  spec: {ingressClassName: none, tls: [{}], rules: [{host: "*.saved.test", http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]},
  status: {loadBalancer: {ingress: [{ip: %s}, {ip: "2001:db8::1"}]}}}`, ip).UID)

	folders, _ := filepath.Glob("testdata/state-*")
	if len(folders) == 0 {
		t.Fatal("there is no saved state")
	}
	for _, folder := range folders {
		c := w.cliIn(folder, "KUBE_CONFIG_PATH="+w.Kubeconfig)
		state, err := os.ReadFile(filepath.Join(folder, "saved.tfstate"))
		if os.IsNotExist(err) {
			c.apply()
			state, _ = os.ReadFile(filepath.Join(c.Dir, "terraform.tfstate"))
			w.Check(os.WriteFile(filepath.Join(folder, "saved.tfstate"), state, 0o600))
			t.Fatalf("wrote %s/saved.tfstate; commit it", folder)
		}
		// This cluster's objects have other UIDs, which the provider must notice...
		w.Check(c.Write("terraform.tfstate", string(state)))
		// The wait must then find every output as that version stored it.
		c.apply().says("2 to change")
		// ...and which are the only difference.
		w.Check(c.Write("terraform.tfstate", w.withUIDs(string(state), uids)))
		c.must("plan", "-detailed-exitcode").neverSays("Warning")
	}
}

func TestStateWithAKindFromALaterVersion(t *testing.T) {
	w := newWorld(t)
	w.balancer("web")
	c := w.cli(w.provider() + w.wait("web", `kind = "svc"; name = "web"`))
	c.apply()
	state, err := os.ReadFile(filepath.Join(c.Dir, "terraform.tfstate"))
	w.Check(err)
	w.Check(c.Write("terraform.tfstate", strings.ReplaceAll(string(state), `"svc"`, `"FutureRoute"`)))
	c.configure(w.provider() + w.wait("web", `kind = "FutureRoute"; name = "web"`))
	c.mustFail("plan").says(`not "FutureRoute"`)
	c.configure(w.provider())
	c.must("plan").says(`has no kind "FutureRoute"`)
	c.must("destroy", "-auto-approve").says("1 destroyed")
}

var (
	idThenPrivate = regexp.MustCompile(`(?s)"(?:id|object_name)": "([^"]+)".*?"private": "([^"]+)"`)
	uidField      = regexp.MustCompile(`"uid":"[^"]*"`)
)

// withUIDs rewrites the UID in each resource's private data, which is JSON in base64 in JSON in base64.
func (w *world) withUIDs(state string, uids map[string]string) string {
	for _, resource := range strings.Split(state, `"mode": "managed"`) {
		match := idThenPrivate.FindStringSubmatch(resource)
		if match == nil {
			continue
		}
		var private map[string][]byte
		data, err := base64.StdEncoding.DecodeString(match[2])
		w.Check(err)
		w.Check(json.Unmarshal(data, &private))
		private["found"] = uidField.ReplaceAll(private["found"], []byte(`"uid":"`+uids[match[1]]+`"`))
		data, err = json.Marshal(private)
		w.Check(err)
		state = strings.Replace(state, match[2], base64.StdEncoding.EncodeToString(data), 1)
	}
	return state
}
