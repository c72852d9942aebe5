//go:build unix

package cluster

import (
	"os/exec"
	"syscall"
)

// killChildrenOnCancel gives the command its own process group, since many are wrapper scripts.
func killChildrenOnCancel(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
