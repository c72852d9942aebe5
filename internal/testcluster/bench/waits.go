//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const (
	// The samples' events are spread over ten seconds after the first 15, which is one polling period of hashicorp/kubernetes.
	samples   = 15
	firstWait = 15 * time.Second
	spacing   = 10 * time.Second / samples
)

const peerService = `resource "kubernetes_service_v1" "sample" {
  count = %d
  metadata {
    namespace = %q
    name      = "s${count.index}"
  }
  spec {
    type = "LoadBalancer"
    port { port = 80 }
  }
}`

const ourWait = `resource "k8sreach_wait" "sample" {
  count     = %d
  namespace = %q
  name      = "s${count.index}"
}`

func (b *bench) waits() {
	var ours, peer, kubectl, oursListener, peerListener time.Duration
	var oursIdle, peerIdle int
	// All are asleep nearly all the time. Their starts are spaced so that their events do not coincide.
	var running sync.WaitGroup
	for _, measure := range []func(){
		func() { ours = b.afterAddress("ours", b.applying("k8sreach", ourWait)) },
		func() { peer = b.afterAddress("peer", b.applying("kubernetes", peerService)) },
		func() { oursIdle = b.idleRequests("ours-idle", "k8sreach", ourWait) },
		func() { peerIdle = b.idleRequests("peer-idle", "kubernetes", peerService) },
		func() { oursListener = b.afterListener("ours-listener", true) },
		func() { peerListener = b.afterListener("peer-listener", false) },
		func() { kubectl = b.afterAddress("kubectl", b.kubectlWait) },
	} {
		running.Go(measure)
		time.Sleep(1500 * time.Millisecond)
	}
	running.Wait()

	b.rows = append(b.rows,
		row{"Address published to complete", seconds(ours), "kubernetes " + seconds(peer) + ", kubectl wait " + seconds(kubectl), "100 times faster than the first", 100*ours <= peer},
		row{"Listener up to complete", seconds(oursListener), "http " + seconds(peerListener), "under 0.7 s, 10 times faster", oursListener < 700*time.Millisecond && 10*oursListener <= peerListener},
		row{"API requests in a wait's first minute", fmt.Sprint(oursIdle), fmt.Sprint("kubernetes ", peerIdle), "no more", oursIdle <= peerIdle})
}

// contender starts waits for the Services s0, s1... It calls started when they have begun, and returns when each ended.
type contender func(namespace string, count int, started func()) []time.Time

func (b *bench) applying(provider, config string) contender {
	return func(namespace string, count int, started func()) []time.Time {
		return completions(b.workspace(provider, fmt.Sprintf(config, count, namespace)), count, started)
	}
}

// completions applies a workspace, and notes when the CLI reports each instance as complete.
func completions(workspace *testcluster.Workspace, count int, started func()) []time.Time {
	apply := workspace.Command("apply", "-auto-approve", "-json", fmt.Sprint("-parallelism=", samples))
	output, err := apply.StdoutPipe()
	check(err)
	check(apply.Start())
	ended, begin := make([]time.Time, count), sync.OnceFunc(started)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var event struct {
			Type string
			Hook struct {
				Resource struct {
					Key int `json:"resource_key"`
				}
			}
		}
		check(json.Unmarshal(lines.Bytes(), &event))
		switch event.Type {
		case "apply_start":
			begin()
		case "apply_complete":
			ended[event.Hook.Resource.Key] = time.Now()
		case "diagnostic":
			fmt.Fprintln(os.Stderr, lines.Text())
		}
	}
	check(apply.Wait())
	return ended
}

func (b *bench) kubectlWait(namespace string, count int, started func()) []time.Time {
	ended := make([]time.Time, count)
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() {
			check(exec.Command(testcluster.Tool("kubectl"), "--kubeconfig="+b.Kubeconfig, "--cache-dir="+os.TempDir(), "-n", namespace, "wait", "--timeout=2m",
				"--for=jsonpath={.status.loadBalancer.ingress}", fmt.Sprint("service/s", i)).Run())
			ended[i] = time.Now()
		})
	}
	started()
	running.Wait()
	return ended
}

// medianDelay runs the waits, makes each one's event happen, and returns the median time from event to end.
func medianDelay(run func(started func()) []time.Time, event func(i int)) time.Duration {
	happened := make([]time.Time, samples)
	var events sync.WaitGroup
	ended := run(func() {
		for i := range samples {
			events.Go(func() {
				time.Sleep(firstWait + time.Duration(i)*spacing)
				happened[i] = time.Now()
				event(i)
			})
		}
	})
	events.Wait()
	var times []time.Duration
	for i := range samples {
		times = append(times, ended[i].Sub(happened[i]))
	}
	return median(times)
}

// services makes a namespace with Services that have a pod, unless the peer is to create them.
func (b *bench) services(name string, count int) *testcluster.Namespace {
	namespace := b.Namespace(name, check)
	for i := 0; i < count && !strings.HasPrefix(name, "peer"); i++ {
		namespace.Service(fmt.Sprint("s", i), corev1.ServiceTypeLoadBalancer)
		namespace.Pod(fmt.Sprint("s", i))
	}
	return namespace
}

func (b *bench) afterAddress(name string, wait contender) time.Duration {
	namespace, ip := b.services(name, samples), testcluster.PublicIP()
	defer namespace.Close()
	namespace.Serve(ip, 80, testcluster.Greet(name))
	return medianDelay(
		func(started func()) []time.Time { return wait(name, samples, started) },
		func(i int) { namespace.Publish(fmt.Sprint("s", i), ip) })
}

func (b *bench) afterListener(name string, ours bool) time.Duration {
	namespace := b.services(name, samples)
	defer namespace.Close()
	var ips []string
	for i := range samples {
		if ips = append(ips, testcluster.PublicIP()); ours {
			namespace.Publish(fmt.Sprint("s", i), ips[i])
		}
	}
	provider, config := "k8sreach", fmt.Sprintf(ourWait, samples, name)
	if !ours {
		provider, config = "http", fmt.Sprintf("data \"http\" \"sample\" {\n  count = %d\n  url = \"http://${split(\" \", %q)[count.index]}\"\n  retry { attempts = 20 }\n}\n",
			samples, strings.Join(ips, " "))
	}
	return medianDelay(
		func(started func()) []time.Time { return completions(b.workspace(provider, config), samples, started) },
		func(i int) { namespace.Serve(ips[i], 80, testcluster.Greet(name)) })
}

// idleRequests counts the reads of a wait whose address stays away for a minute.
func (b *bench) idleRequests(name, provider, config string) (count int) {
	namespace, ip := b.services(name, 1), testcluster.PublicIP()
	defer namespace.Close()
	namespace.Serve(ip, 80, testcluster.Greet(name))
	var counted sync.WaitGroup
	b.applying(provider, config)(name, 1, func() {
		counted.Go(func() {
			time.Sleep(time.Minute)
			requests, err := b.Requests(func(r testcluster.Request) bool { return r.ObjectRef.Namespace == name && r.Verb != "create" })
			check(err)
			count = len(requests)
			namespace.Publish("s0", ip)
		})
	})
	counted.Wait()
	return count
}
