package waiter

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// answers has the addresses that were probed for the DNS record. An address that answered has a nil problem.
type answers map[endpoint.Address]*endpoint.Problem

func (a answers) failed() []endpoint.Address {
	var failed []endpoint.Address
	for _, address := range slices.SortedFunc(maps.Keys(a), endpoint.Address.Compare) {
		if a[address] != nil {
			failed = append(failed, address)
		}
	}
	return failed
}

// probesRecord is false where the probes did not go to the record's addresses, or already went to all of them.
func (a *attempt) probesRecord(winner candidate) bool {
	overNetwork := a.seen.Route.Verify == nil && !a.request.Query.ThroughAPI
	return overNetwork && !a.request.Probe.AllAddresses && winner.group.Via != endpoint.ViaCluster
}

func (a *attempt) startEarlyProbes(ctx context.Context, first candidate) *earlyProbes {
	var others []endpoint.Address
	if a.probesRecord(first) {
		others = slices.DeleteFunc(first.unprobed(a.seen), func(address endpoint.Address) bool { return address == first.address })
	}
	return startEarlyProbes(ctx, first, others, a.reachCandidate)
}

// checkRecord probes the other IP addresses of the winner's DNS record, so that it holds only those that answer.
// An address that fails gets the settling time, and is then left out.
func (a *attempt) checkRecord(ctx context.Context, winner candidate) (candidate, *endpoint.Problem) {
	if !a.probesRecord(winner) {
		return winner, nil
	}
	probed := answers{winner.address: nil}
	maps.Copy(probed, winner.answers)
	winner.answers = probed

	ctx, cancel := context.WithDeadline(ctx, a.recordDeadline(ctx))
	defer cancel()
	// Leaving out every IPv4 address makes the record one of IPv6, whose addresses are then probed too.
	for next := winner.unprobed(a.seen); len(next) > 0; next = winner.unprobed(a.seen) {
		problems := make([]*endpoint.Problem, len(next))
		_ = tryAll(ctx, len(next), func(ctx context.Context, i int) *endpoint.Problem {
			_, problems[i] = a.early.resultOr(ctx, winner.at(next[i]), a.reachCandidate)
			return nil
		})
		for i, address := range next {
			probed[address] = problems[i]
		}
	}

	var reasons []message.Text
	for _, address := range probed.failed() {
		a.rejected = append(a.rejected, rejection{winner.at(address), probed[address]})
		reasons = append(reasons, probed[address].Text)
	}
	reasons = append(reasons, a.failedPublicAddresses(winner)...)
	if len(reasons) == 0 {
		return winner, nil
	}
	if !a.settling.isOver(a.began) {
		return winner, endpoint.Problemf(endpoint.AddressFailing, "%s answers, but %s", winner.address, message.List(reasons))
	}
	a.warn("An address that did not answer is left out of dns: %s. The next wait tries it again. "+
		"To wait for every address, set {probe.all_addresses=true}.", message.List(reasons))
	return winner, nil
}

// failedPublicAddresses says why an internal address has won over the public ones, which would make the record internal.
func (a *attempt) failedPublicAddresses(winner candidate) []message.Text {
	var reasons []message.Text
	for _, rejected := range a.rejected {
		isPublic := rejected.address.Exposure() == endpoint.Public && rejected.group.URL == winner.group.URL
		if isPublic && winner.address.Exposure() == endpoint.Internal && rejected.address.Compare(winner.address) < 0 {
			reasons = append(reasons, rejected.problem.Text)
		}
	}
	return reasons
}

// recordDeadline gives a silent address the settling time, or a little more than the winner took, but never the whole wait.
func (a *attempt) recordDeadline(ctx context.Context) time.Time {
	now := time.Now()
	deadline := now.Add(time.Second + 2*now.Sub(a.began))
	if end := a.settling.end(a.began); end.After(deadline) {
		deadline = end
	}
	if last, limited := ctx.Deadline(); limited {
		return now.Add(min(deadline.Sub(now), last.Sub(now)*3/4))
	}
	return deadline
}

// unprobed returns the IP addresses that the candidate's record has, and that no probe has gone to.
func (c candidate) unprobed(seen resolve.Resolution) []endpoint.Address {
	records, _ := c.endpoint(seen).Records()
	return slices.DeleteFunc(endpoint.ParseAddresses(records.Values...), func(address endpoint.Address) bool {
		_, probed := c.answers[address]
		return probed || !address.IsIP()
	})
}
