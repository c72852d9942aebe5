//go:build acceptance

package acceptance

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

// shell has the command line installed under both its names, kubectl, and a home folder of its own.
type shell struct {
	w    *world
	home string
	env  []string
}

func (w *world) shell(env ...string) *shell {
	home := w.t.TempDir()
	for _, name := range []string{"k8sreach", "kubectl-reach"} {
		w.Check(os.Symlink(os.Getenv("K8SREACH_PROVIDER"), filepath.Join(home, name)))
	}
	path := strings.Join([]string{home, filepath.Dir(testcluster.Tool("kubectl")), os.Getenv("PATH")}, ":")
	return &shell{w, home, append(env, "HOME="+home, "PATH="+path, "GORACE=halt_on_error=1 atexit_sleep_ms=0")}
}

// withKubeconfig gives the shell a kubeconfig in the usual place, whose context has this world's namespace.
func (s *shell) withKubeconfig() *shell {
	s.run(0, "mkdir .kube && cp %s .kube/config && kubectl config set-context --current --namespace %s", s.w.Kubeconfig, s.w.Name)
	return s
}

func (s *shell) command(format string, args ...any) *exec.Cmd {
	command := exec.CommandContext(s.w.t.Context(), "sh", "-c", fmt.Sprintf(format, args...))
	command.Dir, command.Env = s.home, s.env
	return command
}

// run checks the exit status, and returns standard output and standard error.
func (s *shell) run(status int, format string, args ...any) (stdout, stderr output) {
	s.w.t.Helper()
	var out, errOut bytes.Buffer
	command := s.command(format, args...)
	command.Stdout, command.Stderr = &out, &errOut
	if _ = command.Run(); command.ProcessState.ExitCode() != status {
		s.w.t.Errorf("%s: %s, want %d:\n%s%s", command, command.ProcessState, status, &out, &errOut)
	}
	return output{out.String(), s.w}, output{errOut.String(), s.w}.neverSays("\x1b")
}

var explainLine = regexp.MustCompile(`(?m)^  ((?:k8sreach|kubectl reach) explain .*)\s*\z`)

// explainAgain runs the line that ends a failure, which must then report the same problem.
func (s *shell) explainAgain(failure output, problem string) {
	s.w.t.Helper()
	line := explainLine.FindStringSubmatch(failure.says(problem).text)
	if line == nil {
		s.w.t.Fatalf("the failure does not end with a command:\n%s", failure.text)
	}
	explained, _ := s.run(1, "%s", line[1])
	explained.says("failed", problem)
}

// migrating makes a balancer that answers 503 unless it is sent a password.
func (w *world) migrating(name string) {
	w.backend(name, corev1.ServiceTypeLoadBalancer)
	ip := testcluster.PublicIP()
	w.Serve(ip, 80, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer SECRET" {
			http.Error(response, `{"db":"migrations pending"}`, http.StatusServiceUnavailable)
		}
	}))
	w.Publish(name, ip)
}

func TestCommandLineWaits(t *testing.T) {
	w := newWorld(t)
	sh := w.shell("KUBE_HOST=https://only-for-the-provider.test").withKubeconfig()
	w.backend("late", corev1.ServiceTypeLoadBalancer)
	ip := w.listening()
	w.onceWatching("services", func() { w.Publish("late", ip) })
	stdout, stderr := sh.run(0, "k8sreach wait svc/late")
	stderr.says("Service "+w.Name+"/late: the load balancer has no address yet.", "Ready.")
	if stdout.text != "http://"+ip+"\n" {
		t.Errorf("standard output is %q", stdout.text)
	}

	var outputs any
	stdout, stderr = sh.run(0, "kubectl reach wait services late -o json")
	w.Check(json.Unmarshal([]byte(stdout.text), &outputs))
	flat := map[string]string{}
	flatten("", outputs, flat)
	want := values{"url": "http://" + ip, "port": "80", "ready": "true", "dns.values.0": ip, "id": "Service/" + w.Name + "/late"}
	if faults := want.differences("json", flat); len(faults) > 0 || stderr.text != "" {
		t.Error(faults, stderr.text)
	}

	w.migrating("api")
	sh.run(0, "echo 'Authorization: Bearer SECRET' > headers && k8sreach wait svc/api --url-scheme http -H @headers")
	stdout, _ = sh.run(0, "k8sreach wait svc -l '!none' --all --min-count 2 --url-scheme http -H @headers | wc -l")
	stdout.says("2")
	stdout, _ = sh.run(0, "cat .kube/config | HOME=/absent k8sreach explain svc/late --kubeconfig /dev/stdin")
	stdout.says("passed reachable http://"+ip+" answered 200 OK", "chosen http://"+ip, "Ready.")
}

func TestCommandLineFails(t *testing.T) {
	w := newWorld(t)
	sh, elsewhere := w.shell().withKubeconfig(), w.shell()
	w.migrating("api")
	w.Service("pending", corev1.ServiceTypeLoadBalancer)

	stdout, stderr := sh.run(1, "kubectl reach wait svc/api --timeout 0s --url-scheme http --probe-path \"/it's?token=SECRET\"")
	elsewhere.explainAgain(stderr.neverSays("SECRET").says("kubectl reach explain"), "/it's answered 503")
	if stdout.text != "" {
		t.Errorf("standard output is %q", stdout.text)
	}
	stdout, _ = sh.run(1, "k8sreach wait svc/pending --timeout 0s -o json")
	stdout.says(`"ready": false`, `"url": null`, "has no address yet").neverSays("explain")

	_, stderr = elsewhere.run(1, "echo %s > token && k8sreach wait svc/api -n %s --timeout 0s --server %s --token @token --insecure-skip-tls-verify",
		testcluster.Token, w.Name, w.Server)
	elsewhere.explainAgain(stderr.neverSays(testcluster.Token), "answered 503")

	interrupted := sh.command("exec k8sreach wait svc/pending")
	pipe, err := interrupted.StderrPipe()
	w.Check(err)
	w.Check(interrupted.Start())
	// The first line of progress shows that the command is ready for the signal.
	progress := bufio.NewReader(pipe)
	_, err = progress.ReadString('\n')
	w.Check(err)
	w.Check(interrupted.Process.Signal(os.Interrupt))
	said, err := io.ReadAll(progress)
	w.Check(err)
	if _ = interrupted.Wait(); interrupted.ProcessState.ExitCode() != 1 {
		t.Errorf("an interrupt ended in %s", interrupted.ProcessState)
	}
	elsewhere.explainAgain(output{string(said), w}.says("when interrupted"), "load balancer has no address yet")
}

func TestFailuresEndWithAnExplainLine(t *testing.T) {
	w := newWorld(t)
	w.migrating("api")
	const once = `timeout = "0s"; on_failure = "warn"; `
	direct := providerWith(`alias = "direct"`, fmt.Sprintf("host = %q\ntoken = %q\ninsecure = true", w.Server, testcluster.Token))
	terraform := w.cli(w.provider() + direct +
		w.wait("path", once+`name = "api"; url_scheme = "http"; probe { path = "/a?token=SECRET"; status = [204]; headers = { Authorization = "SECRET" } }`) +
		w.wait("direct", once+`provider = k8sreach.direct; name = "api"; service_port = "admin"`) +
		w.block(`data "k8sreach_endpoint_set" "all"`, once+`selector = "!none"`))
	out := terraform.must("apply", "-auto-approve")
	failure := func(address string) output {
		// Of what Terraform prints, only the source of the block comes before this, and only its own summary after.
		_, detail, _ := strings.Cut(out.about(address).text, "Cluster ")
		end := regexp.MustCompile(`k8sreach explain .*`).FindStringIndex(detail)
		if end == nil {
			t.Fatalf("there is no command in:\n%s", detail)
		}
		return output{detail[:end[1]], w}.neverSays("SECRET", testcluster.Token)
	}

	bare := w.shell()
	bare.explainAgain(failure("k8sreach_wait.path").says("left out here", "--probe-status 204", "--context"), "/a answered 503")
	bare.explainAgain(failure("data.k8sreach_endpoint_set.all"), "answered 503")
	w.shell().withKubeconfig().explainAgain(failure("k8sreach_wait.direct"), `no port "admin"`)
	_, stderr := bare.run(2, "%s", explainLine.FindStringSubmatch(failure("k8sreach_wait.direct").text)[1])
	stderr.says("no kubeconfig context has the server")
	terraform.must("show", "-json").says("answered 503").neverSays("k8sreach explain")
}

func TestCommandLineTunnel(t *testing.T) {
	w := newWorld(t)
	w.Check(w.StartKubelet())
	command := w.shell().withKubeconfig().command("exec k8sreach tunnel svc/db")
	stdout, err := command.StdoutPipe()
	w.Check(err)
	stderr, err := command.StderrPipe()
	w.Check(err)
	w.Check(command.Start())
	address, _ := bufio.NewReader(stdout).ReadString('\n')
	warning, _ := bufio.NewReader(stderr).ReadString('\n')
	output{warning, w}.says("cannot serve connections yet")

	w.backend("db", corev1.ServiceTypeClusterIP)
	response, err := http.Get("http://" + strings.TrimSpace(address))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	output{string(body), w}.says("hello from db")
	w.Check(command.Process.Signal(os.Interrupt))
	w.Check(command.Wait())
}

func TestCommandLineInAPod(t *testing.T) {
	w := worldIn(t, shared)
	w.needKubeProxy()
	ip := w.balancer("web")
	sh := w.shell(append(w.asPod(), "POD_NAMESPACE="+w.Name)...)
	stdout, _ := sh.run(0, "k8sreach wait svc/web")
	stdout.says("http://" + ip)
	_, stderr := sh.run(1, "k8sreach wait svc/absent --timeout 0s")
	sh.explainAgain(stderr.says("--server https://10.96.0.1:443"), "was not found")
}
