package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// heartbeat is the longest silence between two progress lines.
const heartbeat = 10 * time.Second

// progressLines is the audience of an action's wait.
type progressLines struct {
	say     func(string)
	started time.Time
}

func narrate(ctx context.Context, say func(string)) *wait.Narrator {
	return wait.Narrate(ctx, progressLines{say: say, started: time.Now()}, heartbeat)
}

// Changed implements wait.Audience.
func (p progressLines) Changed(latest wait.Progress) { p.say(p.line(latest)) }

// Lasts implements wait.Audience.
func (p progressLines) Lasts(latest *wait.Progress, cause string) {
	if latest == nil {
		p.say(fmt.Sprintf("Still waiting, %s in, for the first attempt to end.", p.elapsed()))
		return
	}
	p.say(strings.TrimSpace("Still waiting for " + p.line(*latest) + " " + cause))
}

func (p progressLines) line(latest wait.Progress) string {
	return fmt.Sprintf("%s, %s in, last stage passed %q: %s.",
		latest.Subject, p.elapsed(), latest.Stage, latest.Observation)
}

func (p progressLines) elapsed() time.Duration { return message.Rounded(time.Since(p.started)) }
