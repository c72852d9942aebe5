//go:build unix

package cli

import (
	"fmt"
	"io"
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
	// The guard takes a while to start, so it must be there before the command is.
	guard := startGuard()
	defer guard.stop()
	err = command.Start()
	if err != nil {
		return err
	}
	target := command.Process.Pid
	if hasOwnGroup {
		target = -target
		defer func() { _ = syscall.Kill(target, syscall.SIGKILL) }()
	}
	guard.watch(target)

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

// exitGuard kills a process or group if this process ends, however it ends, before stop is called. It is a shell that
// reads a pipe which only this process holds open. If the shell cannot start, the zero value does nothing.
type exitGuard struct {
	shell *exec.Cmd
	pipe  io.Writer
}

func startGuard() exitGuard {
	shell := exec.Command("/bin/sh", "-c", `read target || exit; read line; kill -s KILL -- "$target"`)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return exitGuard{}
	}
	return exitGuard{shell: shell, pipe: pipe}
}

func (g exitGuard) watch(target int) {
	if g.shell != nil {
		_, _ = fmt.Fprintln(g.pipe, target)
	}
}

func (g exitGuard) stop() {
	if g.shell != nil {
		_ = g.shell.Process.Kill()
		_ = g.shell.Wait()
	}
}
