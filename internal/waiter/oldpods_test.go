package waiter

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
)

// terminatingPod began to terminate at a time by the API server's clock, with a grace period of two hours.
func terminatingPod(name string, since time.Time, phase string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, status: {phase: %s, podIP: 10.1.0.9}, metadata: {namespace: shop, name: %s,
  uid: %[2]s, labels: {app: web}, deletionGracePeriodSeconds: 7200, deletionTimestamp: %q}}`,
		phase, name, since.Add(2*time.Hour).UTC().Format(time.RFC3339))
}

func released(oldPods ...string) []string {
	const spec = "type: LoadBalancer, selector: {app: web}, ports: [{name: http, port: 80}]"
	return append(oldPods, kubetest.Service("web", spec, "{ip: "+ipA+"}"), pods)
}

func (s *scene) releases(oldPods ...string) {
	s.spec.Query.Rollout = true
	s.Set(released(oldPods...)...)
}

func TestOldPodsHoldAPassBack(t *testing.T) {
	for name, row := range map[string]struct{ age, clockAhead, passesAt time.Duration }{
		"the clocks agree":          {0, 0, 15 * time.Second},
		"this clock is ahead":       {0, 2 * time.Minute, 15 * time.Second},
		"this clock is behind":      {0, -time.Hour, 15 * time.Second},
		"terminating for a moment":  {11 * time.Second, time.Hour, 5 * time.Second},
		"terminating for some time": {time.Minute, -time.Hour, 0},
	} {
		play(t, name, func(s *scene) {
			s.clockAhead = row.clockAhead
			s.releases(terminatingPod("old", s.started.Add(-row.age-row.clockAhead), "Running"))
			s.expect(row.passesAt, "stage=reachable")
			s.expectProbes(1)
		})
	}
	play(t, "the pod stops", func(s *scene) {
		s.releases(terminatingPod("old", s.started, "Running"))
		s.at(4*time.Second, released(terminatingPod("old", s.started, "Succeeded"))...)
		s.expect(4*time.Second, "stage=reachable")
	})
	play(t, "the last pod counts", func(s *scene) {
		s.releases(terminatingPod("old", s.started, "Running"))
		s.at(4*time.Second, released(terminatingPod("old", s.started, "Running"),
			terminatingPod("older", s.started.Add(4*time.Second), "Running"))...)
		s.expect(19*time.Second, "stage=reachable")
	})
	play(t, "a probe that began earlier does not count", func(s *scene) {
		s.releases()
		s.answer = func(ctx context.Context, _ probe.Target, _ probe.Options) *endpoint.Problem {
			pause(ctx, 2*time.Second)
			return nil
		}
		s.at(time.Second, released(terminatingPod("old", s.started.Add(time.Second), "Running"))...)
		s.expect(18*time.Second, "stage=reachable")
	})
	for _, timeout := range []time.Duration{0, 5 * time.Second} {
		play(t, "a timeout of "+timeout.String(), func(s *scene) {
			s.releases(terminatingPod("old", s.started, "Running"))
			s.spec.Timeout = timeout
			s.expect(timeout, "old pod shop/old has not stopped yet", "wait_for_rollout = false")
			s.expectProbes(0)
		})
	}
	play(t, "without wait_for_rollout", func(s *scene) {
		s.releases(terminatingPod("old", s.started, "Running"))
		s.spec.Query.Rollout = false
		s.expect(0, "stage=reachable")
	})
	play(t, "a second wait does not start the time again", func(s *scene) {
		s.releases(terminatingPod("old", s.started, "Running"))
		waiter := s.waiter()
		waiter.Wait(s.t.Context(), s.spec)
		result := waiter.Wait(s.t.Context(), s.spec)
		s.check(result.Stage.String(), 15*time.Second, []string{"reachable"})
	})
}

func TestASwitchHoldsAPassBack(t *testing.T) {
	colored := func(color string) string {
		return kubetest.Object("v1", "Pod", color+", labels: {color: "+color+"}",
			`spec: {containers: [{image: "shop/app:`+color+`"}]}, status: {phase: Running, podIP: 10.1.0.9}`)
	}
	switched := func(at time.Time) []string {
		const spec = "type: LoadBalancer, selector: {color: green}, ports: [{name: http, port: 80}]"
		id := fmt.Sprintf("web, managedFields: [{time: %q}]", at.UTC().Format(time.RFC3339))
		return []string{kubetest.Service(id, spec, "{ip: "+ipA+"}"), pods, colored("blue"), colored("green")}
	}
	for name, row := range map[string]struct{ age, passesAt time.Duration }{
		"just now":     {0, 15 * time.Second},
		"a moment ago": {11 * time.Second, 5 * time.Second},
		"long ago":     {time.Minute, 0},
	} {
		play(t, name, func(s *scene) {
			s.spec.Query.Rollout = true
			s.Set(switched(s.started.Add(-row.age))...)
			s.expect(row.passesAt, "stage=reachable")
			s.expectProbes(1)
		})
	}
	play(t, "a second switch starts the time again", func(s *scene) {
		s.spec.Query.Rollout = true
		s.Set(switched(s.started)...)
		s.at(4*time.Second, switched(s.started.Add(4*time.Second))...)
		s.expect(19*time.Second, "stage=reachable")
	})
}
