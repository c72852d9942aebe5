//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func lateEndpoints(shop *testcluster.Namespace) {
	heading("1. A load balancer, a NodePort and an Ingress that do not exist yet (examples/demo)")
	e := open(shop, "demo", "dns_server="+testcluster.ResolverIP)
	check(e.apply(func() {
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
	}))
	fmt.Println("\nFetching each URL, as Terraform returned it and by its new DNS name:")
	for _, name := range []string{"urls", "urls_by_name"} {
		for _, url := range slices.Sorted(maps.Values(output[map[string]string](e, name))) {
			fetch(url)
		}
	}
}

func releases(shop *testcluster.Namespace) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go shop.RunPods(ctx)
	deploy := func(release string, deadline int) {
		shop.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: checkout}, spec: {selector: {matchLabels: {app: checkout}},
  progressDeadlineSeconds: %d, template: {metadata: {labels: {app: checkout}}, spec: {containers: [{name: app, image: "checkout:%s"}]}}}}`,
			deadline, release)
	}

	heading("2. A Gateway route (examples/demo/release)")
	e := open(shop, "demo/release")
	check(e.apply(func() {
		then("The HTTPRoute, its Service and release v1 are created.")
		shop.Service("checkout", corev1.ServiceTypeClusterIP)
		deploy("v1", 600)
		shop.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: checkout}, spec: {parentRefs: [{name: edge}],
  hostnames: [www.shop.test], rules: [{matches: [{path: {value: /checkout}}], backendRefs: [{name: checkout, port: 80}]}]}}`)

		then("Its Gateway is created.")
		shop.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
  spec: {gatewayClassName: traefik, listeners: [{name: web, protocol: HTTP, port: 80}]}}`)
	}, "-var=release=v1"))
	url := output[string](e, "url")
	fetch(url)

	heading("3. A broken release behind that route, which must fail")
	fmt.Println("    [cluster] The next release is deployed, with a progress deadline of 3 s. Its pod crashes.")
	deploy("broken", 3)
	if e.apply(func() {}, "-var=release=broken") == nil {
		check(errors.New("the broken release passed"))
	}
	fmt.Println("The old pod answered all along, so a probe alone would have passed:")
	fetch(url)
}

func privateDatabase(shop *testcluster.Namespace) {
	heading("4. A tunnel to a PostgreSQL with no outside address and no pod yet (examples/demo/database)")
	data, err := testcluster.NewPostgresData()
	check(err)
	var server *testcluster.Database
	check(open(shop, "demo/database", "password="+testcluster.PostgresPassword).apply(func() {
		then("The ClusterIP Service is created.")
		shop.Apply(`{apiVersion: v1, kind: Service, metadata: {name: postgres}, spec: {selector: {app: postgres}, ports: [{port: 5432}]}}`)

		then("The pod starts, in a network that only the kubelet can enter.")
		pod := shop.PrivatePod("postgres-0", "postgres")
		check(pod.Inside(func() (err error) {
			server, err = testcluster.StartPostgres("127.0.0.1", data)
			return err
		}))
		check(testcluster.Eventually(func() error {
			_, err := server.PostgresQuery("select 1")
			return err
		}))
		pod.Ready()
	}))
	defer server.Close()
	databases, err := server.PostgresQuery("select string_agg(datname, ', ') from pg_database where not datistemplate")
	check(err)
	fmt.Println("\nThe server's databases are now:", databases)
}
