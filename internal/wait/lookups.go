package wait

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// lookups resolves an attempt's hostnames side by side, so that a slow name holds up only what needs it.
type lookups struct {
	byName  map[endpoint.Address]*lookup
	cancel  context.CancelFunc
	running sync.WaitGroup
}

type lookup struct {
	done    chan struct{}
	ips     []endpoint.Address
	problem *endpoint.Problem
}

func startLookups(ctx context.Context, network Network, plan resolve.Plan, timeout time.Duration) *lookups {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	l := &lookups{byName: map[endpoint.Address]*lookup{}, cancel: cancel}
	for _, entrance := range slices.Concat(plan.Entrances, plan.Witnesses) {
		for _, address := range entrance.Addresses {
			if address.IsIP() || l.byName[address] != nil {
				continue
			}
			one := &lookup{done: make(chan struct{})}
			l.byName[address] = one
			l.running.Go(func() {
				defer close(one.done)
				one.ips, one.problem = network.Lookup(ctx, address)
			})
		}
	}
	return l
}

func (l *lookups) stop() {
	l.cancel()
	l.running.Wait()
}

// ips returns the IP addresses behind an address. A finished lookup is returned even if ctx has ended.
func (l *lookups) ips(ctx context.Context, address endpoint.Address) ([]endpoint.Address, *endpoint.Problem) {
	one := l.byName[address]
	if one == nil {
		return []endpoint.Address{address}, nil
	}
	select {
	case <-one.done:
	case <-ctx.Done():
	}
	select {
	case <-one.done:
		return one.ips, one.problem
	default:
		return nil, endpoint.Pending(endpoint.NameNotFound, "the name %s does not resolve: no answer came in time", address)
	}
}
