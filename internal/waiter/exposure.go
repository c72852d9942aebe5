package waiter

import (
	"cmp"
	"context"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// exposureLimit is how long a lookup may delay a result that only reports the exposure.
const exposureLimit = 2 * time.Second

func areOpposite(a, b endpoint.Exposure) bool {
	return (a == endpoint.Public && b == endpoint.Internal) || (a == endpoint.Internal && b == endpoint.Public)
}

// isInCluster is true for cluster IPs and names. Some clouds take cluster IPs from public ranges, but route them nowhere.
func (a *attempt) isInCluster(group endpoint.Group) bool {
	first := group.Addresses[0]
	return group.Via == endpoint.ViaCluster && (first.IsIP() || first.InClusterDomain(a.site.ClusterDomain))
}

// isInternal reports whether traffic to a candidate stays off the internet, which matters only to a probe with credentials.
func (a *attempt) isInternal(ctx context.Context, c candidate) bool {
	if !a.request.Probe.HasSecrets() {
		return false
	}
	exposure, _, _ := a.exposureAt(ctx, c.address)
	return exposure == endpoint.Internal || a.isInCluster(c.group)
}

// exposureAt judges one address. It also returns the addresses it judged by, and why the exposure is unknown if it is.
func (a *attempt) exposureAt(ctx context.Context, address endpoint.Address) (endpoint.Exposure, []endpoint.Address, *endpoint.Problem) {
	if controller.Undialable(address) != "" {
		return endpoint.Public, []endpoint.Address{address}, nil
	}
	ips, problem := a.names.ofBothFamilies(ctx, address)
	ips = controller.TellingIPs(address, ips)
	return endpoint.ExposureOf(ips), ips, problem
}

// judgeExposure is exposureAt for a group: one public address makes it public.
func (a *attempt) judgeExposure(ctx context.Context, group endpoint.Group) (endpoint.Exposure, []endpoint.Address, *endpoint.Problem) {
	if a.isInCluster(group) {
		return endpoint.Internal, group.Addresses, nil
	}
	if exposure := endpoint.ExposureOf(group.Addresses); exposure != endpoint.UnknownExposure {
		return exposure, withExposure(group.Addresses, exposure), nil
	}
	var internal []endpoint.Address
	var unresolved *endpoint.Problem
	for _, address := range group.Addresses {
		exposure, ips, problem := a.exposureAt(ctx, address)
		if exposure == endpoint.Public {
			return exposure, withExposure(ips, exposure), nil
		}
		internal, unresolved = append(internal, ips...), cmp.Or(unresolved, problem)
	}
	if unresolved != nil {
		return endpoint.UnknownExposure, nil, unresolved
	}
	return endpoint.Internal, internal, nil
}

func withExposure(addresses []endpoint.Address, exposure endpoint.Exposure) []endpoint.Address {
	return kube.Filter(addresses, func(address endpoint.Address) bool { return address.Exposure() == exposure })
}

// exposureOf judges a group, waiting at most limit for its names.
func (a *attempt) exposureOf(ctx context.Context, group endpoint.Group, limit time.Duration) endpoint.Exposure {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	exposure, _, _ := a.judgeExposure(ctx, group)
	return exposure
}

// guarded applies expect_exposure before backends and probes. One public way in makes an
// endpoint public; and where public is expected, only a public address may become the result.
func (a *attempt) guarded(ctx context.Context, candidates []candidate) ([]candidate, *endpoint.Problem) {
	if a.request.Expect == "" {
		return candidates, nil
	}
	var passed []candidate
	var first *endpoint.Problem
	for _, c := range candidates {
		problem := a.guard(ctx, c)
		if problem == nil {
			passed = append(passed, c)
			continue
		}
		first, a.rejected = cmp.Or(first, problem), append(a.rejected, rejection{c, problem})
		if a.request.Expect == endpoint.Internal {
			return nil, problem
		}
	}
	if len(passed) == 0 {
		return nil, first
	}
	return passed, a.guardWaysIn(ctx)
}

// guardWaysIn fails on a public way in that is no candidate, and waits while the exposure of one is unknown.
func (a *attempt) guardWaysIn(ctx context.Context) *endpoint.Problem {
	var unknown *endpoint.Problem
	for _, way := range a.seen.WaysIn {
		unknown = cmp.Or(unknown, way.Unknown)
		if len(way.Addresses) == 0 {
			continue
		}
		exposure, telling, unresolved := a.judgeExposure(ctx, endpoint.Group{Addresses: way.Addresses})
		if exposure == endpoint.Public {
			a.stage, a.exposure = endpoint.StageAddress, exposure
			return endpoint.Problemf(endpoint.PublicWayIn, `the endpoint is also public through %s (%s), but {expect_exposure} is "internal"`,
				way.Through, message.List(telling)).
				Advise("Close that way in. If it is meant to be public too, remove {expect_exposure}, " +
					`and set {address_scope="internal"} to keep the internal address as the result.`)
		}
		unknown = cmp.Or(unknown, unresolved)
	}
	if unknown == nil {
		return nil
	}
	problem := *unknown
	problem.Text = message.Textf("%s, so {expect_exposure} cannot be checked", problem.Text)
	return &problem
}

// unintendedExposure is the problem of a public balancer that the object asked to be internal, unless the user has chosen.
func (a *attempt) unintendedExposure(found *Found) *endpoint.Problem {
	setting := a.seen.AsksForInternal
	userHasChosen := a.request.Expect != "" || a.request.Query.Scope != ""
	if setting == nil || userHasChosen || found.Via != endpoint.ViaLoadBalancer || found.Exposure != endpoint.Public {
		return nil
	}
	a.stage, a.exposure = endpoint.StageAddress, found.Exposure
	return endpoint.Problemf(endpoint.OldExposure, "the endpoint is public (%s), although %s asks for an internal one", found.Address, *setting)
}

func (a *attempt) guard(ctx context.Context, c candidate) *endpoint.Problem {
	expect := a.request.Expect
	exposure, telling, unresolved := a.judgeExposure(ctx, c.group)
	if exposure == expect && expect == endpoint.Public {
		var own endpoint.Exposure
		own, _, unresolved = a.exposureAt(ctx, c.address)
		if own == endpoint.Internal {
			return endpoint.Problemf(endpoint.NoUsableAddress, `%s is internal, but {expect_exposure} is "public"`, c.address)
		}
	}
	switch {
	case unresolved != nil:
		problem := *unresolved
		problem.Text = message.Textf("%s, so {expect_exposure} cannot be checked", problem.Text)
		return &problem
	case exposure == expect:
		return nil
	}

	a.stage, a.exposure = endpoint.StageAddress, exposure
	name := c.group.Addresses[0]
	shown := message.Or(message.List(telling), message.Textf("%s", name))
	if !name.IsIP() && !name.IsLoopback() && len(telling) > 0 {
		shown = message.Textf("%s resolves to %s", name, shown)
	}
	code := endpoint.WrongExposure
	if setting, ok := a.seen.Settings.Requested(); ok && setting.Asks == expect {
		code = endpoint.OldExposure
	}
	return endpoint.Problemf(code, "the endpoint is %s (%s), but {expect_exposure} is %q", exposure, shown, expect)
}

func (a *attempt) warnOfExposure() {
	found, request := a.found, a.request
	if found.Exposure == endpoint.Public && found.Address.Exposure() == endpoint.Internal {
		a.warn("The result is the internal address %s, although the endpoint also has a public one. Set {address_scope} to choose.",
			found.Address)
	}
	hidden := withExposure(a.seen.Dropped, endpoint.Public)
	if request.Expect == endpoint.Internal && found.Via == endpoint.ViaNodePort && len(hidden) > 0 {
		a.warn("The nodes also have public addresses (%s). Only their firewall decides whether the node port is open there.",
			message.List(hidden))
	}
}
