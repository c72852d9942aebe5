//go:build linux

package testcluster

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// InRepository returns a path below the module's root, which is found from the working directory.
func InRepository(elements ...string) string {
	root, _ := os.Getwd()
	for root != filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "GNUmakefile")); err == nil {
			break
		}
		root = filepath.Dir(root)
	}
	return filepath.Join(append([]string{root}, elements...)...)
}

// Tool returns the path of a program that "make tools" installs.
func Tool(name string) string {
	if found, _ := filepath.Glob(InRepository(".tools", "servers", "bin", name)); len(found) > 0 {
		return found[0]
	}
	return InRepository(".tools", "cluster", "bin", name)
}

// SystemProgram returns the path of a program from the distribution, or "" if it is not installed.
func SystemProgram(name string) string {
	for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

// Process is a program running in the background.
type Process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

// StartProcess starts a program with its output in a file.
func StartProcess(program string, args ...string) (*Process, error) {
	log, err := os.CreateTemp("", filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{command: exec.Command(program, args...), log: log.Name(), exited: make(chan struct{})}
	p.command.Stdout, p.command.Stderr = log, log
	p.command.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.command.Start(); err != nil {
		return nil, fmt.Errorf("%w (run make tools)", err)
	}
	go func() {
		_ = p.command.Wait()
		close(p.exited)
	}()
	return p, nil
}

// Stop kills the process and waits for it.
func (p *Process) Stop() {
	_ = p.command.Process.Kill()
	<-p.exited
}

// Await polls until ready succeeds. Its error ends with the process's log.
func (p *Process) Await(ready func() error) error {
	err := Eventually(func() error {
		select {
		case <-p.exited:
			return nil
		default:
			return ready()
		}
	})
	select {
	case <-p.exited:
		err = fmt.Errorf("it exited: %s", p.command.ProcessState)
	default:
	}
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(p.log)
	lines := strings.Split(string(log), "\n")
	return fmt.Errorf("%s did not start: %w\n%s", filepath.Base(p.command.Path), err, strings.Join(lines[max(0, len(lines)-10):], "\n"))
}

// Eventually polls until try succeeds, for at most 90 seconds.
func Eventually(try func() error) error {
	deadline := time.Now().Add(90 * time.Second)
	for {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// Listening returns a check that something accepts connections at the address.
func Listening(address string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
