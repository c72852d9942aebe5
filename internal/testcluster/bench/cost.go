//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// clockTick is the unit of the times in /proc, on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

// cost is what a provider uses during one plan.
type cost struct {
	requests int
	// cpu is the sum over the provider's processes, and peakMB the highest resident size of any.
	cpu    time.Duration
	peakMB int
}

// planCost watches a plan that must find no changes to resources.
func (b *bench) planCost(workspace *testcluster.Workspace) (c cost) {
	plan, started := workspace.Command("plan", "-detailed-exitcode"), time.Now()
	check(plan.Start())
	done := make(chan error, 1)
	go func() { done <- plan.Wait() }()
	cpu := map[string]time.Duration{}
	for len(done) == 0 {
		for _, pid := range children(plan.Process.Pid) {
			used, megabytes := providerUsage(pid)
			cpu[pid], c.peakMB = max(cpu[pid], used), max(c.peakMB, megabytes)
		}
		time.Sleep(5 * time.Millisecond)
	}
	check(<-done)
	if c.peakMB == 0 {
		check(fmt.Errorf("no provider process was seen under process %d", plan.Process.Pid))
	}
	for _, used := range cpu {
		c.cpu += used
	}
	requests, err := b.Requests(func(r testcluster.Request) bool { return r.Received.After(started) })
	check(err)
	c.requests = len(requests)
	return c
}

func children(pid int) (pids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

// providerUsage is zero for a process that has ended, or has yet to become the provider and shows the CLI's own memory.
func providerUsage(pid string) (cpu time.Duration, peakMB int) {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	fields := strings.Fields(string(stat))
	if len(fields) < 15 || !strings.HasPrefix(fields[1], "(terraform-prov") {
		return 0, 0
	}
	_, highWaterMark, _ := strings.Cut(string(status), "VmHWM:")
	var user, system, kibibytes int
	_, _ = fmt.Sscan(fields[13]+" "+fields[14]+" "+highWaterMark, &user, &system, &kibibytes)
	return time.Duration(user+system) * clockTick, kibibytes * 1024 / 1e6
}
