package portforward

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
	// retireAfter is how many bytes a port-forward may have received and still be used again.
	// SPDY's library holds on to the last frames in each of its queues, up to 8 MB in all.
	retireAfter = 1 << 20
)

// Forwarder keeps port-forwards to the last pod ready, so that a connection takes one round trip.
type Forwarder struct {
	open    Opener
	opening sync.WaitGroup

	mu sync.Mutex
	// pool is nil before the first dial, and after a failure that casts doubt on all of its port-forwards.
	pool *forwardPool
}

// forwardPool is guarded by Forwarder.mu.
type forwardPool struct {
	pod  endpoint.ObjectName
	idle []*Session
	// opening counts the spares on their way, which end when discarded is closed.
	opening   int
	discarded chan struct{}
}

// Opener opens a session to a pod.
type Opener func(context.Context, endpoint.ObjectName) (*Session, *kube.Error)

// NewForwarder returns a forwarder, which must be closed after its last dial has returned.
func NewForwarder(open Opener) *Forwarder { return &Forwarder{open: open} }

// DialPod is like Session.Dial, but its connection has no deadlines, which cost throughput.
func (f *Forwarder) DialPod(
	ctx context.Context, pod endpoint.ObjectName, port int,
) (io.ReadWriteCloser, *kube.Error) {
	pool := f.poolFor(pod)
	if session := f.take(pool); session != nil {
		// One that was dropped silently must not cost much more than a new one.
		conn, failed := f.dial(ctx, pool, session, port, time.Second+2*session.setup)
		if failed == nil {
			return conn, nil
		}
		f.discard(pool)
		pool = f.poolFor(pod)
	}
	session, failed := f.open(ctx, pod)
	if failed != nil {
		return nil, failed
	}
	return f.dial(ctx, pool, session, port, dialTimeout)
}

func (f *Forwarder) dial(
	ctx context.Context, pool *forwardPool, session *Session, port int, timeout time.Duration,
) (io.ReadWriteCloser, *kube.Error) {
	conn, failed := session.dial(ctx, port, timeout, func(how outcome) {
		if how == finished {
			f.keep(pool, session)
			return
		}
		session.close()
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
	var idle []*Session
	f.mu.Lock()
	if pool != nil && pool == f.pool {
		close(pool.discarded)
		idle = pool.idle
		pool.idle = nil
		f.pool = nil
	}
	f.mu.Unlock()
	var closing sync.WaitGroup
	for _, session := range idle {
		closing.Go(session.close)
	}
	closing.Wait()
}

func (f *Forwarder) take(pool *forwardPool) *Session {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(pool.idle) == 0 {
		return nil
	}
	session := pool.idle[len(pool.idle)-1]
	pool.idle = pool.idle[:len(pool.idle)-1]
	return session
}

func (f *Forwarder) keep(pool *forwardPool, session *Session) {
	f.mu.Lock()
	wanted := pool == f.pool && len(pool.idle) < maxIdleForwards && session.received.Load() < retireAfter
	if wanted {
		pool.idle = append(pool.idle, session)
	}
	f.mu.Unlock()
	if !wanted {
		session.close()
	}
}

func (f *Forwarder) openSpares(ctx context.Context, pool *forwardPool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for pool == f.pool && len(pool.idle)+pool.opening < spareForwards {
		pool.opening++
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
			session, failed := f.open(ctx, pool.pod)
			if failed == nil {
				f.keep(pool, session)
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			pool.opening--
		})
	}
}
