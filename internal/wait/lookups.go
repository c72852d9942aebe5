package wait

import (
	"context"
	"slices"
	"sync"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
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

func startLookups(ctx context.Context, network Network, target resolve.Target, family endpoint.Family) *lookups {
	ctx, cancel := context.WithCancel(ctx)
	l := &lookups{byName: map[endpoint.Address]*lookup{}, cancel: cancel}
	for _, group := range slices.Concat(target.Groups, target.Fallbacks) {
		for _, address := range group.Addresses {
			if address.IsIP() || l.byName[address] != nil || controller.Undialable(address) != "" {
				continue
			}
			one := &lookup{done: make(chan struct{})}
			l.byName[address] = one
			l.running.Go(func() {
				defer close(one.done)
				one.ips, one.problem = network.Lookup(ctx, address, family)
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
		return nil, endpoint.Problemf(endpoint.NameNotFound, "the name %s does not resolve: no answer came in time", address)
	}
}
