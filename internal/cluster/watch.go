package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const (
	// HTTP/1.1 has no pings. A short watch that the server must end on time shows that the connection lives.
	http1WatchLength = 12 * time.Second
	http2WatchLength = 5 * time.Minute
	watchGrace       = 3 * time.Second
)

var errWatchExpired = errors.New("the API server ended the watch with an error")

// watch reports changes after a position until the server ends it, and returns the position to go on from.
func (c *connection) watch(ctx context.Context, ref kube.Ref, at position, to watcher) (position, *failure) {
	length := http1WatchLength
	if c.usesHTTP2.Load() {
		length = http2WatchLength
	}
	r := request{verb: "watch", ref: ref, apiVersion: at.apiVersion, query: selectors(ref), timeout: length + watchGrace}
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", at.resourceVersion)
	r.query.Set("timeoutSeconds", strconv.Itoa(int(length.Seconds())))

	failed := c.do(ctx, r, func(response io.Reader) error {
		to.setWatching(true)
		for events := json.NewDecoder(response); ; {
			var event struct {
				Type   watch.EventType `json:"type"`
				Object json.RawMessage `json:"object"`
			}
			if err := events.Decode(&event); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if event.Type == watch.Error {
				return errWatchExpired
			}
			object := ref.Resource.New()
			if err := json.Unmarshal(event.Object, object); err != nil {
				return err
			}
			at.resourceVersion = object.GetResourceVersion()
			if event.Type != watch.Bookmark {
				to.apply(trim(object), event.Type == watch.Deleted)
			}
		}
	})
	return at, failed
}
