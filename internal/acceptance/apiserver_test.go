//go:build acceptance

package acceptance

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// logged reports whether the CLI's log has a phrase.
func (c *cli) logged(phrase string) func() bool {
	return func() bool {
		said, _ := os.ReadFile(c.Dir + "/log")
		return bytes.Contains(said, []byte(phrase))
	}
}

func TestAPIServerOfANewCluster(t *testing.T) {
	w := ownControlPlane(t)
	name := w.Name + ".api.test"
	server := fmt.Sprintf("https://%s:%d", name, w.Port)
	settings := providerWith(fmt.Sprintf("host = %q\ntoken = %q\ncluster_ca_certificate = %q", server, w.AccountToken("limited"), w.CA.CertificatePEM))
	w.StopAPIServer()

	c := w.cli(settings+w.wait("api", `kind = "APIServer"; timeout = "0s"`), "TF_LOG_PROVIDER=info")
	c.applyFails().about("k8sreach_wait.api").says("APIServer is not ready", "no such host")

	c.Env = append(c.Env, "TF_LOG_PATH="+c.Dir+"/log")
	w.once("the missing name", c.logged("no such host"), func() {
		zone.Add(name + ". A " + testcluster.NodeIP)
		w.until("the closed port", c.logged("connection refused"))
		w.Check(w.StartAPIServer())
		w.until("the missing grant", c.logged("does not let these credentials list Services"))
		w.userWith(`{apiGroups: [""], resources: [services], verbs: [list]}`)
	})
	c.configure(settings + w.wait("api", `kind = "APIServer"`))
	c.apply().neverSays("Warning")
	c.has("api", values{"url": server, "stage": "reachable", "id": "APIServer/" + w.Name, "object_name": null, "dns.type": null})
	c.must("plan", "-detailed-exitcode")

	c.configure(providerWith(fmt.Sprintf("host = %q\ntoken = \"stale\"\ninsecure = true", server)) + w.data("api", `kind = "APIServer"; timeout = "0s"`) +
		w.data("named", `kind = "APIServer"; name = "web"`))
	c.mustFail("validate").says("name does not apply to the kind APIServer")
}
