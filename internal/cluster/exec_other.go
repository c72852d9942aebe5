//go:build !unix

package cluster

import "os/exec"

// killChildrenOnCancel has no process groups to use here; the command itself is still killed.
func killChildrenOnCancel(*exec.Cmd) {}
