//go:build linux

// Command demo applies examples/demo to a cluster whose endpoints come up late, then fetches the URLs.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func main() {
	log.SetFlags(0)
	testcluster.Sandboxed(func() int {
		demo()
		return 0
	})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func demo() {
	fmt.Println("Starting etcd, kube-apiserver, Traefik and a DNS server in a private network namespace...")
	cluster, _, err := testcluster.Start()
	check(err)
	defer cluster.Stop()

	workspace, err := testcluster.NewWorkspace()
	check(err)
	check(os.CopyFS(workspace.Dir, os.DirFS(testcluster.InRepository("examples", "demo"))))
	workspace.Env = append(workspace.Env, "TF_VAR_kubeconfig="+cluster.Kubeconfig, "TF_VAR_dns_server="+testcluster.ResolverIP)
	_, err = workspace.Run("init")
	check(err)
	_, err = workspace.Run("plan", "-out=demo.tfplan")
	check(err)

	fmt.Print("Running terraform apply on examples/demo. None of its endpoints exists yet.\n\n")
	go comeUpLate(cluster.Namespace("shop", check))
	apply := workspace.Command("apply", "-no-color", "demo.tfplan")
	apply.Stdout, apply.Stderr = os.Stdout, os.Stderr
	check(apply.Run())

	fmt.Println("\nFetching each URL, as Terraform returned it and by its new DNS name:")
	for _, output := range []string{"urls", "urls_by_name"} {
		text, err := workspace.Run("output", "-json", output)
		check(err)
		var urls map[string]string
		check(json.Unmarshal([]byte(text), &urls))
		for _, name := range slices.Sorted(maps.Keys(urls)) {
			fmt.Printf("  %-14s %-34s %s\n", name, urls[name], fetch(urls[name]))
		}
	}
	fmt.Println("\nDone. The cluster and its files are removed.")
}

// comeUpLate plays Helm, the kubelet and the cloud.
func comeUpLate(shop *testcluster.Namespace) {
	then := func(what string) {
		time.Sleep(time.Second)
		fmt.Println("    [cluster] " + what)
	}
	then("The Services and the Ingress are created.")
	shop.Service("api", corev1.ServiceTypeLoadBalancer)
	admin := shop.Service("admin", corev1.ServiceTypeNodePort)
	shop.Service("storefront", corev1.ServiceTypeClusterIP)
	shop.Ingress("storefront", "www.shop.test", "storefront")

	then("The load balancer gets its address, but nothing listens there.")
	ip := testcluster.PublicIP()
	shop.Publish("api", ip)

	then("The pods become ready.")
	for _, app := range []string{"api", "admin", "storefront"} {
		shop.Pod(app)
	}
	if !shop.HasKubeProxy {
		fmt.Println("    [cluster] nft is not installed, so a plain listener stands in for kube-proxy.")
		shop.Serve(testcluster.NodeIP, int(admin.Spec.Ports[0].NodePort), testcluster.Greet("admin"))
	}

	then("The load balancer starts to answer.")
	shop.Serve(ip, 80, testcluster.Greet("api"))
}

func fetch(url string) string {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get(url)
	check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(err)
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s answered %s", url, response.Status))
	}
	return fmt.Sprintf("%s  %q", response.Status, body)
}
