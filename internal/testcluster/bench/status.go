//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const (
	surveyed = 1000
	// Every silentEach-th endpoint drops packets.
	silentEach = 20
)

func (b *bench) status() {
	b.statusOf("Status of 1,000 endpoints, 50 silent", "one", 1, "--namespace=one-0")
	b.statusOf("The same in 50 namespaces", "many", 50, "--all-namespaces", "--selector=survey=many")
}

// statusOf times a look at endpoints that are spread evenly over some namespaces.
func (b *bench) statusOf(measure, name string, namespaces int, flags ...string) {
	var homes []*testcluster.Namespace
	for i := range namespaces {
		homes = append(homes, b.Namespace(fmt.Sprint(name, "-", i), check))
	}
	defer homes[0].Close()
	homes[0].Serve("0.0.0.0", 80, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.Host, "site-") || strings.HasPrefix(request.Host, "198.") {
			fmt.Fprint(response, "hello from ", request.Host)
		} else {
			http.NotFound(response, request)
		}
	}))
	inParallel(surveyed, func(i int) { exposedApp(homes[i*namespaces/surveyed], name, i) })
	check(testcluster.Eventually(func() error {
		return statusCommand(b, append(flags, "--until=backends")).Run()
	}))

	var table bytes.Buffer
	command := statusCommand(b, flags)
	command.Stdout = &table
	took, peakMB, requests := b.commandCost(command)
	failed := strings.Count(table.String(), "\nfailed ")
	ready := strings.Count(table.String(), "\nready ")
	explained := strings.Count(table.String(), "probably drops")
	if failed != surveyed/silentEach || explained != failed || failed+ready != surveyed {
		check(fmt.Errorf("%d are ready, and %d of %d failures are explained:\n%.2000s", ready, explained, failed, &table))
	}
	b.rows = append(b.rows, row{
		measure, fmt.Sprintf("%s, %d MB, %d requests", seconds(took), peakMB, requests), "",
		"under 15 s, 200 MB and 100 requests", took < 15*time.Second && peakMB < 200 && requests < 100,
	})
}

func statusCommand(b *bench, flags []string) *exec.Cmd {
	return exec.Command(os.Getenv("K8SREACH_PROVIDER"), append([]string{"status", "--kubeconfig=" + b.Kubeconfig}, flags...)...)
}

// exposedApp makes a pod with its own Service. Half of them have a load balancer, and the others an Ingress.
func exposedApp(home *testcluster.Namespace, survey string, i int) {
	address := testcluster.PublicIP()
	// The silent ones are of both kinds in turn.
	if i%silentEach == i/silentEach%2 {
		address = testcluster.SilentPublicIP
	}
	metadata := fmt.Sprintf("metadata: {name: app-%d, labels: {app: app-%[1]d, survey: %s}}", i, survey)
	status := fmt.Sprintf("status: {loadBalancer: {ingress: [{ip: %s}]}}", address)
	ports := fmt.Sprintf("selector: {app: app-%d}, ports: [{name: http, port: 80, targetPort: 8080}]", i)
	home.Apply(`{apiVersion: v1, kind: Pod, %s, spec: {nodeName: node-1, containers: [{name: app, image: app}]},
  status: {phase: Running, podIP: %s, podIPs: [{ip: %[2]s}], conditions: [{type: Ready, status: "True"}]}}`, metadata, testcluster.PrivateIP())
	if i%2 == 0 {
		home.Apply(`{apiVersion: v1, kind: Service, %s, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, %s}, %s}`, metadata, ports, status)
		return
	}
	home.Apply(`{apiVersion: v1, kind: Service, %s, spec: {%s}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, %[1]s, %[3]s, spec: {rules: [{host: site-%[4]d.%[5]s.test,
  http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: app-%[4]d, port: {name: http}}}}]}}]}}`, metadata, ports, status, i, survey)
}

// commandCost watches a run of the command line, whatever its exit status.
func (b *bench) commandCost(command *exec.Cmd) (took time.Duration, peakMB, requests int) {
	started := time.Now()
	check(command.Start())
	done := make(chan error, 1)
	go func() { done <- command.Wait() }()
	for len(done) == 0 {
		_, megabytes := providerUsage(fmt.Sprint(command.Process.Pid))
		peakMB = max(peakMB, megabytes)
		time.Sleep(5 * time.Millisecond)
	}
	took = time.Since(started)
	sent, err := b.Requests(func(r testcluster.Request) bool { return r.Received.After(started) })
	check(err)
	if peakMB == 0 || len(sent) == 0 {
		check(fmt.Errorf("the memory or the requests of %s were not seen", command))
	}
	return took, peakMB, len(sent)
}
