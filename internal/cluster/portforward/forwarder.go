package portforward

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const (
	// spareForwards are opened ahead of need. They make no connection to the pod.
	spareForwards = 2
	// lastingForwards are kept for as long as they work. They have room for Terraform's ten operations at once.
	lastingForwards = 12
	// Up to maxIdleForwards are kept for surplusTime, since one burst of connections is often followed by another.
	maxIdleForwards = 128
	surplusTime     = time.Minute
)

// Forwarder keeps port-forwards to the last pod ready, so that a connection starts within one round trip.
type Forwarder struct {
	open       Opener
	background sync.WaitGroup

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
	trimming  bool
}

// Opener opens a session to a pod.
type Opener func(context.Context, endpoint.ObjectName) (*Session, *kube.Error)

// NewForwarder returns a forwarder, which must be closed after its last dial has returned.
func NewForwarder(open Opener) *Forwarder { return &Forwarder{open: open} }

// DialPod is like Session.Dial, but its connection has no deadlines, which cost throughput. The kubelet may not have
// accepted the connection yet; its method Accepted tells.
func (f *Forwarder) DialPod(
	ctx context.Context, pod endpoint.ObjectName, port int,
) (io.ReadWriteCloser, *kube.Error) {
	pool := f.poolFor(pod)
	if session := f.take(pool); session != nil {
		// It may have been dropped silently, so it gets no data until it has answered. Data cannot be sent twice.
		stream := session.start(port, f.listener(ctx, pool, session))
		failed := session.awaitAccept(ctx, stream, session.answerTime())
		switch {
		case failed == nil:
			return stream, nil
		case ctx.Err() != nil:
			return nil, failed
		}
		f.discard(pool)
		pool = f.poolFor(pod)
	}
	session, failed := f.open(ctx, pod)
	if failed != nil {
		return nil, failed
	}
	// This one has just answered.
	return session.start(port, f.listener(ctx, pool, session)), nil
}

// listener opens no spares to a pod that refuses, where they would be discarded unused.
func (f *Forwarder) listener(ctx context.Context, pool *forwardPool, session *Session) listener {
	ended := func(how outcome) {
		switch how {
		case finished:
			f.recycle(pool, session)
		case abandoned:
			session.close()
			f.openSpares(ctx, pool)
		case broke:
			session.close()
			// A port-forward stays with its pod, also when another takes the name.
			f.discard(pool)
		}
	}
	return listener{answered: func() { f.openSpares(ctx, pool) }, ended: ended}
}

// recycle keeps a session once it is proved to hold nothing of its last connection.
func (f *Forwarder) recycle(pool *forwardPool, session *Session) {
	f.mu.Lock()
	wanted := pool == f.pool
	if wanted {
		f.runUntilDiscarded(context.Background(), pool, func(ctx context.Context) {
			stop := context.AfterFunc(ctx, session.close)
			if session.drain() && stop() {
				f.keep(pool, session)
			}
		})
	}
	f.mu.Unlock()
	if !wanted {
		session.close()
	}
}

// Close ends the idle port-forwards. The others end with their connections.
func (f *Forwarder) Close() {
	f.mu.Lock()
	pool := f.pool
	f.mu.Unlock()
	f.discard(pool)
	f.background.Wait()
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
	closeAll(idle)
}

func closeAll(sessions []*Session) {
	var closing sync.WaitGroup
	for _, session := range sessions {
		closing.Go(session.close)
	}
	closing.Wait()
}

func (f *Forwarder) take(pool *forwardPool) *Session {
	f.mu.Lock()
	defer f.mu.Unlock()
	pool.idle = slices.DeleteFunc(pool.idle, (*Session).isClosed)
	if len(pool.idle) == 0 {
		return nil
	}
	session := pool.idle[len(pool.idle)-1]
	pool.idle = pool.idle[:len(pool.idle)-1]
	return session
}

func (f *Forwarder) keep(pool *forwardPool, session *Session) {
	f.mu.Lock()
	wanted := pool == f.pool && len(pool.idle) < maxIdleForwards
	if wanted {
		pool.idle = append(pool.idle, session)
	}
	if len(pool.idle) > lastingForwards && !pool.trimming {
		pool.trimming = true
		f.runUntilDiscarded(context.Background(), pool, func(ctx context.Context) { f.trimLater(ctx, pool) })
	}
	f.mu.Unlock()
	if !wanted {
		session.close()
	}
}

func (f *Forwarder) trimLater(ctx context.Context, pool *forwardPool) {
	select {
	case <-time.After(surplusTime):
	case <-ctx.Done():
		return
	}
	f.mu.Lock()
	count := max(0, len(pool.idle)-lastingForwards)
	surplus := pool.idle[:count]
	pool.idle = slices.Clone(pool.idle[count:])
	pool.trimming = false
	f.mu.Unlock()
	closeAll(surplus)
}

func (f *Forwarder) openSpares(ctx context.Context, pool *forwardPool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for pool == f.pool && len(pool.idle)+pool.opening < spareForwards {
		pool.opening++
		f.runUntilDiscarded(context.WithoutCancel(ctx), pool, func(ctx context.Context) {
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

// runUntilDiscarded runs work in the background, with a context that ends with the pool. It needs f.mu.
func (f *Forwarder) runUntilDiscarded(ctx context.Context, pool *forwardPool, work func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	f.background.Go(func() {
		select {
		case <-pool.discarded:
			cancel()
		case <-ctx.Done():
		}
	})
	f.background.Go(func() {
		defer cancel()
		work(ctx)
	})
}
