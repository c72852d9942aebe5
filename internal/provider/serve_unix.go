//go:build !windows

package provider

import (
	"os"
	"time"
)

const parentCheckInterval = 200 * time.Millisecond

// awaitParentExit polls, because Linux's signal for this is tied to the thread that started the process,
// and macOS has none.
func awaitParentExit(parent int) {
	for os.Getppid() == parent {
		time.Sleep(parentCheckInterval)
	}
}
