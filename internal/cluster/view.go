package cluster

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// Open returns a view that lives until it is closed or ctx ends. For a single
// wait, fleet is zero. Otherwise it selects the fleet's members, and everything
// in their namespace is read with one list and one watch per resource.
func (c *Client) Open(ctx context.Context, purpose kube.Purpose) kube.View {
	return newView(ctx, purpose.Set, func() (source, error) { return c.connect() })
}

type view struct {
	ctx     context.Context //nolint:containedctx // Feeds start on first read and share the view's lifetime.
	cancel  context.CancelFunc
	connect func() (source, error)
	fleet   kube.Ref

	following  chan struct{}
	followOnce sync.Once
	running    sync.WaitGroup

	mu    sync.Mutex
	feeds map[kube.Ref]*feed
}

func newView(ctx context.Context, fleet kube.Ref, connect func() (source, error)) *view {
	ctx, cancel := context.WithCancel(ctx)
	return &view{ctx: ctx, cancel: cancel, connect: connect, fleet: fleet, following: make(chan struct{}), feeds: map[kube.Ref]*feed{}}
}

func (v *view) Session() kube.Session { return &session{view: v, changed: make(chan struct{}, 1)} }

func (v *view) Follow() { v.followOnce.Do(func() { close(v.following) }) }

func (v *view) Close() {
	v.cancel()
	v.running.Wait()
}

func (v *view) feed(ref kube.Ref) (*feed, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if existing := v.feeds[ref]; existing != nil {
		return existing, nil
	}
	source, err := v.connect()
	if err != nil {
		return nil, err
	}
	started := newFeed(source, ref)
	v.feeds[ref] = started
	v.running.Go(func() { started.run(v.ctx, v.following) })
	return started, nil
}

// widened returns the Ref to ask the API for in order to answer ref.
func (v *view) widened(ref kube.Ref) kube.Ref {
	switch {
	case v.fleet.Resource == nil || ref.Namespace != v.fleet.Namespace || ref.Fields != "":
		return ref
	case ref.Resource == v.fleet.Resource:
		return v.fleet
	}
	return kube.Ref{Resource: ref.Resource, Namespace: ref.Namespace}
}

type session struct {
	view    *view
	changed chan struct{}
}

func (s *session) Changed() <-chan struct{} { return s.changed }

func (s *session) Prefetch(refs ...kube.Ref) {
	for _, ref := range refs {
		_, _ = s.view.feed(s.view.widened(ref))
	}
}

func (s *session) Read(ref kube.Ref) ([]kube.Object, *kube.Error) {
	asked := s.view.widened(ref)
	feed, err := s.view.feed(asked)
	if err != nil {
		return nil, &kube.Error{Code: endpoint.BadConnection, Verb: "list", Ref: ref, Detail: message.Textf("%s", err)}
	}
	<-feed.loaded
	objects, failed := feed.read(ref.Key, s)
	if ref.Labels == asked.Labels || ref.Labels == "" {
		return objects, failed
	}
	selector, err := labels.Parse(ref.Labels)
	return slices.DeleteFunc(slices.Clone(objects), func(object kube.Object) bool {
		return err != nil || !selector.Matches(labels.Set(object.GetLabels()))
	}), failed
}
