package diagnose

import (
	"fmt"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

const skipProbes = `If this machine is not meant to reach it, set until = "backends". Otherwise run from inside that network, or set the provider's probe_proxy_url.`

// silentNetwork explains an address from which no server spoke.
func silentNetwork(q *inquiry) *finding {
	if !q.is(endpoint.NameNotFound, endpoint.Unroutable, endpoint.TimedOut, endpoint.Refused, endpoint.Closed, endpoint.NoReply) || len(q.Entrances) == 0 {
		return nil
	}
	entrance, service := q.Entrances[0], q.balancer()
	unreached := q.is(endpoint.Unroutable, endpoint.TimedOut)
	switch {
	case len(q.OpenPorts) > 0:
		return &finding{
			cause: fmt.Sprintf("Port %d was chosen by default and may be the wrong one. These do answer: %s.", entrance.URL.Port, strings.Join(q.OpenPorts, ", ")),
			next:  "Set service_port.",
		}
	case entrance.Via == endpoint.ViaCluster && !q.Site.InCluster && (unreached || q.is(endpoint.NameNotFound)):
		return &finding{cause: "That is an in-cluster address, and Terraform does not run in a pod of this cluster.", next: skipProbes}
	case q.is(endpoint.NameNotFound):
		return q.unresolvedName(entrance)
	case unreached && service != nil && len(service.Spec.LoadBalancerSourceRanges) > 0:
		return &finding{
			cause: fmt.Sprintf("Service %s admits only the loadBalancerSourceRanges %s, which may not include this machine.",
				nameOf(service), message.Printable(endpoint.Enumerate(service.Spec.LoadBalancerSourceRanges), 200)),
			next: `Add this machine's outgoing address to them, or set until = "backends".`,
		}
	case unreached && q.Exposure == endpoint.Internal:
		return &finding{cause: "That is a private address, and this machine probably has no route to it.", next: skipProbes}
	case unreached:
		return &finding{
			cause: "A firewall or security group probably drops the traffic, or a new balancer is not serving yet.",
			next:  `Allow this machine to reach the port, or raise timeout. If it is not meant to reach it, set until = "backends".`,
		}
	case q.is(endpoint.NoReply) && q.Query.Kind == endpoint.KnativeService:
		return &finding{cause: "Knative is probably holding the request while it starts a pod from zero.", next: "Raise probe.timeout above the cold start's length, and timeout with it."}
	}
	return nil
}

func (q *inquiry) unresolvedName(entrance endpoint.Entrance) *finding {
	switch {
	case q.Problem.Advice != "":
		return nil
	case q.Stage == endpoint.StageReachable && entrance.Via == endpoint.ViaCluster:
		return &finding{cause: "The cluster's domain may not be " + q.Site.ClusterDomain + ".", next: "Set the provider's cluster_domain."}
	case q.Stage == endpoint.StageReachable:
		return &finding{
			cause: "The endpoint answers, but its DNS record does not exist yet, or this machine's resolver still remembers that it did not.",
			next:  `Make this wait depend on the record. Set the provider's dns_lookup = "authoritative" to keep early lookups out of the resolver's cache.`,
		}
	case entrance.Via == endpoint.ViaObjectURL && q.Query.Kind == endpoint.KnativeService:
		return &finding{
			cause: "The URL's own host was dialled, because Knative's gateway was not found: " + q.FrontMissing + ".",
			next:  `Set ingress_controller to the gateway's "namespace/name", or create the DNS record first.`,
		}
	case entrance.Addresses[0].IsCloudBalancerName():
		return &finding{cause: "The balancer is probably still being made. Clouds publish its name minutes before it resolves.", next: "Raise timeout."}
	}
	return &finding{cause: "The name may not have been created yet, or be in a private zone that this machine cannot see.", next: skipProbes}
}

// plainCauses need no evidence beyond the observation.
var plainCauses = map[endpoint.Code]finding{
	endpoint.Refused: {
		cause: "Nothing listens there yet. The balancer may still be starting, or the pods may listen on another port or only on localhost.",
		next:  "Compare the Service's targetPort with what the application listens on.",
	},
	endpoint.Closed: {
		cause: "A balancer or proxy probably has no healthy target behind this port yet.",
		next:  "Check its target health, and the Service's targetPort.",
	},
	endpoint.NoReply: {
		cause: "The server may be slow, or speak another protocol than the URL's scheme.",
		next:  "Raise probe.timeout, or set url_scheme or probe.protocol.",
	},
	endpoint.NameElsewhere: {
		cause: "The DNS record probably has an old value, or a resolver still holds one.",
		next:  "Correct the record, or raise timeout above its TTL. If a CDN stands in front, set probe.behind_cdn = true.",
	},
	endpoint.NoRoute: {cause: "Either the controller has not loaded the route, or the application has no page at this path."},
	endpoint.NotYetStable: {
		cause: "It has not passed for long enough. If the timeline shows failures in between, one of several replicas may be failing.",
		next:  "Raise timeout, or ask for less in retry.",
	},
}

func plainCause(q *inquiry) *finding {
	if found, ok := plainCauses[q.Problem.Code]; ok {
		return &found
	}
	return nil
}
