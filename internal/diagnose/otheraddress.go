package diagnose

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// These rules find a setting that gives the wait another address, with the value that the cluster suggests.

// inClusterAdvice leaves out the probe's setting where no probe is sent.
func (d *diagnosis) inClusterAdvice() message.Text {
	if d.Until <= endpoint.StageBackends {
		return say(`If the URL is for pods, set {from="cluster"}.`)
	}
	return resolve.InClusterAdvice(d.Query, d.Site)
}

func onlyInCluster(d *diagnosis) *finding {
	service, isService := d.Object.(*corev1.Service)
	if !isService || !d.is(endpoint.NotExposed) || d.Until > endpoint.StageBackends {
		return nil
	}
	hasRoute := d.Route.Frontend != nil && len(d.Groups) == 0
	isInside := cmp.Or(service.Spec.Type, corev1.ServiceTypeClusterIP) == corev1.ServiceTypeClusterIP
	if !hasRoute || !isInside || d.Query.From == endpoint.FromCluster {
		return nil
	}
	return &finding{next: say("%s For users outside the cluster, make it a LoadBalancer or NodePort, "+
		"or wait for its Ingress or route.", d.inClusterAdvice())}
}

// declaredAddress finds the address that the user has given to a DNS controller in place of a status.
func declaredAddress(d *diagnosis) *finding {
	lacksAddress := d.is(endpoint.NoStatus, endpoint.AddressUnassigned, endpoint.BalancerPending,
		endpoint.ControllerMissing, endpoint.NoUsableAddress, endpoint.RemoteLoopback, endpoint.NoNodes)
	unreached := d.dropped() && d.overNetwork()
	if !lacksAddress && !unreached {
		return nil
	}
	for _, object := range []kube.Object{d.Object, d.Parent} {
		if object == nil || !d.Query.ExternalAddress.IsZero() {
			continue
		}
		key, addresses := controller.DNSTarget(object.GetAnnotations())
		if len(addresses) == 0 || (d.dialled() && endpoint.Overlap(addresses, d.Groups[0].Addresses)) {
			continue
		}
		return &finding{
			cause: say("The annotation %s of %s sends clients to %s, which no controller publishes for it.",
				key, kube.NameOf(object), addresses[0]),
			next: say("Set {external_address=%q}.", addresses[0]),
		}
	}
	return nil
}

// otherNodeAddress explains a node's address that this machine cannot use, where the node has another.
func otherNodeAddress(d *diagnosis) *finding {
	if !d.dropped() || !d.overNetwork() || !d.Query.ExternalAddress.IsZero() {
		return nil
	}
	nodes := d.nodes()
	i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return slices.Contains(ipsOf(node), d.address()) })
	if i < 0 {
		return nil
	}
	node := nodes[i]
	others := kube.Filter(ipsOf(node), func(ip endpoint.Address) bool {
		return !slices.Contains(d.Groups[0].Addresses, ip) && ip.IP().Is4() == d.address().IP().Is4()
	})
	cause := say("%s is an address of node %s, which this machine probably cannot reach", d.address(), node.Name)
	api := d.apiAddress()
	switch {
	case len(others) > 0:
		return &finding{
			cause:     say("%s; the node also has %s.", cause, others[0]),
			next:      say("Set {external_address=%q}.", others[0]),
			otherwise: say("Allow this machine to reach port %d of the node.", d.Groups[0].URL.Port),
		}
	case d.Site.APIOnLoopback && !d.Site.InPod:
		return &finding{
			cause:     say("%s, as when a local cluster runs in a virtual machine.", cause),
			next:      say(`If a tunnel or a port mapping brings the port here, set {external_address="127.0.0.1"}.`),
			otherwise: d.skipProbes(),
		}
	case d.Exposure == endpoint.Internal && api != d.address() && d.runsAPIServer(node):
		return &finding{
			cause: say("%s; it reaches the API server on that node at %s.", cause, api),
			next:  say("Set {external_address=%q}.", api),
		}
	}
	return nil
}

func ipsOf(node *corev1.Node) []endpoint.Address {
	var texts []string
	for _, address := range node.Status.Addresses {
		texts = append(texts, address.Address)
	}
	return kube.Filter(endpoint.ParseAddresses(texts...), endpoint.Address.IsIP)
}

// runsAPIServer is true if the node has the only API server.
func (d *diagnosis) runsAPIServer(node *corev1.Node) bool {
	lists, _ := kube.EndpointSlices.Select(d.reader, kube.EndpointSlices.Named(metav1.NamespaceDefault, "kubernetes"))
	return slices.ContainsFunc(lists, func(list *discoveryv1.EndpointSlice) bool {
		return len(list.Endpoints) == 1 &&
			endpoint.Overlap(endpoint.ParseAddresses(list.Endpoints[0].Addresses...), ipsOf(node))
	})
}

// otherControllerAddress explains a silent status while the controller's own balancer has another address.
func otherControllerAddress(d *diagnosis) *finding {
	service := d.Controller.Service
	if service == nil || !d.unanswered() || !d.atBalancer() {
		return nil
	}
	var texts []string
	for _, entry := range service.Status.LoadBalancer.Ingress {
		texts = append(texts, entry.IP, entry.Hostname)
	}
	own := endpoint.ParseAddresses(texts...)
	if len(own) == 0 || endpoint.Overlap(own, d.Groups[0].Addresses) {
		return nil
	}
	return &finding{
		cause: say("The status has %s, which may be out of date, since the controller's Service %s is at %s.",
			d.address(), kube.NameOf(service), own[0]),
		next: say("Have the controller publish its Service's address, or set {external_address=%q}.", own[0]),
	}
}

// nameTheController is the clause that says how to give the wait an address where no status has one.
// class is the name of the object's class.
func (d *diagnosis) nameTheController(class string) message.Text {
	services, _ := kube.Services.Select(d.reader, kube.Ref{Sample: true})
	likely := controller.LikelyServices(services, class)
	if len(likely) == 0 {
		return say(`set {ingress_controller} to the "namespace/name" of a Service that exposes the controller, ` +
			`or {external_address}`)
	}
	return say("set {ingress_controller=%q} if that Service exposes the controller, or else {external_address}",
		kube.NameOf(likely[0]))
}

func unfoundController(d *diagnosis) *finding {
	if !d.is(endpoint.ControllerMissing) || d.Query.Controller.Name != "" {
		return nil
	}
	return &finding{next: say("To name the controller, %s.", d.nameTheController(strings.ToLower(d.profile().Name)))}
}

// standInBackend offers to count no backends where the controller answers in their place.
func (d *diagnosis) standInBackend() message.Text {
	if !d.is(endpoint.NoBackends) || d.Object == nil {
		return message.Text{}
	}
	setting, has := d.profile().StandInBackend(d.Object.GetAnnotations())
	if !has {
		return message.Text{}
	}
	return say("%s serves while the Service is empty. If its answer will do, set {min_backends=0}.", setting)
}
