//go:build linux

// Package testcluster runs a real Kubernetes control plane, kube-proxy and
// Traefik inside a private network namespace with no uplink. Only the kubelet,
// the cloud's balancer and Knative's controllers are played by the callers.
package testcluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	// sandboxVariable holds the sandbox's scratch folder, in the process that runs inside.
	sandboxVariable = "K8SREACH_SANDBOX"
	resolvConf      = "/etc/resolv.conf"
)

// Sandboxed runs this program again in new user, network and mount namespaces,
// calls main there, and exits with its result. Nothing is left behind, also after an interrupt.
func Sandboxed(main func() int) {
	if os.Getenv(sandboxVariable) == "" {
		os.Exit(runInside())
	}
	if err := furnish(); err != nil {
		fmt.Fprintf(os.Stderr, "Cannot set up the test network: %v. %s\n", err, namespaceAdvice)
		os.Exit(1)
	}
	os.Exit(main())
}

const namespaceAdvice = "User namespaces must be allowed; on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"

func runInside() int {
	scratch, err := os.MkdirTemp("", "k8sreach-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(scratch)

	command := exec.Command("/proc/self/exe", os.Args[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.Env = append(cleanEnvironment(), sandboxVariable+"="+scratch, "TMPDIR="+scratch)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Setpgid:     true,
		Pdeathsig:   syscall.SIGKILL,
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if err := command.Start(); err != nil {
		fmt.Fprintf(os.Stderr, "Cannot create a namespace: %v. %s\n", err, namespaceAdvice)
		return 1
	}
	// Everything started inside is in this one process group.
	killAll := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	defer killAll()
	go func() {
		<-signals
		killAll()
	}()
	_ = command.Wait()
	if code := command.ProcessState.ExitCode(); code >= 0 {
		return code
	}
	return 130
}

// cleanEnvironment drops whatever could lead to another cluster, a proxy or the user's Terraform settings.
func cleanEnvironment() []string {
	var kept []string
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if !strings.HasPrefix(name, "KUBE") && !strings.HasPrefix(name, "TF_") && !strings.HasSuffix(name, "_PROXY") {
			kept = append(kept, variable)
		}
	}
	return kept
}

func furnish() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, device := range interfaces {
		if device.Flags&net.FlagUp != 0 {
			return errors.New("this is not a new network namespace; unset " + sandboxVariable)
		}
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	// A new /run hides the host's resolver sockets, and has room for a pod's service account.
	if err := syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
		return err
	}
	return errors.Join(replaceFile(resolvConf, ""), UseResolver(ResolverIP), replaceFile("/etc/nsswitch.conf", "hosts: files dns\n"), buildNetwork())
}

// replaceFile mounts a private file over a system one.
func replaceFile(path, content string) error {
	private := filepath.Join(os.TempDir(), filepath.Base(path))
	if err := os.WriteFile(private, []byte(content), 0o600); err != nil {
		return err
	}
	if target, err := os.Readlink(path); err == nil && strings.Contains(target, "/run/") {
		// The link led into the /run that is now hidden.
		_, inRun, _ := strings.Cut(target, "/run/")
		path = filepath.Join("/run", inRun)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			return err
		}
	}
	if err := syscall.Mount(private, path, "", syscall.MS_BIND, ""); !errors.Is(err, syscall.ENOENT) {
		return err
	}
	return nil
}

// UseResolver makes the servers, in this order, the system resolver of processes started from now on.
func UseResolver(ips ...string) error {
	content := "nameserver " + strings.Join(ips, "\nnameserver ") + "\n"
	return os.WriteFile(filepath.Join(os.TempDir(), filepath.Base(resolvConf)), []byte(content), 0o600)
}
