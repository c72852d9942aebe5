package provider

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

func TestNarration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var lines []string
		narrator := narrate(t.Context(), func(line string) {
			mu.Lock()
			defer mu.Unlock()
			lines = append(lines, line)
		})
		time.Sleep(15 * time.Second)
		narrator.Update(wait.Progress{
			Subject: "Service shop/web", Stage: endpoint.StageAddress, Observation: "no pod is ready",
			LikelyCause: func(context.Context) string { return "A node is on its way." },
		})
		time.Sleep(19 * time.Second)
		narrator.Stop()
		want := []string{
			"Still waiting, 10s in, for the first attempt to end.",
			`Service shop/web, 15s in, last stage passed "address": no pod is ready.`,
			`Still waiting for Service shop/web, 25s in, last stage passed "address": no pod is ready. A node is on its way.`,
		}
		if !slices.Equal(lines, want) {
			t.Errorf("got %q", lines)
		}
	})
}
