package wait

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
)

func (s *stage) expectFleet(minCount int, when time.Duration, phrases ...string) {
	s.t.Helper()
	s.spec.Query.Name, s.spec.Query.Selector, s.spec.Query.MinBackends = "", "!absent", 0
	result := s.waiter().WaitForAll(s.t.Context(), s.spec, minCount)
	said := "members:"
	for _, name := range slices.Sorted(maps.Keys(result.Members)) {
		said += fmt.Sprintf(" %s=%s", name, result.Members[name].Found.Address)
	}
	failure := cmp.Or(result.Failure, &Failure{})
	s.check(said+"."+failure.Summary+"\n"+failure.Detail, when, phrases)
}

func TestFleet(t *testing.T) {
	play(t, "follows its members until all are ready at once", func(s *stage) {
		s.Set(balancer("early", ipA), balancer("leaver"))
		s.at(time.Second, balancer("early", ipB), balancer("joiner"))
		s.at(2*time.Second, balancer("early", ipB), balancer("joiner", ipA))
		s.expectFleet(2, anyTime, "members: early="+ipB+" joiner="+ipA+".")
	})
	play(t, "may be empty if min_count says so", func(s *stage) {
		s.Set()
		s.expectFleet(0, 0, "members:.\n")
	})
	play(t, "too few", func(s *stage) {
		s.expectFleet(3, 10*time.Minute, "only 1 of the 3 objects that min_count asks for")
	})
	play(t, "too few, with few attempts", func(s *stage) {
		s.spec.Retry.MaxAttempts = 2
		s.expectFleet(3, 100*ms, "after 2 attempts")
	})
	play(t, "a member's attempts are the set's", func(s *stage) {
		s.Set(balancer("pending"))
		s.spec.Retry.MaxAttempts = 3
		s.expectFleet(1, anyTime, "after 3 attempts")
	})
	play(t, "one hopeless member ends it at once", func(s *stage) {
		s.Set(balancer("a"), balancer("b"), balancer("public", ipA))
		s.spec.Expect = endpoint.Internal
		s.expectFleet(1, 0, "3 of 3 members not ready.\n\nWrong exposure (1): public.", "Load balancer pending (2): a, b.")
	})
	play(t, "members that it cuts short are not blamed", func(s *stage) {
		s.Set(balancer("slow", "10.0.0.1"))
		s.at(100*ms, balancer("slow", "10.0.0.1"), balancer("public", ipA))
		s.spec.Expect, s.answer = endpoint.Internal, hang
		s.expectFleet(1, anyTime, "Still being checked (1): slow.")
	})
	play(t, "probes are bounded", func(s *stage) {
		var members []string
		for i := range 2*fleetSlots + 1 {
			members = append(members, balancer(fmt.Sprint("m", i), ipA))
		}
		s.Set(members...)
		s.answer = func(context.Context, probe.Target, probe.Options) *endpoint.Problem {
			time.Sleep(time.Second)
			return nil
		}
		s.expectFleet(1, 3*time.Second, "m0="+ipA)
	})
}
