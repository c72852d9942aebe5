package cluster

import (
	"context"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster/cache"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// source is a connection as the cache sees it.
type source struct{ conn *connection }

func (c *Client) source() (cache.Source, error) {
	conn, err := c.connect()
	return source{conn}, err
}

func (s source) Authenticate(ctx context.Context) error { return s.conn.authenticate(ctx) }

func (s source) StillAuthenticating(ref kube.Ref) *kube.Error {
	return request{verb: "list", ref: ref}.broken(s.conn.stillAuthenticating()).Error
}

func (s source) LastAnswer() time.Time { return s.conn.lastAnswer() }

func (s source) LastReceived() time.Time { return s.conn.lastReceived() }

func (s source) List(ctx context.Context, ref kube.Ref, limit int) ([]kube.Object, cache.Position, *cache.Failure) {
	objects, at, failed := s.conn.list(ctx, ref, limit)
	return objects, at, failed.forCache()
}

func (s source) Get(ctx context.Context, ref kube.Ref) ([]kube.Object, *cache.Failure) {
	objects, failed := s.conn.get(ctx, ref)
	return objects, failed.forCache()
}

func (s source) Watch(
	ctx context.Context, ref kube.Ref, at cache.Position, to cache.Watcher,
) (cache.Position, *cache.Failure) {
	at, failed := s.conn.watch(ctx, ref, at, to)
	return at, failed.forCache()
}
