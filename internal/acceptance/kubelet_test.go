//go:build acceptance

package acceptance

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// privatePod runs a pod that only the kubelet reaches, until the test ends.
func (w *world) privatePod(name, app string) *testcluster.PrivatePod {
	pod := w.PrivatePod(name, app)
	w.t.Cleanup(pod.Stop)
	return pod
}

// fetch returns the body at a URL, over a new connection.
func fetch(url string) (string, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// Every test of a port-forward rests on this.
func TestKubeletServesKubectlAndNobodyElse(t *testing.T) {
	w := newWorld(t)
	private := w.privatePod("private", "private").Serve(8080, testcluster.Greet("private"))
	open := "open-" + strings.ReplaceAll(w.Pod("open"), ".", "-")

	for pod, want := range map[string]string{private.Name: "hello from private", open: "hello from open"} {
		ip := testcluster.PrivateIP()
		kubectl, err := testcluster.StartProcess(testcluster.Tool("kubectl"), "--kubeconfig="+w.Kubeconfig, "--cache-dir="+t.TempDir(),
			"--namespace="+w.Name, "port-forward", "--address="+ip, pod, "80:8080")
		if err != nil {
			t.Fatal(err)
		}
		w.Check(kubectl.Await(testcluster.Listening(ip + ":80")))
		if got, err := fetch("http://" + ip); got != want {
			t.Errorf("through kubectl, %s says %q, %v", pod, got, err)
		}
		kubectl.Stop()
	}
	for _, ip := range []string{private.IP, "127.0.0.1"} {
		if testcluster.Listening(fmt.Sprintf("%s:8080", ip))() == nil {
			t.Errorf("the private pod answers at %s", ip)
		}
	}
}
