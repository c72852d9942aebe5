package diagnose

import (
	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// skipProbes is the next step for an endpoint that this machine cannot reach.
func (d *diagnosis) skipProbes() message.Text {
	const others = `If this machine is not meant to reach it, set {until="backends"}. ` +
		`Otherwise run from inside that network, or set {provider.probe_proxy_url}.`
	switch {
	case d.Until == endpoint.StageLive || d.Groups[0].Via == endpoint.ViaObjectURL:
	case d.balancer() != nil:
		return say(`Set {probe.through="api_server"} to probe its pods through the API server. ` + others)
	case !d.Route.Frontend.Profile.IsCloudBalancer():
		return say(`Set {probe.through="api_server"}, with {ingress_controller} as the "namespace/name" ` +
			`of the controller's Service, to probe its pods through the API server. ` + others)
	}
	return say(others)
}

// silentNetwork explains an address from which no server spoke.
func silentNetwork(d *diagnosis) *finding {
	unresolved := d.is(endpoint.NameNotFound, endpoint.LookupFailed)
	unreached := d.is(endpoint.Unroutable, endpoint.TimedOut)
	isSilent := unresolved || unreached || d.is(endpoint.Refused, endpoint.Closed, endpoint.NoReply)
	dialsAddress := len(d.Groups) > 0 && !d.Query.ThroughAPI && d.Route.Verify == nil
	if !isSilent || !dialsAddress {
		return nil
	}
	group := d.Groups[0]
	service := d.balancer()
	isOnlyForPods := group.Via == endpoint.ViaCluster && !d.Site.InCluster
	switch {
	case len(d.OpenPorts) > 0:
		return &finding{
			cause: say("Port %d was chosen by default and may be the wrong one. These do answer: %s.",
				group.URL.Port, message.List(d.OpenPorts)),
			next: say("Set {service_port}."),
		}
	case isOnlyForPods && (unreached || unresolved):
		return &finding{
			cause: say("That is an in-cluster address, and this wait does not run in a pod of this cluster."),
			next:  d.skipProbes(),
		}
	case d.is(endpoint.NameNotFound):
		return d.unresolvedName(group)
	case unreached && service != nil && len(service.Spec.LoadBalancerSourceRanges) > 0:
		return &finding{
			cause: say("Service %s admits only the loadBalancerSourceRanges %s, which may not include this machine.",
				kube.NameOf(service), message.List(service.Spec.LoadBalancerSourceRanges)),
			next: say(`Add this machine's outgoing address to them, or set {until="backends"}.`),
		}
	case unreached && d.Exposure == endpoint.Internal:
		return &finding{
			cause: say("That is a private address, and this machine probably has no route to it."),
			next:  d.skipProbes(),
		}
	case unreached:
		return &finding{
			cause: say("A firewall or security group probably drops the traffic, or a new balancer is not serving yet."),
			next: say(`Allow this machine to reach the port, or raise {timeout}. ` +
				`If it is not meant to reach it, set {until="backends"}.`),
		}
	}
	return nil
}

func (d *diagnosis) unresolvedName(group endpoint.Group) *finding {
	setting, hasOwnName := d.balancerSettings().StatusHostname()
	switch {
	case hasOwnName && d.Stage < endpoint.StageReachable:
		return &finding{
			cause: say("%s puts that name into the status in place of the balancer's address. "+
				"The name waits for its DNS record, and the record waits for this address.", setting),
			next: say("Remove the annotation until the record exists, " +
				"or create the record from the cloud's own balancer resource."),
		}
	case d.Stage == endpoint.StageReachable && group.Via == endpoint.ViaCluster:
		return &finding{
			cause: say("The cluster's domain may not be %s.", d.Site.ClusterDomain),
			next:  say("Set {provider.cluster_domain}."),
		}
	case d.Stage == endpoint.StageReachable:
		return &finding{
			cause: say("The endpoint answers, but its DNS record does not exist yet, " +
				"or this machine's resolver still remembers that it did not."),
			next: say(`Create the record before this wait starts. ` +
				`Set {provider.dns_lookup="authoritative"} to keep early lookups out of the resolver's cache.`),
		}
	case controller.IsBalancerName(group.Addresses[0]):
		return &finding{
			cause: say("The balancer is probably still being made. Clouds publish its name minutes before it resolves."),
			next:  say("Raise {timeout}."),
		}
	}
	return &finding{
		cause: say("The name may not have been created yet, or be in a private zone that this machine cannot see."),
		next:  d.skipProbes(),
	}
}

// proxyProtocol explains a server that hangs up on, or cannot read,
// a probe that came without the balancer's PROXY header.
func proxyProtocol(d *diagnosis) *finding {
	setting, asks := d.balancerSettings().ProxyProtocol()
	brokeOff := d.is(endpoint.Closed, endpoint.NoReply, endpoint.WrongProtocol, endpoint.TLSFailed)
	if !asks || !brokeOff || len(d.Groups) == 0 {
		return nil
	}
	if d.Groups[0].Via == endpoint.ViaLoadBalancer && !d.Query.ThroughAPI && !d.Site.InCluster {
		return &finding{
			cause: say("%s has the balancer send the PROXY protocol. "+
				"Either the pods do not expect it, or the balancer has no healthy target yet.",
				setting),
			next: say("Check that the balancer and the pods agree on the PROXY protocol, then the balancer's target health."),
		}
	}
	return &finding{
		cause: say("%s asks for the PROXY protocol, so the pods probably expect a header that only the balancer sends, "+
			"and this probe bypassed it.", setting),
		next: say(`Probe the balancer's own address from outside the cluster, or set {until="backends"}.`),
	}
}

var noRoute = finding{
	cause: say("Either the controller has not loaded the route, or the application has no page at this path."),
}

// plainCauses need no evidence beyond the observation.
var plainCauses = map[endpoint.Code]finding{
	endpoint.Refused: {
		cause: say("Nothing listens there yet. The balancer may still be starting, " +
			"or the pods may listen on another port or only on localhost."),
		next: say("Compare the Service's targetPort with what the application listens on."),
	},
	endpoint.Closed: {
		cause: say("A balancer or proxy probably has no healthy target behind this port yet."),
		next:  say("Check its target health, and the Service's targetPort."),
	},
	endpoint.NoReply: {
		cause: say("The server may be slow, or speak another protocol than the URL's scheme."),
		next:  say("Raise {probe.timeout}, or set {url_scheme} or {probe.protocol}."),
	},
	endpoint.NameElsewhere: {
		cause: say("The DNS record probably has an old value, or a resolver still holds one."),
		next: say("Correct the record, or raise {timeout} above its TTL. " +
			"If a CDN stands in front, set {probe.behind_cdn=true}."),
	},
	endpoint.NameShared: {
		cause: say("Either the DNS record still has an old value, or the name is meant to lead to several endpoints."),
		next: say("If it is shared, as between clusters, set {probe.shared_name=true}. " +
			"Otherwise correct the record, or raise {timeout} above its TTL."),
	},
	endpoint.NoRoute:       noRoute,
	endpoint.StockNotFound: noRoute,
	endpoint.NotYetStable: {
		cause: say("It has not passed for long enough. If the timeline shows failures in between, " +
			"one of several replicas may be failing."),
		next: say("Raise {timeout}, or ask for less in {retry.successes} and {retry.stable_for}."),
	},
}

func plainCause(d *diagnosis) *finding {
	if d.is(endpoint.Refused, endpoint.Closed) && (d.Query.ThroughAPI || d.Route.Verify != nil) {
		return &finding{
			cause: say("Nothing serves that port at 127.0.0.1 in the pod, which is where a port-forward arrives."),
			next: say("Compare the Service's targetPort with what the application listens on. " +
				"It must not bind only the pod's address."),
		}
	}
	if found, ok := plainCauses[d.Problem.Code]; ok {
		return &found
	}
	return nil
}
