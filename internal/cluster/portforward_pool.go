package cluster

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const (
	// spareForwards are opened ahead of need. They make no connection to the pod.
	spareForwards = 2
	// maxIdleForwards has room for Terraform's ten operations at once.
	maxIdleForwards = 12
)

// Forwarder dials as Client.DialPod does, but keeps port-forwards to the last pod ready, so that a connection takes one round trip.
type Forwarder struct {
	open    func(context.Context, endpoint.ObjectName) (*portForward, *kube.Error)
	opening sync.WaitGroup

	mu sync.Mutex
	// pool is nil before the first dial, and after a failure that casts doubt on all of its port-forwards.
	pool *forwardPool
}

// forwardPool is guarded by Forwarder.mu.
type forwardPool struct {
	pod  endpoint.ObjectName
	idle []*portForward
	// opening counts the spares on their way, which end when discarded is closed.
	opening   int
	discarded chan struct{}
}

// Forwarder returns a forwarder, which must be closed after its last dial has returned.
func (c *Client) Forwarder() *Forwarder { return &Forwarder{open: c.openPortForward} }

// DialPod is Client.DialPod without deadlines, which cost throughput.
func (f *Forwarder) DialPod(ctx context.Context, pod endpoint.ObjectName, port int) (io.ReadWriteCloser, *kube.Error) {
	pool := f.poolFor(pod)
	if forward := f.take(pool); forward != nil {
		// One that was dropped silently must not cost much more than a new one.
		conn, failed := f.dial(ctx, pool, forward, port, time.Second+2*forward.setup)
		if failed == nil {
			return conn, nil
		}
		f.discard(pool)
		pool = f.poolFor(pod)
	}
	forward, failed := f.open(ctx, pod)
	if failed != nil {
		return nil, failed
	}
	return f.dial(ctx, pool, forward, port, requestTimeout)
}

func (f *Forwarder) dial(
	ctx context.Context, pool *forwardPool, forward *portForward, port int, timeout time.Duration,
) (io.ReadWriteCloser, *kube.Error) {
	conn, failed := forward.dial(ctx, port, timeout, func(how outcome) {
		if how == finished {
			f.keep(pool, forward)
			return
		}
		forward.close()
		if how == broke {
			// A port-forward stays with its pod, also when another takes the name.
			f.discard(pool)
		}
	})
	if failed != nil {
		return nil, failed
	}
	f.openSpares(ctx, pool)
	return conn, nil
}

// Close ends the idle port-forwards. The others end with their connections.
func (f *Forwarder) Close() {
	f.mu.Lock()
	pool := f.pool
	f.mu.Unlock()
	f.discard(pool)
	f.opening.Wait()
}

func (f *Forwarder) poolFor(pod endpoint.ObjectName) *forwardPool {
	for {
		f.mu.Lock()
		if f.pool == nil {
			f.pool = &forwardPool{pod: pod, discarded: make(chan struct{})}
		}
		pool := f.pool
		f.mu.Unlock()
		if pool.pod == pod {
			return pool
		}
		f.discard(pool)
	}
}

func (f *Forwarder) discard(pool *forwardPool) {
	var idle []*portForward
	f.mu.Lock()
	if pool != nil && pool == f.pool {
		close(pool.discarded)
		idle, pool.idle, f.pool = pool.idle, nil, nil
	}
	f.mu.Unlock()
	var closing sync.WaitGroup
	for _, forward := range idle {
		closing.Go(forward.close)
	}
	closing.Wait()
}

func (f *Forwarder) take(pool *forwardPool) *portForward {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(pool.idle) == 0 {
		return nil
	}
	forward := pool.idle[len(pool.idle)-1]
	pool.idle = pool.idle[:len(pool.idle)-1]
	return forward
}

func (f *Forwarder) keep(pool *forwardPool, forward *portForward) {
	f.mu.Lock()
	wanted := pool == f.pool && len(pool.idle) < maxIdleForwards && forward.received.Load() < retireAfter
	if wanted {
		pool.idle = append(pool.idle, forward)
	}
	f.mu.Unlock()
	if !wanted {
		forward.close()
	}
}

func (f *Forwarder) openSpares(ctx context.Context, pool *forwardPool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; pool == f.pool && len(pool.idle)+pool.opening < spareForwards; pool.opening++ {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		f.opening.Go(func() {
			select {
			case <-pool.discarded:
				cancel()
			case <-ctx.Done():
			}
		})
		f.opening.Go(func() {
			defer cancel()
			forward, failed := f.open(ctx, pool.pod)
			if failed == nil {
				f.keep(pool, forward)
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			pool.opening--
		})
	}
}
