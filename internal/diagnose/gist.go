package diagnose

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// wrapping matches what Kubernetes and the container runtime put around the part of a message that matters.
var wrapping = regexp.MustCompile(strings.Join([]string{
	`^\(combined from similar events\): `,
	`(Liveness|Readiness|Startup) probe (failed|errored[a-z ]*): `,
	`Error creating: `,
	`rpc error: code = \w+ desc = `,
	`failed to (create containerd task|exec in container): .*unable to start container process: `,
	`: unknown$`,
	`(Back-off pulling|Failed to pull|failed to pull and unpack) image "[^"]*": (ErrImagePull: )?`,
	`failed to resolve reference "[^"]*": `,
	`failed to setup network for sandbox "[0-9a-f]+": `,
	`(Get|Head) "[^"]*": `,
	` (no new claims to deallocate, )?preemption: .*`,
	` If volume creation is delayed, .*`,
}, "|"))

// gist shortens a message, so that its end is not cut off.
func gist(text string) string {
	return cmp.Or(strings.TrimSpace(wrapping.ReplaceAllString(text, "")), text)
}

// remedy is the next step for a message that has a phrase.
type remedy struct{ phrase, next string }

func remedyFor(text string, remedies []remedy, otherwise string) message.Text {
	for _, r := range remedies {
		if strings.Contains(text, r.phrase) {
			return say("%s", r.next)
		}
	}
	return say("%s", otherwise)
}
