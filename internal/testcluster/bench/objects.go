//go:build linux

package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const ourObjectWait = `resource "k8sreach_wait_object" "sample" {
  count       = %d
  api_version = "v1"
  kind        = "Service"
  namespace   = %q
  name        = "s${count.index}"
  fields      = { "{.status.loadBalancer.ingress}" = "*" }
}`

const ourURLWait = `resource "k8sreach_wait_url" "sample" {
  count = %d
  url   = "http://${split(" ", %q)[count.index]}"
}`

// objectsAndURLs times the two small types beside what users have in their place.
func (b *bench) objectsAndURLs() {
	var object, kubectl, url, http time.Duration
	var running sync.WaitGroup
	for _, measure := range []func(){
		func() { object = b.afterAddress("object", b.applying("k8sreach", ourObjectWait)) },
		func() { url = b.afterSite("url") },
		func() { http = b.afterListener("peer-url", false) },
		func() { kubectl = b.afterAddress("object-peer", b.kubectlWait) },
	} {
		running.Go(measure)
		time.Sleep(1500 * time.Millisecond)
	}
	running.Wait()
	b.rows = append(b.rows,
		row{
			"Object's field set to complete", seconds(object), "kubectl wait " + seconds(kubectl),
			"within 20 ms", object <= kubectl+20*time.Millisecond,
		},
		row{"URL up to complete", seconds(url), "http " + seconds(http), "10 times faster", 10*url <= http})
}

func (b *bench) afterSite(name string) time.Duration {
	namespace := b.Namespace(name, check)
	defer namespace.Close()
	var ips []string
	for range samples {
		ips = append(ips, testcluster.PublicIP())
	}
	workspace := b.workspace("k8sreach", fmt.Sprintf(ourURLWait, samples, strings.Join(ips, " ")))
	return medianDelay(
		func(started func()) []time.Time { return completions(workspace, samples, started) },
		func(i int) { namespace.Serve(ips[i], 80, testcluster.Greet(name)) })
}
