//go:build linux

package testcluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// CLI returns the path of Terraform, or of whatever K8SREACH_CLI names.
func CLI() string { return cmp.Or(os.Getenv("K8SREACH_CLI"), Tool("terraform")) }

// CLIConfig writes a CLI configuration that installs providers only from local
// files: HashiCorp's from the tools, and ours from the binary that K8SREACH_PROVIDER names.
var CLIConfig = sync.OnceValues(func() (string, error) {
	binary := os.Getenv("K8SREACH_PROVIDER")
	if _, err := os.Stat(binary); err != nil {
		return "", fmt.Errorf("K8SREACH_PROVIDER does not name the built provider; use the make targets: %w", err)
	}
	mirror := filepath.Join(os.TempDir(), "mirror")
	var errs []error
	for _, registry := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		ours := filepath.Join(mirror, registry, "k8sreach", "k8sreach", "0.1.0", runtime.GOOS+"_"+runtime.GOARCH)
		errs = append(errs, os.MkdirAll(ours, 0o700), os.Symlink(binary, filepath.Join(ours, "terraform-provider-k8sreach_v0.1.0")))
		programs, _ := filepath.Glob(InRepository(".tools", "*", "plugins", "registry.terraform.io", "hashicorp", "*", "*", "*", "*"))
		for _, program := range programs {
			_, inMirror, _ := strings.Cut(program, "registry.terraform.io")
			// conda-forge files this provider under HashiCorp, and the examples name its real source.
			published := strings.Replace(inMirror, "hashicorp/postgresql", "cyrilgdn/postgresql", 1)
			for _, name := range slices.Compact([]string{inMirror, published}) {
				link := filepath.Join(mirror, registry, name)
				errs = append(errs, os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(program, link))
			}
		}
	}
	config := filepath.Join(os.TempDir(), "cli.tfrc")
	content := fmt.Sprintf("disable_checkpoint = true\nprovider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror)
	return config, errors.Join(append(errs, os.WriteFile(config, []byte(content), 0o600))...)
})

// Workspace is a folder in which the real CLI runs the built provider.
type Workspace struct {
	Dir string
	// Env is added to the CLI's environment.
	Env []string
}

// NewWorkspace returns an empty workspace.
func NewWorkspace() (*Workspace, error) {
	config, err := CLIConfig()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "workspace-")
	// A provider built with the race detector must crash on a race, and must not linger at exit.
	return &Workspace{Dir: dir, Env: []string{"TF_CLI_CONFIG_FILE=" + config, "TF_IN_AUTOMATION=1", "TF_INPUT=0", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}}, err
}

// Write writes a file of the workspace.
func (w *Workspace) Write(name, content string) error {
	return os.WriteFile(filepath.Join(w.Dir, name), []byte(content), 0o600)
}

// Command prepares a run of the CLI.
func (w *Workspace) Command(args ...string) *exec.Cmd {
	command := exec.Command(CLI(), args...)
	command.Dir, command.Env = w.Dir, append(os.Environ(), w.Env...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// Run runs the CLI and returns what it printed, which an error repeats.
func (w *Workspace) Run(args ...string) (string, error) {
	output, err := w.Command(append(args[:1:1], append([]string{"-no-color"}, args[1:]...)...)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(CLI()), args[0], err, output)
	}
	return string(output), err
}
