package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// script is a source that fails the verbs it is told to, and counts requests.
type script struct {
	failing map[string]endpoint.Code
	events  chan kube.Object

	mu    sync.Mutex
	verbs []string
}

func named(name, label string) kube.Object {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"v": label}}}
}

func (s *script) request(verb string, ref kube.Ref) *failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verbs = append(s.verbs, verb)
	if cause := s.failing[verb]; cause != "" {
		return request{verb: verb, ref: ref}.fail(cause, "")
	}
	return nil
}

func (s *script) list(_ context.Context, ref kube.Ref) ([]kube.Object, string, *failure) {
	if failed := s.request("list", ref); failed != nil {
		return nil, "", failed
	}
	return []kube.Object{named("a", "1"), named("b", "1")}, "1", nil
}

func (s *script) get(_ context.Context, ref kube.Ref) ([]kube.Object, *failure) {
	return []kube.Object{named(ref.Key, "1")}, s.request("get", ref)
}

func (s *script) watch(ctx context.Context, ref kube.Ref, version string, apply func(kube.Object, bool)) (string, *failure) {
	if failed := s.request("watch", ref); failed != nil {
		return version, failed
	}
	for end := time.After(http1WatchLength); ; {
		select {
		case object := <-s.events:
			apply(object, false)
		case <-end:
			return version, nil
		case <-ctx.Done():
			return version, request{}.fail(endpoint.APIUnavailable, "")
		}
	}
}

var serviceA = kube.Ref{Resource: kube.Services.Resource, Namespace: "shop", Key: "a"}

func TestRequestsInTheFirstMinute(t *testing.T) {
	const forbidden = endpoint.Forbidden
	for name, c := range map[string]struct {
		failing      map[string]endpoint.Code
		follow       bool
		fewest, most int
		wantErr      bool
	}{
		"a single look":            {fewest: 1, most: 1},
		"idle, even over HTTP/1.1": {follow: true, fewest: 6, most: 6},
		"no watch: polls":          {failing: map[string]endpoint.Code{"watch": forbidden}, follow: true, fewest: 60, most: 85},
		"only get: polls":          {failing: map[string]endpoint.Code{"list": forbidden}, follow: true, fewest: 60, most: 85},
		"refused: soon gives up":   {failing: map[string]endpoint.Code{"list": forbidden, "get": forbidden}, follow: true, fewest: 15, most: 30, wantErr: true},
		"down: backs off":          {failing: map[string]endpoint.Code{"list": endpoint.APIUnavailable}, follow: true, fewest: 60, most: 80, wantErr: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{failing: c.failing}
			v := newView(t.Context(), kube.Ref{}, func() (source, error) { return s, nil })
			if objects, err := v.Session().Read(serviceA); (err != nil) != c.wantErr || (len(objects) == 1) == c.wantErr {
				t.Errorf("%s: got %v, %v", name, objects, err)
			}
			if c.follow {
				v.Follow()
			}
			time.Sleep(time.Minute - time.Millisecond)
			if v.Close(); len(s.verbs) < c.fewest || len(s.verbs) > c.most {
				t.Errorf("%s: %d requests, want %d to %d", name, len(s.verbs), c.fewest, c.most)
			}
		})
	}
}

func TestAFleetSharesOneFeedAndWakesOnlyWhoIsConcerned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{events: make(chan kube.Object)}
		all := kube.Ref{Resource: serviceA.Resource, Namespace: "shop", Labels: "v"}
		serviceB := serviceA
		serviceB.Key = "b"
		v := newView(t.Context(), all, func() (source, error) { return s, nil })
		defer v.Close()
		v.Follow()
		sessions := map[string]kube.Session{}
		for name, ref := range map[string]kube.Ref{"all": all, "a": serviceA, "b": serviceB} {
			sessions[name] = v.Session()
			_, _ = sessions[name].Read(ref)
		}
		for _, c := range []struct {
			event kube.Object
			woken string
		}{{named("a", "1"), ""}, {named("a", "2"), "a all"}, {named("c", "1"), "all"}} {
			s.events <- c.event
			synctest.Wait()
			var woken []string
			for name, session := range sessions {
				select {
				case <-session.Changed():
					woken = append(woken, name)
				default:
				}
			}
			if slices.Sort(woken); strings.Join(woken, " ") != c.woken {
				t.Errorf("%v woke %v, want %q", c.event.GetLabels(), woken, c.woken)
			}
		}
		if !slices.Equal(s.verbs, []string{"list", "watch"}) {
			t.Errorf("requests: %v", s.verbs)
		}
	})
}
