package lifecycle

import (
	"context"
	"fmt"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/waiter"
)

// cloud is one LoadBalancer Service with one pod, and the network in front of it.
type cloud struct {
	waiter.Cluster
	waiter.Network
	// portName is "http", or a name that gives no hint of the scheme.
	portName    string
	generation  int
	published   []string
	nameLeadsTo string
	image       string
	gone        bool
	down        bool
	secondPort  bool
}

const balancerName = "lb.example.test"

func (c *cloud) Site() (endpoint.Site, error) {
	return endpoint.Site{Server: "https://api.test", ClusterDomain: "cluster.local"}, nil
}

func (c *cloud) Open(context.Context, kube.Purpose) kube.View {
	if c.gone {
		return kubetest.New()
	}
	ports := "{name: " + c.portName + ", port: 7001}"
	if c.secondPort {
		ports += ", {name: peers, port: 7002}"
	}
	var status []string
	for _, address := range c.published {
		status = append(status, "{hostname: "+address+"}")
	}
	id := fmt.Sprintf("default/web, uid: web-%d", c.generation)
	slice := kubetest.Slice("web", c.portName, "{addresses: [10.1.0.1], targetRef: {kind: Pod, name: web}}")
	return kubetest.New(
		kubetest.Service(id, "type: LoadBalancer, ports: ["+ports+"]", status...),
		kubetest.Object("v1", "Pod", "default/web", fmt.Sprintf("spec: {containers: [{image: %q}]}", c.image)),
		strings.Replace(slice, `"shop"`, "default", 1))
}

func (c *cloud) Proxied() bool { return false }

func (c *cloud) Lookup(context.Context, endpoint.Address, endpoint.Family) ([]endpoint.Address, *endpoint.Problem) {
	return endpoint.ParseAddresses(c.nameLeadsTo), nil
}

func (c *cloud) Probe(context.Context, probe.Target, probe.Options) probe.Result {
	if c.down {
		return probe.Result{Problem: endpoint.Problemf(endpoint.Refused, "the connection was refused")}
	}
	return probe.Result{}
}

func (c *cloud) exposure() endpoint.Exposure {
	ips := strings.ReplaceAll(strings.Join(c.published, " "), balancerName, c.nameLeadsTo)
	return endpoint.ExposureOf(endpoint.ParseAddresses(strings.Fields(ips)...))
}

func (c *cloud) ports() int {
	if c.secondPort {
		return 2
	}
	return 1
}
