package waiter

import (
	"context"
	"net"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// reachPods probes by port-forward, with the Host that the candidate's URL has. all_addresses means every ready pod.
func (a *attempt) reachPods(ctx context.Context, c candidate) (proof, *endpoint.Problem) {
	pods, host := a.seen.Forward.Pods, c.url().Host
	c.group, c.https = a.seen.Forward.Group, nil
	if https, ok := overHTTPS(c.group, a.seen.HTTPS.Forward.Group); ok {
		c.https = &https
	}
	c.secure = c.secure && c.https != nil

	proofs := make([]proof, len(pods))
	try := func(ctx context.Context, i int) (problem *endpoint.Problem) {
		proofs[i], problem = a.ask(ctx, destination{candidate: c, host: host, ip: endpoint.Localhost, dialer: a.podDialer(pods[i])})
		return problem
	}
	if a.request.Probe.AllAddresses {
		problem := tryAll(ctx, len(pods), try)
		return proofs[0], problem
	}
	best, problem := race{stagger: time.Second}.run(ctx, min(len(pods), maxIPs), try)
	return proofs[best], problem
}

func (a *attempt) podDialer(pod resolve.Pod) probe.Dialer {
	forward := func(ctx context.Context, port int) (net.Conn, *endpoint.Problem) {
		conn, err := a.Cluster.DialPod(ctx, pod.ObjectName, port)
		return conn, err.Problem()
	}
	return &probe.PodDialer{Pod: pod.ObjectName, Ports: pod.Ports, Forward: forward}
}
