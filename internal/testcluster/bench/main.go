//go:build linux

// Command bench measures the provider beside its peers, with the real CLI on the test cluster, and prints a table.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

var planRuns = flag.Int("runs", 7, "how many times each plan is timed")

func main() {
	log.SetFlags(0)
	names := []string{"waits", "objects", "cli", "status", "latency", "plans", "resources", "nodes", "tunnel"}
	groups := map[string]func(*bench){
		"objects":   (*bench).objectsAndURLs,
		"cli":       (*bench).commandLine,
		"resources": (*bench).resources,
		"status":    (*bench).status,
		"waits":     (*bench).waits,
		"latency":   (*bench).latency,
		"plans":     (*bench).plans,
		"nodes":     (*bench).nodes,
		"tunnel":    (*bench).tunnel,
	}
	only := flag.String("only", strings.Join(names, ","), "the groups to run, with commas")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	if *planRuns < 1 || slices.ContainsFunc(chosen, func(name string) bool { return groups[name] == nil }) {
		log.Fatalf("-runs must be at least 1, and -only must name some of: %s", strings.Join(names, ", "))
	}
	testcluster.Sandboxed(func() int {
		cluster, err := testcluster.StartControlPlane()
		check(err)
		defer cluster.Stop()
		check(cluster.StartSliceController())
		_, err = cluster.Apply("", testcluster.Node("node-1", testcluster.NodeIP, true))
		check(err)

		b := &bench{Cluster: cluster}
		for _, name := range names {
			if slices.Contains(chosen, name) {
				log.Printf("Measuring %s...", name)
				groups[name](b)
			}
		}
		b.print()
		return 0
	})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	*testcluster.Cluster
	rows []row
}

type row struct {
	measure, ours, peer, target string
	met                         bool
}

func (b *bench) print() {
	fmt.Printf("\n%s/%s, %d cores\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Measure\tk8sreach\tPeer\tTarget\tMet")
	for _, r := range b.rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.measure, r.ours, r.peer, r.target, map[bool]string{true: "yes", false: "NO"}[r.met])
	}
	check(table.Flush())
}

// workspace returns an initialised folder with one provider, which is "k8sreach", "kubernetes", "http" or "time".
func (b *bench) workspace(provider, config string) *testcluster.Workspace {
	return b.workspaceAt(b.Kubeconfig, provider, config)
}

func (b *bench) workspaceAt(kubeconfig, provider, config string) *testcluster.Workspace {
	if provider == "k8sreach" || provider == "kubernetes" {
		config += fmt.Sprintf("\nprovider %q {\n  config_path = %q\n}\n", provider, kubeconfig)
	}
	if provider == "k8sreach" {
		config += "terraform {\n  required_providers {\n    k8sreach = { source = \"k8sreach/k8sreach\" }\n  }\n}\n"
	}
	workspace, err := testcluster.NewWorkspace()
	check(err)
	check(workspace.Write("main.tf", config))
	_, err = workspace.Run("init")
	check(err)
	return workspace
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }
