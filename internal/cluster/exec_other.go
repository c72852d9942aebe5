//go:build !unix

package cluster

import "os/exec"

// commandEndsWithProcess is false here, so a command is killed with the last wait instead of lingering for the next.
const commandEndsWithProcess = false

// runAsGroup has no process groups to use here; the command itself is still killed on cancellation.
func runAsGroup(command *exec.Cmd) error { return command.Run() }
