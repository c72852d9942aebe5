package reach

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

const (
	otherPortTime = time.Second
	maxOtherPorts = 16
)

// OtherOpenPorts lists the Service's other ports that accept connections, after a failure at the one chosen by default.
func (e Endpoint) OtherOpenPorts(
	ctx context.Context, resolution resolve.Resolution, failure *endpoint.Problem,
) []string {
	noServerSpoke := failure.Is(endpoint.Refused, endpoint.TimedOut, endpoint.Closed, endpoint.NoReply)
	portWasChosen := e.Query.ServicePort != "" || e.Query.ProbePort != ""
	if !noServerSpoke || portWasChosen || e.Query.ThroughAPI {
		return nil
	}
	if len(resolution.Groups) == 0 || resolution.Route.Frontend.Service == nil {
		return nil
	}
	group := resolution.Groups[0]
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(group.URLs)), func(name string) bool {
		url := group.URLs[name]
		return url == group.URL || url.Scheme == "udp" || url.Scheme == "sctp"
	})
	if len(names) == 0 {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, otherPortTime)
	defer cancel()
	ips := group.Addresses[:1]
	if !ips[0].IsIP() {
		ips, _ = e.Network.Lookup(ctx, ips[0], e.Query.Family)
	}
	if len(ips) == 0 {
		return nil
	}
	options := probe.Options{Protocol: probe.TCP, Timeout: otherPortTime}
	problems := tryAll(ctx, min(len(names), maxOtherPorts), func(ctx context.Context, i int) *endpoint.Problem {
		return e.Network.Probe(ctx, probe.Target{Address: ips[0], URL: group.URLs[names[i]]}, options).Problem
	})
	var open []string
	for i, problem := range problems {
		if problem == nil {
			open = append(open, fmt.Sprintf("%s (%d)", names[i], group.URLs[names[i]].Port))
		}
	}
	return open
}
