package waiter

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

func TestWhenAWaitUntilGoneEnds(t *testing.T) {
	const byDefault = 20 * time.Minute
	deleted := balancer(`web, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/balancer]`)
	outage := func(s *scene) {
		for _, resource := range []string{"services", "ingresses", "gateways"} {
			s.Fail(resource, endpoint.APIUnavailable)
		}
	}
	for name, c := range map[string]struct {
		timeout string
		// then happens after the time at.
		first, then func(*scene)
		at, took    time.Duration
		want        string
	}{
		"none is left":      {first: func(s *scene) { s.Set(pods) }},
		"no Gateway API":    {first: func(s *scene) { s.Set(pods); s.Fail("gateways", endpoint.KindMissing) }},
		"a slow finalizer":  {first: func(s *scene) { s.Set(deleted) }, at: 7 * time.Minute, then: func(s *scene) { s.Set(pods) }, took: 7 * time.Minute},
		"a stuck finalizer": {first: func(s *scene) { s.Set(deleted) }, took: byDefault, want: "error: 1 object still there after 20m"},
		"nobody deletes":    {took: time.Minute, want: "error: 1 object still there after 1m"},
		"a late deletion":   {at: 50 * time.Second, then: func(s *scene) { s.Set(deleted) }, took: byDefault, want: "error"},
		"a timeout is set":  {timeout: "5m", took: 5 * time.Minute, want: "error"},
		"one look":          {timeout: "0s", want: "error"},
		"forbidden":         {first: func(s *scene) { s.Set(pods); s.Fail("ingresses", endpoint.Forbidden) }, took: 15 * time.Second, want: "error: Cannot tell"},
		"unauthorized":      {first: func(s *scene) { s.Fail("services", endpoint.Unauthorized) }, took: 15 * time.Second, want: "error: Cannot tell"},
		"unreachable":       {first: outage, took: 15 * time.Second, want: "warning: Cannot tell"},
		"never reached":     {timeout: "5s", first: outage, took: 5 * time.Second, want: "warning"},
		"lost on the way":   {at: 30 * time.Second, then: outage, took: byDefault, want: "error: Cannot tell"},
		"lost at the end":   {timeout: "35s", at: 30 * time.Second, then: outage, took: 35 * time.Second, want: "error: Cannot tell"},
		"back after an outage": {first: func(s *scene) {
			s.Set(deleted)
			time.AfterFunc(time.Second, func() { outage(s) })
		}, at: 5 * time.Minute, then: func(s *scene) {
			s.Set(pods)
			for _, resource := range []string{"services", "ingresses", "gateways"} {
				s.Fail(resource, "")
			}
		}, took: 5 * time.Minute},
		"one kind is unread": {first: func(s *scene) { s.Set(pods); s.Fail("services", endpoint.APIUnavailable) }, took: byDefault, want: "error: Cannot tell"},
		"one kind is broken": {first: func(s *scene) { s.Set(deleted); s.Fail("gateways", endpoint.APIUnavailable) }, took: byDefault, want: "error"},
	} {
		play(t, name, func(s *scene) {
			gone, _ := spec.GoneArguments.Parse(spec.Values{"namespace": spec.TextOf("shop"), "timeout": spec.TextOrAbsent(c.timeout)})
			if c.first != nil {
				c.first(s)
			}
			if c.then != nil {
				time.AfterFunc(c.at, func() { c.then(s) })
			}
			result := (&Waiter{Cluster: s}).WaitUntilGone(s.t.Context(), gone, func(string) {})
			got, took := "", time.Since(s.started).Round(time.Second)
			if result.Failure != nil {
				got = map[bool]string{true: "warning: ", false: "error: "}[result.Unreachable] + result.Failure.Summary
			}
			if took != c.took || !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
				s.t.Errorf("got %q after %s, want %q after %s", got, took, c.want, c.took)
			}
		})
	}
	play(t, "interrupted", func(s *scene) {
		ctx, cancel := context.WithCancel(s.t.Context())
		time.AfterFunc(time.Second, cancel)
		result := (&Waiter{Cluster: s}).WaitUntilGone(ctx, spec.Gone{Namespace: "shop", Timeout: byDefault}, func(string) {})
		if result.Failure == nil || !result.Failure.Interrupted || time.Since(s.started) != time.Second {
			s.t.Errorf("got %+v after %s", result.Failure, time.Since(s.started))
		}
	})
}
