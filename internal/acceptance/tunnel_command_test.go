//go:build acceptance

package acceptance

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTunnelRunsACommand(t *testing.T) {
	w := newWorld(t)
	w.Check(w.StartKubelet())
	sh := w.shell().withKubeconfig()
	stdout, stderr := sh.run(1, "k8sreach tunnel svc/db --timeout 1s -- echo ran")
	stdout.neverSays("ran")
	stderr.says("was not found")
	_, stderr = sh.run(2, "k8sreach tunnel svc/db -- no-such-program")
	stderr.says(`cannot run "no-such-program"`)

	w.backend("db", corev1.ServiceTypeClusterIP)
	stdout, _ = sh.run(7, `echo input | k8sreach tunnel svc/db -- sh -c 'cat; `+
		`test $K8SREACH_URL = http://$K8SREACH_HOST:$K8SREACH_PORT && exit 7'`)
	if stdout.text != "input\n" {
		t.Errorf("standard output has %q", stdout.text)
	}

	// Each script starts a process that holds standard output open, and prints a line if it outlives the tunnel.
	for _, c := range []struct {
		signal os.Signal
		traps  string
		status int
	}{
		{syscall.SIGINT, `trap "echo trapped; read line; exit 3" INT;`, 3},
		{syscall.SIGTERM, "", 143},
		{syscall.SIGKILL, "", -1},
	} {
		command := sh.command(`exec k8sreach tunnel svc/db -- sh -c '%s (sleep 30; echo left behind) & echo $K8SREACH_URL; wait'`, c.traps)
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		stdin, err := command.StdinPipe()
		w.Check(err)
		pipe, err := command.StdoutPipe()
		w.Check(err)
		w.Check(command.Start())
		lines := bufio.NewReader(pipe)
		url, _ := lines.ReadString('\n')
		useTunnel := func() {
			response, err := http.Get(strings.TrimSpace(url))
			if err != nil {
				t.Fatalf("the tunnel ended before the command: %v", err)
			}
			w.Check(response.Body.Close())
		}
		useTunnel()
		w.Check(command.Process.Signal(c.signal))
		if c.traps != "" {
			_, _ = lines.ReadString('\n')
			useTunnel()
			w.Check(stdin.Close())
		}
		if rest, _ := io.ReadAll(lines); len(rest) > 0 {
			t.Errorf("after %s, a process printed %q", c.signal, rest)
		}
		_ = command.Wait()
		if command.ProcessState.ExitCode() != c.status {
			t.Errorf("after %s: %s", c.signal, command.ProcessState)
		}
	}
}
