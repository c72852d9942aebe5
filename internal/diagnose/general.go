package diagnose

import (
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

var noRoute = finding{
	cause: say("Either the controller has not loaded the route, or the application has no page at this path."),
}

// plainCauses need no evidence beyond the observation.
var plainCauses = map[endpoint.Code]finding{
	endpoint.Refused: {
		cause: say("Nothing listens at the address yet: the balancer may still be starting, " +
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
		cause: say("It has not passed for long enough; failures in between may mean that one of several replicas fails."),
		next:  say("Raise {timeout}, or ask for less in {retry.successes} and {retry.stable_for}."),
	},
}

func plainCause(d *diagnosis) *finding {
	switch {
	case d.is(endpoint.Refused, endpoint.Closed) && !d.overNetwork():
		return &finding{
			cause: say("Nothing serves that port at 127.0.0.1 in the pod, which is where a port-forward arrives."),
			next: say("Compare the Service's targetPort with what the application listens on. " +
				"It must not bind only the pod's address."),
		}
	case d.is(endpoint.Refused) && d.dialled() && d.behindProxy():
		return &finding{
			cause: say("Neither the controller nor a balancer listens on port %d of %s yet.",
				d.Groups[0].URL.Port, d.address()),
			next: say("Check that the controller runs, and is exposed on that address and port."),
		}
	}
	if found, ok := plainCauses[d.Problem.Code]; ok {
		return &found
	}
	return nil
}
