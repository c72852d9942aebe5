//go:build acceptance

package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

const passphrase = "a throwaway passphrase"

func cloneAndTag(t *testing.T) shell {
	clone := newShell(t)
	clone.run("git", "clone", "--quiet", "--no-tags", testcluster.InRepository(), ".")
	clone.run("git", "remote", "set-url", "origin", "https://github.com/k8sreach/"+project)
	clone.run("git", "tag", "--no-sign", "v"+version)
	return clone
}

// keyring is a shell with a GnuPG home of its own.
type keyring struct{ shell }

func newKeyring(t *testing.T) *keyring {
	k := &keyring{newShell(t)}
	must(t, os.Chmod(k.dir, 0o700))
	k.set("GNUPGHOME", k.dir)
	// The agent leaves the sandbox's process group, so it has to be told to stop.
	t.Cleanup(func() { must(t, exec.Command("gpgconf", "--homedir", k.dir, "--kill", "gpg-agent").Run()) })
	return k
}

// newKey makes an RSA key, since Terraform's registry takes no elliptic curves.
func newKey(t *testing.T) *keyring {
	k := newKeyring(t)
	k.gpg("--quick-generate-key", "Throwaway <release@example.test>", "rsa2048", "sign", "1d")
	return k
}

// gpg returns only standard output.
func (k *keyring) gpg(args ...string) string {
	unattended := []string{"--batch", "--pinentry-mode=loopback", "--passphrase", passphrase}
	command := k.command("gpg", append(unattended, args...)...)
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		k.t.Fatalf("gpg %s: %v\n%s", args[0], err, &complaints)
	}
	return string(printed)
}

func (k *keyring) id() string {
	_, record, _ := strings.Cut(k.gpg("--list-keys", "--with-colons"), "\npub:")
	return strings.Split(record, ":")[3]
}

// step is a step of a GitHub workflow.
type step struct {
	Uses, Run string
	With      struct{ Args string }
}

// buildRelease runs the release workflow's own steps in a clone, and returns the folder with the result.
func buildRelease(t *testing.T, clone shell, key *keyring) string {
	var workflow struct {
		Jobs map[string]struct{ Steps []step }
	}
	must(t, yaml.Unmarshal([]byte(read(t, filepath.Join(clone.dir, ".github/workflows/release.yml"))), &workflow))

	runner := newKeyring(t)
	variables := runner.write("variables", "")
	config := runner.write("goreleaser.yml", goreleaserConfig(t, clone))
	clone.set("GNUPGHOME", runner.dir)
	clone.set("GITHUB_ENV", variables)
	clone.set("GPG_PRIVATE_KEY", key.gpg("--export-secret-keys", "--armor"))
	clone.set("GPG_PASSPHRASE", passphrase)
	for _, step := range workflow.Jobs["release"].Steps {
		switch {
		case step.Run != "":
			clone.run("bash", "-e", "-c", step.Run)
			clone.env = append(clone.env, strings.Fields(read(t, variables))...)
		case strings.HasPrefix(step.Uses, "goreleaser/"):
			goreleaser := testcluster.InRepository(".tools", "lint", "bin", "goreleaser")
			t.Log(clone.run(goreleaser, append(strings.Fields(step.With.Args), "--skip=publish", "--config", config)...))
		}
	}
	return filepath.Join(clone.dir, "dist")
}

// goreleaserConfig leaves out the other platforms unless they are asked for, since each takes minutes to compile.
func goreleaserConfig(t *testing.T, clone shell) string {
	config := read(t, filepath.Join(clone.dir, ".goreleaser.yml"))
	if os.Getenv("K8SREACH_ALL_PLATFORMS") != "" {
		return config
	}
	return strings.NewReplacer(
		"goarch: [amd64, arm64]", "goarch: ["+runtime.GOARCH+"]",
		`skip: "{{ .IsSnapshot }}"`, "skip: true",
	).Replace(config)
}
