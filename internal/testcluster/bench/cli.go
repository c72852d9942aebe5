//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

// commandLine times the end of a wait from the moment that the address is published. Only ours then probes it.
func (b *bench) commandLine() {
	var ours, kubectl time.Duration
	var running sync.WaitGroup
	running.Go(func() { ours = b.afterAddress("command-line", b.commandLineWait) })
	// Each one's events fall between the other's.
	time.Sleep(2*spacing + spacing/2)
	running.Go(func() { kubectl = b.afterAddress("command-line-peer", b.kubectlWait) })
	running.Wait()
	b.rows = append(b.rows, row{
		"Address published to the command's exit", seconds(ours), "kubectl wait " + seconds(kubectl),
		"within 20 ms, probe included", ours <= kubectl+20*time.Millisecond,
	})
}

func (b *bench) commandLineWait(namespace string, count int, started func()) []time.Time {
	ended := make([]time.Time, count)
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() {
			check(exec.Command(os.Getenv("K8SREACH_PROVIDER"), "wait", "--kubeconfig="+b.Kubeconfig, "-n", namespace, "--timeout=2m",
				fmt.Sprint("service/s", i)).Run())
			ended[i] = time.Now()
		})
	}
	started()
	running.Wait()
	return ended
}
