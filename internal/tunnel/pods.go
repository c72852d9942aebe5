package tunnel

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// snapshot is what the API said about the Service at one moment.
type snapshot struct {
	resolve.Resolution
	site endpoint.Site
	// problem is nil exactly when there are pods.
	problem *endpoint.Problem
	// outdated is closed when there is a newer snapshot.
	outdated chan struct{}
}

// pods follows the Service, so that a new connection asks the API server nothing.
type pods struct {
	cluster Cluster
	query   endpoint.Query
	latest  atomic.Pointer[snapshot]
	// unread stands in until the API server has answered.
	unread *snapshot

	mu sync.Mutex
	// preferred is the pod that was chosen last. Staying with it lets a client read what it has just written.
	preferred endpoint.ObjectName
}

func newPods(cluster Cluster, query endpoint.Query) *pods {
	p := &pods{cluster: cluster, query: query}
	unanswered := endpoint.Problemf(endpoint.APIUnavailable, "the API server has not answered yet").
		Advise("Check that this machine can reach the API server, " +
			"and that a credential command does not wait for a login.")
	p.unread = &snapshot{problem: unanswered, outdated: make(chan struct{})}
	p.latest.Store(p.unread)
	return p
}

func (p *pods) publish(service *snapshot) {
	service.outdated = make(chan struct{})
	close(p.latest.Swap(service).outdated)
}

func (p *pods) follow(ctx context.Context) {
	site, ok := p.awaitSite(ctx)
	if !ok {
		return
	}
	view := p.cluster.Open(ctx, kube.Purpose{})
	defer view.Close()
	view.Follow()
	session := view.Session()
	for {
		found := resolve.Resolve(session, p.query, site)
		if ctx.Err() != nil {
			return
		}
		p.publish(&snapshot{Resolution: found, site: site, problem: cmp.Or(found.NoAddress, found.NotReady)})
		select {
		case <-session.Changed():
		case <-ctx.Done():
			return
		}
	}
}

// awaitSite allows for a kubeconfig that is written later in the same apply.
func (p *pods) awaitSite(ctx context.Context) (endpoint.Site, bool) {
	for {
		site, err := p.cluster.Site()
		if err == nil {
			return site, true
		}
		p.publish(&snapshot{problem: endpoint.Problemf(endpoint.BadConnection, "%s", err)})
		select {
		case <-time.After(longestPause):
		case <-ctx.Done():
			return site, false
		}
	}
}

// current does not keep a connection waiting for, or fail it over, a kubeconfig that has just been written.
func (p *pods) current() *snapshot {
	service := p.latest.Load()
	site, err := p.cluster.Site()
	if err == nil && (service == p.unread || service.problem.Is(endpoint.BadConnection)) {
		return &snapshot{site: site, problem: p.unread.problem, outdated: service.outdated}
	}
	return service
}

// first waits for the API server's first answer, until ctx ends.
func (p *pods) first(ctx context.Context) *snapshot {
	select {
	case <-p.unread.outdated:
	case <-ctx.Done():
	}
	return p.current()
}

// choose returns a pod that has not been tried, or any if all have.
func (p *pods) choose(service *snapshot, tried []endpoint.ObjectName) resolve.Pod {
	candidates := untried(service, tried)
	if len(candidates) == 0 {
		candidates = service.Forward.Pods
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	chosen := candidates[0]
	for _, pod := range candidates {
		if pod.ObjectName == p.preferred {
			chosen = pod
		}
	}
	p.preferred = chosen.ObjectName
	return chosen
}

func untried(service *snapshot, tried []endpoint.ObjectName) []resolve.Pod {
	return kube.Filter(service.Forward.Pods, func(pod resolve.Pod) bool {
		return !slices.Contains(tried, pod.ObjectName)
	})
}

// stage is the last one that the Service has passed.
func (s *snapshot) stage() endpoint.Stage {
	switch {
	case s.problem == nil:
		return endpoint.StageBackends
	case len(s.Groups) > 0:
		return endpoint.StageAddress
	}
	return endpoint.StageNone
}

// portOf returns the pod's number for the Service's port.
func (s *snapshot) portOf(pod resolve.Pod) int { return pod.Ports[s.Forward.Group.URL.Port] }
