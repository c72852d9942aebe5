package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const (
	firstRetry = 50 * time.Millisecond
	// pollInterval is the longest pause between reads where a watch fails or is not allowed.
	pollInterval = time.Second
	// A refusal that outlasts grantWindow concerns an optional read, and is asked about rarely.
	grantWindow     = 15 * time.Second
	refusedInterval = time.Minute
)

// source is the part of a connection that a feed uses.
type source interface {
	list(context.Context, kube.Ref) ([]kube.Object, string, *failure)
	get(context.Context, kube.Ref) ([]kube.Object, *failure)
	watch(context.Context, kube.Ref, string, func(kube.Object, bool)) (string, *failure)
}

// feed keeps a store current: by a watch where that is allowed, else by polling.
// client-go's reflector is not used because it hides errors that a user must see.
type feed struct {
	*store
	source source
	ref    kube.Ref
	// loaded is closed once the first read has succeeded or failed.
	loaded chan struct{}

	// version is empty when there is nothing to watch from.
	version string
	// getOnlyUntil and noWatchUntil keep a poll from repeating a refused request each time.
	getOnlyUntil, noWatchUntil time.Time
}

func newFeed(source source, ref kube.Ref) *feed {
	return &feed{store: newStore(ref.Resource), source: source, ref: ref, loaded: make(chan struct{})}
}

func (f *feed) run(ctx context.Context, follow <-chan struct{}) {
	failed := f.load(ctx)
	if failed != nil {
		f.fail(failed.Error)
	}
	close(f.loaded)
	select {
	case <-follow:
	case <-ctx.Done():
		return
	}

	started, pause := time.Now(), firstRetry
	for {
		if failed == nil && f.version != "" && time.Now().After(f.noWatchUntil) {
			since := time.Now()
			failed = f.follow(ctx)
			if time.Since(since) > pollInterval {
				pause = firstRetry
			}
		}
		delay := wait.Jitter(pause*4/5, 0.25)
		if failed != nil {
			delay = max(delay, failed.retryAfter)
			if failed.Code == endpoint.Forbidden && failed.Verb != "watch" && time.Since(started) > grantWindow {
				delay = refusedInterval
			}
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		pause = min(2*pause, pollInterval)
		// A read that our own deadline cut short says nothing about the cluster.
		if failed = f.load(ctx); failed != nil && ctx.Err() == nil {
			f.fail(failed.Error)
		}
	}
}

func (f *feed) load(ctx context.Context) *failure {
	var objects []kube.Object
	var failed *failure
	f.version = ""
	getOnly := time.Now().Before(f.getOnlyUntil)
	if !getOnly {
		objects, f.version, failed = f.source.list(ctx, f.ref)
		byName := f.ref.Key != "" && f.ref.Resource.KeyLabel == ""
		if getOnly = byName && failed != nil && failed.Code == endpoint.Forbidden; getOnly {
			f.getOnlyUntil = time.Now().Add(grantWindow)
		}
	}
	if getOnly {
		objects, failed = f.source.get(ctx, f.ref)
	}
	if failed == nil {
		f.replace(objects)
	}
	return failed
}

// follow watches until that fails, or until the server keeps closing watches at once.
func (f *feed) follow(ctx context.Context) *failure {
	for {
		since := time.Now()
		var failed *failure
		f.version, failed = f.source.watch(ctx, f.ref, f.version, f.apply)
		if failed != nil && failed.Code == endpoint.Forbidden {
			f.noWatchUntil = time.Now().Add(grantWindow)
		}
		if failed != nil || time.Since(since) < pollInterval {
			return failed
		}
	}
}
