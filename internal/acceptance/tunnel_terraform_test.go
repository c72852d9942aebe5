//go:build acceptance

package acceptance

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func (w *world) tunnel(name, arguments string, args ...any) string {
	return w.block(`ephemeral "k8sreach_tunnel" "`+name+`"`, arguments, args...)
}

var postgresProvider = fmt.Sprintf(`provider "postgresql" {
  host     = ephemeral.k8sreach_tunnel.db.host
  port     = ephemeral.k8sreach_tunnel.db.port
  username = "postgres"
  password = %q
  sslmode  = "disable"
}
`, testcluster.PostgresPassword)

func (w *world) postgresData() string {
	dir, err := testcluster.NewPostgresData()
	if err != nil {
		w.t.Fatal(err)
	}
	return dir
}

// postgresPod runs the real server on the data, and marks its pod ready when it takes clients, as pg_isready would.
func (w *world) postgresPod(name, app, data string) (*testcluster.PrivatePod, *testcluster.Database) {
	pod := w.privatePod(name, app)
	var server *testcluster.Database
	w.Check(pod.Inside(func() (err error) {
		server, err = testcluster.StartPostgres("127.0.0.1", data)
		return err
	}))
	pod.Own(server)
	w.until("PostgreSQL is ready", func() bool { return strings.Contains(server.Log(), "ready to accept connections") })
	return pod.Ready(), server
}

func (w *world) expectRows(server *testcluster.Database, query, want string) {
	w.t.Helper()
	if got, err := server.PostgresQuery(query); got != want {
		w.t.Errorf("%s gives %q, %v; want %q", query, got, err, want)
	}
}

// pause returns a resource that holds the apply, after another one, until meanwhile has run.
func (w *world) pause(name, after string, meanwhile func()) string {
	flag := filepath.Join(w.t.TempDir(), name)
	exists := func() bool {
		_, err := os.Stat(flag)
		return err == nil
	}
	w.once("the pause "+name, exists, func() {
		meanwhile()
		w.Check(os.WriteFile(flag+".done", nil, 0o600))
	})
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  depends_on = [%s]\n  provisioner \"local-exec\" {\n    command = %q\n  }\n}\n",
		name, after, fmt.Sprintf("touch %s; until test -e %[1]s.done; do sleep 0.05; done", flag))
}

func role(name, after string) string {
	return fmt.Sprintf("resource \"postgresql_role\" %q {\n  name = %[1]q\n  depends_on = [%s]\n}\n", name, after)
}

func TestTunnelCarriesAProviderThroughEverything(t *testing.T) {
	(&world{t: t}).needCLI("ephemeral resources", ephemeralsSince)
	w := ownControlPlane(t)
	w.Check(w.StartSliceController())
	data := w.postgresData()
	var pod atomic.Pointer[testcluster.PrivatePod]
	var server atomic.Pointer[testcluster.Database]
	start := func(name string) {
		newPod, newServer := w.postgresPod(name, "db", data)
		pod.Store(newPod)
		server.Store(newServer)
	}
	// Each mending waits until the other provider's connection is being held.
	port := 25432
	onceHeld := func(then func()) { w.once("a held connection", func() bool { return hasClient(port) }, then) }

	c := w.cli(w.provider() + w.tunnel("db", `name = "db"; service_port = "sql"; local_port = %d`, port) + postgresProvider +
		w.pause("install", "", func() {
			onceHeld(func() {
				w.privateService("db", "")
				start("db-0")
			})
		}) + role("late", "terraform_data.install") +
		w.pause("replace", "postgresql_role.late", func() {
			pod.Load().Delete()
			onceHeld(func() { start("db-1") })
		}) + role("replaced", "terraform_data.replace") +
		w.pause("restart", "postgresql_role.replaced", func() {
			w.StopAPIServer()
			onceHeld(func() { w.Check(w.StartAPIServer()) })
		}) + role("restarted", "terraform_data.restart"))

	c.must("plan", "-out=saved").about("ephemeral.k8sreach_tunnel.db").says("cannot serve connections yet")
	c.must("apply", "saved").says("6 added").neverSays("through the tunnel")
	const roles = "select string_agg(rolname, ' ' order by rolname) from pg_roles where rolname !~ '^(pg_|postgres)'"
	w.expectRows(server.Load(), roles, "late replaced restarted")
	c.must("plan", "-detailed-exitcode").neverSays("through the tunnel")
	c.must("destroy", "-auto-approve").says("6 destroyed").neverSays("through the tunnel")
	w.expectRows(server.Load(), roles, "")
	w.until("no port-forward is left", func() bool { return pod.Load().Forwards() == 0 })
}

// hasClient reports an established connection to a port on 127.0.0.1.
func hasClient(port int) bool {
	table, _ := os.ReadFile("/proc/net/tcp")
	return bytes.Contains(table, fmt.Appendf(nil, " 0100007F:%04X 01 ", port))
}

func TestPrivateDatabaseExample(t *testing.T) {
	w := newWorld(t)
	w.needCLI("ephemeral resources", ephemeralsSince)
	dir := testcluster.InRepository("examples", "private-database")
	data := w.postgresData()
	var server atomic.Pointer[testcluster.Database]
	w.once("the pod of the release's StatefulSet", func() bool {
		return w.Do("GET", testcluster.Path("v1", "Pod", w.Name, "postgres-0"), "", "", nil) == nil
	}, func() {
		_, started := w.postgresPod("postgres-0", "postgres", data)
		server.Store(started)
	})
	c := w.cliIn(dir, "HOME="+t.TempDir(), "TF_VAR_kubeconfig="+w.Kubeconfig, "TF_VAR_namespace="+w.Name,
		"TF_VAR_password="+testcluster.PostgresPassword)
	c.apply().says("2 added").neverSays("through the tunnel")
	w.expectRows(server.Load(), "select count(*) from pg_database where datname = 'shop'", "1")

	// The guide's role is enough for a tunnel and for a probe.
	least, err := os.ReadFile(filepath.Join(dir, "role.yaml"))
	w.Check(err)
	w.Apply(`%s
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ci},
  subjects: [{kind: ServiceAccount, name: ci, namespace: %s}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: k8sreach-tunnel}}`, least, w.Name)
	w.cli(w.providerAt(w.Server, w.AccountToken("ci")) + w.tunnel("db", `name = "postgres"`) + postgresProvider + role("least", "") +
		w.wait("db", `name = "postgres"; probe {through = "api_server"; protocol = "postgres"}`)).apply().says("2 added").neverSays("RBAC")

	c.must("destroy", "-auto-approve").says("2 destroyed")
	w.expectRows(server.Load(), "select count(*) from pg_database where datname = 'shop'", "0")
}

// user returns a resource that runs a command with $URL, and so keeps a tunnel open.
func user(tunnel, command string) string {
	return fmt.Sprintf(`resource "terraform_data" %q {
  provisioner "local-exec" {
    command     = %q
    environment = { URL = ephemeral.k8sreach_tunnel.%[1]s.url }
  }
}
`, tunnel, command)
}

// get fetches $URL with a tool that every test run has.
var get = testcluster.Tool("kubectl") + " --kubeconfig=/dev/null --server=$URL get --raw /"

func TestTunnelMessages(t *testing.T) {
	w := newWorld(t)
	w.needCLI("ephemeral resources", ephemeralsSince)
	// Terraform folds warnings with one summary, so each case has its own Service.
	for _, name := range []string{"web", "port", "rights", "closed"} {
		w.privateService(name, "")
		w.privatePod(name+"-0", name).Ready().Serve(8080, testcluster.Greet(name))
		w.awaitBackend(name)
	}
	w.privateService("empty", "")
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: udp}, spec: {selector: {app: web}, ports: [{port: 53, protocol: UDP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: db.example.test, ports: [{port: 80}]}}`)
	w.awaitBackend("udp")
	reader := w.userWith(`{apiGroups: ["", discovery.k8s.io], resources: [services, endpointslices], verbs: [get, list, watch]}`)

	config := w.provider() + w.providerAt(w.Server, reader, `alias = "reader"`) + w.tunnel("web", `name = "web"`) + user("web", get+" >got")
	cases := map[string]struct {
		arguments string
		says      []string
	}{
		"empty":   {`name = "empty"`, []string{"has no ready endpoint", "get pods"}},
		"udp":     {`name = "udp"`, []string{"is UDP, and a port-forward carries only TCP"}},
		"outside": {`name = "outside"`, []string{"leads to no pods"}},
		"port":    {`name = "port"; service_port = 8080`, []string{"is the targetPort", `Set service_port to "web"`}},
		"rights":  {`name = "rights"; provider = k8sreach.reader`, []string{"Grant get and create on pods/portforward"}},
		"closed":  {`name = "closed"; service_port = "sql"`, []string{"closed-0 refused the connection on port 5432", "targetPort"}},
	}
	for name, c := range cases {
		config += w.tunnel(name, c.arguments+`; timeout = "2s"`) + user(name, "! "+get)
	}
	c := w.cli(config)
	out := c.apply()
	for name, c := range cases {
		out.says(c.says...).says("through the tunnel to Service " + w.Name + "/" + name + " failed")
	}
	// Neither CLI closes a tunnel after another provider's error, so the warning at Open may be all that a user gets.
	out.about("ephemeral.k8sreach_tunnel.udp").says("cannot serve connections yet")
	out.neverSays("through the tunnel to Service " + w.Name + "/web")
	if got, _ := os.ReadFile(filepath.Join(c.Dir, "got")); string(got) != "hello from web" {
		t.Errorf("url gives %q", got)
	}

	busy, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	defer busy.Close()
	_, port, _ := net.SplitHostPort(busy.Addr().String())
	w.cli(w.provider()+w.tunnel("busy", `name = "web"; local_port = %s`, port)+user("busy", "true")).applyFails().
		about("ephemeral.k8sreach_tunnel.busy").says("cannot listen on 127.0.0.1:"+port, "already in use", "Choose another local_port")
	w.cli(w.tunnel("guess", `name = "web"; port = 80`)+w.tunnel("nameless", `timeout = "0s"`)).mustFail("validate").
		says("port is an output", "name or selector is required", "timeout must be")
}

func TestTunnelWithUnknownSettings(t *testing.T) {
	w := newWorld(t)
	w.needCLI("ephemeral resources", ephemeralsSince)
	w.privateService("db", "")
	_, server := w.postgresPod("db-0", "db", w.postgresData())
	c := w.cli(fmt.Sprintf("resource \"terraform_data\" \"cluster\" {\n  input = %q\n}\n", w.Kubeconfig) +
		providerWith("config_path = terraform_data.cluster.output") +
		w.tunnel("db", `name = "db"; service_port = "sql"`) + postgresProvider + role("first", ""))
	c.apply().about("ephemeral.k8sreach_tunnel.db").says("not known until apply")
	w.expectRows(server, "select count(*) from pg_roles where rolname = 'first'", "1")
}

func TestInterruptEndsAHeldConnection(t *testing.T) {
	w := newWorld(t)
	w.needCLI("ephemeral resources", ephemeralsSince)
	const port = 25433
	c := w.cli(w.provider() + w.tunnel("db", `name = "db"; timeout = "1h"; local_port = %d`, port) + postgresProvider + role("never", ""))
	var said bytes.Buffer
	apply := c.Command("apply", "-auto-approve", "-no-color")
	apply.Stdout, apply.Stderr, apply.Env = &said, &said, append(apply.Env, "TF_LOG_PROVIDER=warn")
	w.Check(apply.Start())
	w.until("a held connection", func() bool { return hasClient(port) })
	w.Check(apply.Process.Signal(os.Interrupt))
	if apply.Wait() == nil {
		t.Error("the apply passed")
	}
	// The other provider's own timeout would say "i/o timeout".
	output{said.String(), w}.says("A connection through the tunnel failed: the Service was not found", "connection reset by peer")
	if testcluster.Listening(fmt.Sprint("127.0.0.1:", port))() == nil {
		t.Error("the tunnel outlives the provider")
	}
}

func TestATunnelEndsWithAKilledTerraform(t *testing.T) {
	w := newWorld(t)
	w.needCLI("ephemeral resources", ephemeralsSince)
	w.privateService("web", "")
	w.privatePod("web-0", "web").Ready().Serve(8080, testcluster.Greet("web"))
	w.awaitBackend("web")
	const address = "127.0.0.1:25434"
	c := w.cli(w.provider() + w.tunnel("web", `name = "web"; local_port = 25434`) +
		user("web", "sleep 1; "+get+" >got; while test -e got; do sleep 0.1; done"))
	got := filepath.Join(c.Dir, "got")
	defer os.Remove(got)
	apply := c.Command("apply", "-auto-approve")
	w.Check(apply.Start())
	w.until("an answer through the tunnel", func() bool {
		answer, _ := os.ReadFile(got)
		return string(answer) == "hello from web"
	})
	w.Check(testcluster.Listening(address)())
	w.Check(apply.Process.Kill())
	_ = apply.Wait()
	w.until("the tunnel's end", func() bool { return testcluster.Listening(address)() != nil })
}
