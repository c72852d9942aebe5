//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// forwardedSignals leaves out those that are ignored, as under nohup, so that the command ignores them too.
var forwardedSignals = slices.DeleteFunc([]os.Signal{
	syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2,
}, signal.Ignored)

// runChild passes signals on until the command ends. In a terminal the command stays in our process group, where it
// can read the keyboard and be suspended. Elsewhere it gets a group of its own, which ends with it.
func runChild(command *exec.Cmd, signals <-chan os.Signal) error {
	terminal, err := os.Open("/dev/tty")
	hasOwnGroup := err != nil
	if !hasOwnGroup {
		defer terminal.Close()
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: hasOwnGroup}
	err = command.Start()
	if err != nil {
		return err
	}
	target := command.Process.Pid
	if hasOwnGroup {
		target = -target
		defer func() { _ = syscall.Kill(target, syscall.SIGKILL) }()
	}
	defer killOnExit(target)()

	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			return err
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			if hasOwnGroup || !isFromKeyboard(terminal, number) {
				_ = syscall.Kill(target, number)
			}
		}
	}
}

// isFromKeyboard reports a signal that the command has got already. Many programs abort at a second interrupt.
func isFromKeyboard(terminal *os.File, number syscall.Signal) bool {
	if number != syscall.SIGINT && number != syscall.SIGQUIT {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// killOnExit kills a process or group if this process ends, however it ends, before cancel is called. A shell does
// that, which reads a pipe that only this process holds open.
func killOnExit(target int) (cancel func()) {
	script := fmt.Sprintf("read line; kill -s KILL -- %d", target)
	guard := exec.Command("/bin/sh", "-c", script)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := guard.StdinPipe()
	if err != nil || guard.Start() != nil {
		return func() {}
	}
	return func() {
		_ = guard.Process.Kill()
		_ = guard.Wait()
	}
}
