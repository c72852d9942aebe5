package diagnose

import (
	"cmp"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// skipProbes is the next step for an endpoint that this machine cannot reach.
func (d *diagnosis) skipProbes() message.Text {
	const others = `If this machine is not meant to reach it, set {until="backends"}. ` +
		`Otherwise run from inside that network, or set {provider.probe_proxy_url}.`
	switch {
	case d.Until == endpoint.StageLive || d.Groups[0].Via == endpoint.ViaObjectURL:
	case d.balancer() != nil:
		return say(`Set {probe.through="api_server"} to probe its pods through the API server. ` + others)
	case !d.profile().IsCloudBalancer():
		return say(`Set {probe.through="api_server"}, with {ingress_controller} as the "namespace/name" of the ` +
			`controller's Service, to probe its pods through the API server. ` + others)
	}
	return say(others)
}

// address is the first of those that were dialled.
func (e Evidence) address() endpoint.Address { return e.Groups[0].Addresses[0] }

func outsideTheCluster(d *diagnosis) *finding {
	unreached := d.is(endpoint.Unroutable, endpoint.TimedOut, endpoint.NameNotFound, endpoint.LookupFailed)
	if !unreached || len(d.Groups) == 0 || !d.overNetwork() {
		return nil
	}
	if d.Groups[0].Via != endpoint.ViaCluster || d.Site.InCluster {
		return nil
	}
	return &finding{
		cause: say("%s is an in-cluster address, and this wait does not run in a pod of this cluster.", d.address()),
		next:  d.skipProbes(),
	}
}

func unresolvedName(d *diagnosis) *finding {
	if !d.is(endpoint.NameNotFound) || len(d.Groups) == 0 || !d.overNetwork() {
		return nil
	}
	if found := knativeNetwork(d); found != nil {
		return found
	}
	setting, hasOwnName := d.balancerSettings().StatusHostname()
	switch {
	case hasOwnName && d.Stage < endpoint.StageReachable:
		return &finding{
			cause: say("%s puts that name into the status in place of the balancer's address, "+
				"so the name waits for its DNS record and the record waits for the address.", setting),
			next: say("Remove the annotation until the record exists, " +
				"or create the record from the cloud's own balancer resource."),
		}
	case d.Stage == endpoint.StageReachable && d.Groups[0].Via == endpoint.ViaCluster:
		return &finding{
			cause: say("The cluster's domain may not be %s.", d.Site.ClusterDomain),
			next:  say("Set {provider.cluster_domain}."),
		}
	case d.Stage == endpoint.StageReachable:
		return &finding{
			cause: say("The endpoint answers, but its DNS record does not exist yet, " +
				"or this machine's resolver still remembers that it did not."),
			next: say(`Create the record before this wait starts. Set {provider.dns_lookup="authoritative"} ` +
				`to keep early lookups out of the resolver's cache.`),
		}
	case controller.IsBalancerName(d.address()):
		return &finding{
			cause: say("The balancer is probably still being made; clouds publish its name minutes before it resolves."),
			next:  say("Raise {timeout}."),
		}
	}
	return &finding{
		cause: say("The name %s may not have been created yet, or be in a private zone that this machine cannot see.",
			d.address()),
		next: d.skipProbes(),
	}
}

func otherOpenPort(d *diagnosis) *finding {
	if len(d.OpenPorts) == 0 || len(d.Groups) == 0 {
		return nil
	}
	name, _, _ := strings.Cut(d.OpenPorts[0], " ")
	return &finding{
		cause: say("Port %d was chosen by default and may be the wrong one, since these do answer: %s.",
			d.Groups[0].URL.Port, message.List(d.OpenPorts)),
		next: say("Set {service_port=%q}, or name another port.", name),
	}
}

// apiAddress is the host of the API server's URL, which this machine is known to reach.
func (e Evidence) apiAddress() endpoint.Address {
	address, _ := endpoint.ParseAddress(endpoint.ParseURL(e.Site.Server).Host)
	return address
}

// distantPrivateAddress leaves out an address next to the API server's, whose network this machine can reach.
func distantPrivateAddress(d *diagnosis) *finding {
	if !d.dropped() || !d.overNetwork() || d.Exposure != endpoint.Internal {
		return nil
	}
	const neighbourBits = 24
	api := d.apiAddress()
	network, _ := api.IP().Prefix(neighbourBits)
	isNeighbour := api.IP().Is4() && network.Contains(d.address().IP())
	if isNeighbour || d.Site.InCluster {
		return nil
	}
	return cmp.Or(sourceRanges(d), silentAddress(d))
}

// silentAddress is the general advice for dropped packets.
func silentAddress(d *diagnosis) *finding {
	if !d.is(endpoint.Unroutable, endpoint.TimedOut) || len(d.Groups) == 0 || !d.overNetwork() {
		return nil
	}
	if d.Exposure == endpoint.Internal {
		return &finding{
			cause: say("%s is a private address, and this machine probably has no route to it.", d.address()),
			next:  d.skipProbes(),
		}
	}
	return &finding{
		cause: say("A firewall or security group probably drops the traffic to %s, or a new balancer is not serving yet.",
			d.address()),
		next: say(`Allow this machine to reach the port, or raise {timeout}. ` +
			`If it is not meant to reach it, set {until="backends"}.`),
	}
}
