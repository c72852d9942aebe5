package wait

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// exposurePatience is how long a lookup may delay a result that only reports the exposure.
const exposurePatience = 2 * time.Second

// isInCluster is true for cluster IPs and names. Some clouds take cluster IPs from public ranges, but route them nowhere.
func (a *attempt) isInCluster(entrance endpoint.Entrance) bool {
	first := entrance.Addresses[0]
	return entrance.Via == endpoint.ViaCluster && (first.IsIP() || first.InClusterDomain(a.site.ClusterDomain))
}

// exposureOf judges an entrance, waiting at most patience for its names.
func (a *attempt) exposureOf(ctx context.Context, entrance endpoint.Entrance, patience time.Duration) endpoint.Exposure {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	exposure, _, _ := a.judgeExposure(ctx, entrance)
	return exposure
}

// judgeExposure also returns the addresses it judged by, and why the exposure is unknown if it is.
func (a *attempt) judgeExposure(ctx context.Context, entrance endpoint.Entrance) (endpoint.Exposure, []endpoint.Address, *endpoint.Problem) {
	if a.isInCluster(entrance) {
		return endpoint.Internal, entrance.Addresses, nil
	}
	if exposure := endpoint.ExposureOf(entrance.Addresses); exposure != endpoint.UnknownExposure {
		return exposure, entrance.Addresses, nil
	}
	var resolved []endpoint.Address
	var unresolved *endpoint.Problem
	for _, address := range entrance.Addresses {
		ips, problem := a.names.ips(ctx, address)
		if problem != nil {
			ips, unresolved = []endpoint.Address{address}, cmp.Or(unresolved, problem)
		}
		resolved = append(resolved, ips...)
	}
	return endpoint.ExposureOf(resolved), resolved, unresolved
}

// guard applies expect_exposure to one entrance.
func (a *attempt) guard(ctx context.Context, entrance endpoint.Entrance) *endpoint.Problem {
	if a.spec.Expect == "" {
		return nil
	}
	exposure, addresses, unresolved := a.judgeExposure(ctx, entrance)
	if exposure == a.spec.Expect {
		return nil
	}
	if exposure == endpoint.UnknownExposure {
		problem := *unresolved
		problem.Text += ", so expect_exposure cannot be checked"
		return &problem
	}

	a.stage, a.exposure = endpoint.StageAddress, exposure
	telling := withExposure(addresses, exposure)
	if name := entrance.Addresses[0]; !name.IsIP() && !name.IsLoopback() {
		telling = name.String() + " resolves to " + telling
	}
	problem := endpoint.Pending(endpoint.WrongExposure, "the endpoint is %s (%s), but expect_exposure is %q", exposure, telling, a.spec.Expect)
	// If the object asks for the right exposure, this address may be that of a balancer on its way out.
	if setting, ok := a.seen.Settings.Requested(); !ok || setting.Asks != a.spec.Expect {
		problem.GiveUpAfter(0)
	}
	return problem
}

func withExposure(addresses []endpoint.Address, exposure endpoint.Exposure) string {
	return endpoint.Enumerate(endpoint.Strings(slices.DeleteFunc(slices.Clone(addresses), func(address endpoint.Address) bool {
		return address.IsIP() && address.Exposure() != exposure || !address.IsIP() && exposure == endpoint.Public
	})))
}

// guarded applies expect_exposure before backends and probes. One public way in makes an
// endpoint public; and where public is expected, only a public address may become the result.
func (a *attempt) guarded(ctx context.Context, candidates []candidate) ([]candidate, *endpoint.Problem) {
	var passed []candidate
	var first *endpoint.Problem
	for _, c := range candidates {
		problem := a.guard(ctx, c.entrance)
		if problem != nil && a.spec.Expect == endpoint.Internal {
			return nil, problem
		}
		if first = cmp.Or(first, problem); problem == nil && (a.spec.Expect != endpoint.Public || a.isPublic(ctx, c.address)) {
			passed = append(passed, c)
		}
	}
	if len(passed) == 0 {
		return nil, first
	}
	return passed, nil
}

func (a *attempt) isPublic(ctx context.Context, address endpoint.Address) bool {
	ips, _ := a.names.ips(ctx, address)
	return endpoint.ExposureOf(ips) == endpoint.Public
}

func (a *attempt) warnOfExposure(found *Found) {
	if setting, ok := a.seen.Settings.Requested(); ok && setting.Asks == endpoint.Internal && found.Exposure == endpoint.Public {
		a.warn("%s", strings.Join(append([]string{
			"The endpoint is public (" + found.Address.String() + "), although " + setting.String() + " asks for an internal one. " +
				`Set expect_exposure = "internal" to make this an error.`,
		}, a.seen.Settings.Remarks()...), " "))
	}
	if found.Exposure == endpoint.Public && found.Address.Exposure() == endpoint.Internal {
		a.warn("The result is the internal address %s, although the endpoint also has a public one. Set address_scope to choose.", found.Address)
	}
	if a.spec.Expect == endpoint.Internal && found.Via != endpoint.ViaCluster && endpoint.ExposureOf(a.seen.Dropped) == endpoint.Public {
		a.warn("The address filters left only internal addresses, but the endpoint is also published at %s.", withExposure(a.seen.Dropped, endpoint.Public))
	}
}
