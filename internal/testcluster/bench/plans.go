//go:build linux

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func (b *bench) plans() {
	small := b.manyServices("small", 200)
	defer small.Close()
	small.Serve("0.0.0.0", 80, testcluster.Greet("every balancer"))
	each := func(provider, block string, count int) *testcluster.Workspace {
		return b.workspace(provider, fmt.Sprintf(block, count))
	}
	const ours = "data \"k8sreach_endpoint\" \"each\" {\n  count = %d\n  namespace = \"small\"\n  name = \"s${count.index}\"\n}"
	const peer = "data \"kubernetes_service_v1\" \"each\" {\n  count = %d\n  metadata {\n    namespace = \"small\"\n    name = \"s${count.index}\"\n  }\n}"
	set := func(namespace string, count int) *testcluster.Workspace {
		return b.workspace("k8sreach", fmt.Sprintf("data \"k8sreach_endpoint_set\" \"all\" {\n  namespace = %q\n  selector = \"fleet\"\n  min_count = %d\n}", namespace, count))
	}

	set200 := set("small", 200)
	times := planTimes(each("k8sreach", ours, 1), each("kubernetes", peer, 1), each("k8sreach", ours, 200), each("kubernetes", peer, 200), set200)
	b.manyServices("large", 2000)
	set2000 := set("large", 2000)
	time2000, memory200, memory2000 := planTimes(set2000)[0], b.planCost(set200).peakMB, b.planCost(set2000).peakMB
	peers, _ := filepath.Glob(testcluster.InRepository(".tools", "cluster", "plugins", "*", "hashicorp", "kubernetes", "*", "*", "*"))
	size, peerSize := megabytes(os.Getenv("K8SREACH_PROVIDER")), megabytes(peers[0])

	b.rows = append(b.rows,
		row{"Plan, 1 data source", seconds(times[0]), "kubernetes " + seconds(times[1]), "faster", times[0] < times[1]},
		row{"Plan, 200 data sources", seconds(times[2]), "kubernetes " + seconds(times[3]), "at most 1.5 times", 2*times[2] <= 3*times[3]},
		row{"Plan, set of 200", fmt.Sprintf("%s, %d MB", seconds(times[4]), memory200), "kubernetes " + seconds(times[3]), "faster", times[4] < times[3]},
		row{"Plan, set of 2,000", fmt.Sprintf("%s, %d MB", seconds(time2000), memory2000), "", "at most 10 times the 200", time2000 <= 10*times[4] && memory2000 <= 10*memory200},
		row{"Binary", fmt.Sprint(size, " MB"), fmt.Sprint("kubernetes ", peerSize, " MB"), "under 40 MB", size < 40})
}

// manyServices makes LoadBalancer Services with an address each, and one pod behind them all.
func (b *bench) manyServices(name string, count int) *testcluster.Namespace {
	namespace := b.Namespace(name, check)
	namespace.Pod("fleet")
	inParallel(count, func(i int) {
		namespace.Apply(`{apiVersion: v1, kind: Service, metadata: {name: s%d, labels: {fleet: "yes"}},
  spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, selector: {app: fleet}, ports: [{name: http, port: 80, targetPort: 8080}]},
  status: {loadBalancer: {ingress: [{ip: %s}]}}}`, i, testcluster.PublicIP())
	})
	return namespace
}

func (b *bench) nodes() {
	namespace := b.Namespace("nodes", check)
	defer namespace.Close()
	service := namespace.Service("web", corev1.ServiceTypeNodePort)
	namespace.Pod("web")
	var dialled sync.Map
	namespace.Serve("0.0.0.0", int(service.Spec.Ports[0].NodePort), http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		host, _, _ := net.SplitHostPort(request.Host)
		dialled.Store(host, true)
	}))

	// Most of a real node's size is its list of images.
	var images []string
	for i := range 30 {
		images = append(images, fmt.Sprintf(`{"names": ["registry.example.com/team/app-%d@sha256:%064d", "registry.example.com/team/app-%[1]d:v1"], "sizeBytes": 1000}`, i, i))
	}
	inParallel(4999, func(i int) {
		check(b.Do(http.MethodPost, "/api/v1/nodes", "", fmt.Sprintf(`{"metadata": {"name": "worker-%d"}, "status": {"images": [%s],
  "addresses": [{"type": "InternalIP", "address": %q}], "conditions": [{"type": "Ready", "status": "True"}]}}`, i, strings.Join(images, ","), testcluster.PrivateIP()), nil))
	})

	workspace := b.workspace("k8sreach", "data \"k8sreach_endpoint\" \"web\" {\n  namespace = \"nodes\"\n  name = \"web\"\n  probe { all_addresses = true }\n}")
	took, memory, count := planTimes(workspace)[0], b.planCost(workspace).peakMB, 0
	for range dialled.Range {
		count++
	}
	b.rows = append(b.rows, row{
		"Plan, NodePort on 5,000 nodes", fmt.Sprintf("%s, %d MB, %d nodes dialled", seconds(took), memory, count), "",
		"under 3 s and 200 MB, at most 8", took < 3*time.Second && memory < 200 && count <= 8,
	})
}

func inParallel(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	check(group.Wait())
}

func planTimes(workspaces ...*testcluster.Workspace) []time.Duration {
	plan := func(workspace *testcluster.Workspace) {
		_, err := workspace.Run("plan")
		check(err)
	}
	return runTimes(plan, workspaces...)
}

// runTimes returns the median time of a run in each workspace. They take turns, after a round to warm up.
func runTimes(run func(*testcluster.Workspace), workspaces ...*testcluster.Workspace) []time.Duration {
	times := make([][]time.Duration, len(workspaces))
	for range *planRuns + 1 {
		for i, workspace := range workspaces {
			started := time.Now()
			run(workspace)
			times[i] = append(times[i], time.Since(started))
		}
	}
	var medians []time.Duration
	for _, runs := range times {
		medians = append(medians, median(runs[1:]))
	}
	return medians
}

func megabytes(path string) int64 {
	info, err := os.Stat(path)
	check(err)
	return info.Size() / 1e6
}
