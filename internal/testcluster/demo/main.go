//go:build linux

// Command demo applies the configurations in examples/demo to a local cluster, and plays Helm, the kubelet and the cloud meanwhile.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func main() {
	log.SetFlags(0)
	testcluster.Sandboxed(func() int {
		fmt.Println("Starting etcd, kube-apiserver, Traefik and a DNS server in a private network namespace...")
		cluster, _, err := testcluster.Start("gateway-api")
		check(err)
		defer cluster.Stop()
		shop := cluster.Namespace("shop", check)
		defer shop.Close()
		lateEndpoints(shop)
		releases(shop)
		privateDatabase(shop)
		fmt.Println("\nDone. The cluster and its files are removed.")
		return 0
	})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func heading(text string) { fmt.Printf("\n%s\n%s\n", text, strings.Repeat("=", len(text))) }

// then announces the cluster's next step, late enough for Terraform to be waiting.
func then(step string) {
	time.Sleep(time.Second)
	fmt.Println("    [cluster] " + step)
}

type example struct{ *testcluster.Workspace }

func open(shop *testcluster.Namespace, folder string, variables ...string) example {
	workspace, err := testcluster.NewWorkspace()
	check(err)
	config, err := os.ReadFile(testcluster.InRepository("examples", folder, "main.tf"))
	check(err)
	check(workspace.Write("main.tf", string(config)))
	for _, variable := range append(variables, "kubeconfig="+shop.Kubeconfig) {
		workspace.Env = append(workspace.Env, "TF_VAR_"+variable)
	}
	_, err = workspace.Run("init")
	check(err)
	return example{workspace}
}

// apply plans quietly, then shows the apply while meanwhile runs.
func (e example) apply(meanwhile func(), planArgs ...string) error {
	_, err := e.Run(append([]string{"plan", "-out=demo.tfplan"}, planArgs...)...)
	check(err)
	apply := e.Command("apply", "-no-color", "demo.tfplan")
	apply.Stdout, apply.Stderr = os.Stdout, os.Stdout
	check(apply.Start())
	meanwhile()
	return apply.Wait()
}

func output[T string | map[string]string](e example, name string) (value T) {
	text, err := e.Run("output", "-json", name)
	check(err)
	check(json.Unmarshal([]byte(text), &value))
	return value
}

func fetch(url string) {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get(url)
	check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(err)
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s answered %s", url, response.Status))
	}
	fmt.Printf("  GET %-34s %s  %q\n", url, response.Status, body)
}
