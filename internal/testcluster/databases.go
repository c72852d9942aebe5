//go:build linux

package testcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// PostgresPassword is the password of the user "postgres".
const PostgresPassword = "postgres-secret"

// Database is a real database server. Start one in a PrivatePod's Inside to hide it.
type Database struct {
	*Process
	// Dir has its data.
	Dir  string
	stop syscall.Signal
}

// Close ends the server. PostgreSQL shuts down in good order, so that another can take over its data.
func (d *Database) Close() error {
	if d == nil {
		return nil
	}
	_ = d.command.Process.Signal(d.stop)
	<-d.exited
	return nil
}

// Log returns what the server has printed.
func (d *Database) Log() string {
	log, _ := os.ReadFile(d.log)
	return string(log)
}

// startDatabase waits for a line in the log, since a connection to see whether it listens would count as a client.
func startDatabase(dir string, stop syscall.Signal, listening, program string, args ...string) (*Database, error) {
	process, err := StartProcess(program, args...)
	if err != nil {
		return nil, err
	}
	d := &Database{process, dir, stop}
	return d, process.Await(func() error {
		if !strings.Contains(d.Log(), listening) {
			return errors.New("it has not logged " + listening)
		}
		return nil
	})
}

func runTool(program string, args ...string) (string, error) {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, output)
	}
	return strings.TrimSpace(string(output)), err
}

// unprivileged are arguments of unshare. PostgreSQL refuses to run as root, and its shared memory must end with it.
func unprivileged(tool string, args ...string) []string {
	return append([]string{"--user", "--map-user=1000", "--ipc", Tool(tool)}, args...)
}

var postgresTemplate = sync.OnceValues(func() (string, error) {
	dir, password := filepath.Join(os.TempDir(), "postgres-template"), filepath.Join(os.TempDir(), "postgres-password")
	if err := os.WriteFile(password, []byte(PostgresPassword), 0o600); err != nil {
		return "", err
	}
	_, err := runTool("unshare", unprivileged("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1",
		"--username=postgres", "--pwfile="+password, "--auth-local=trust", "--auth-host=scram-sha-256",
		"--set=dynamic_shared_memory_type=mmap", "--set=shared_buffers=8MB", "--set=fsync=off", dir)...)
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "pg_hba.conf"), []byte("local all all trust\nhost all all all scram-sha-256\n"), 0o600)
})

// NewPostgresData returns a folder with an empty database cluster, which demands a password over TCP.
func NewPostgresData() (string, error) {
	template, err := postgresTemplate()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "postgres-")
	return dir, errors.Join(err, os.CopyFS(dir, os.DirFS(template)))
}

// StartPostgres serves the data on port 5432, with settings such as "max_connections=3". It may still be starting up.
func StartPostgres(ip, dir string, settings ...string) (*Database, error) {
	args := []string{"-D", dir, "-h", ip, "-k", dir}
	for _, setting := range settings {
		args = append(args, "--"+setting)
	}
	return startDatabase(dir, syscall.SIGINT, "listening on Unix socket", "unshare", unprivileged("postgres", args...)...)
}

// PostgresQuery runs a statement over the server's Unix socket.
func (d *Database) PostgresQuery(statement string) (string, error) {
	return runTool(Tool("psql"), "--no-psqlrc", "--host="+d.Dir, "--username=postgres", "--no-align", "--tuples-only",
		"--command="+statement)
}

// PromotePostgres ends the recovery of a server whose data has the file standby.signal.
func (d *Database) PromotePostgres() error {
	return errors.Join(os.WriteFile(filepath.Join(d.Dir, "promote"), nil, 0o600), d.command.Process.Signal(syscall.SIGUSR1))
}

// StartMySQL serves a new database on port 3306 after running the statements. It takes several seconds.
func StartMySQL(ip, statements string, args ...string) (*Database, error) {
	dir, err := os.MkdirTemp("", "mysql-")
	if err != nil {
		return nil, err
	}
	script := filepath.Join(dir, "init.sql")
	common := []string{
		"--no-defaults", "--user=root", "--datadir=" + filepath.Join(dir, "data"), "--skip-log-bin", "--performance-schema=OFF",
		"--innodb-buffer-pool-size=16M", "--innodb-redo-log-capacity=8M", "--innodb-doublewrite=OFF", "--innodb-use-native-aio=OFF",
		"--innodb-flush-method=nosync",
	}
	_, err = runTool(Tool("mysqld"), append(common, "--initialize-insecure")...)
	if err = errors.Join(err, os.WriteFile(script, []byte(statements), 0o600)); err != nil {
		return nil, err
	}
	common = append(common, "--bind-address="+ip, "--socket="+filepath.Join(dir, "socket"), "--mysqlx=OFF", "--init-file="+script)
	return startDatabase(dir, syscall.SIGKILL, "ready for connections", Tool("mysqld"), append(common, args...)...)
}

// StartRedis serves port 6379 from the folder's dump.rdb, if there is one. It may still be loading.
func StartRedis(ip, dir string, args ...string) (*Database, error) {
	args = append([]string{"--bind", ip, "--dir", dir, "--save", "", "--protected-mode", "no"}, args...)
	return startDatabase(dir, syscall.SIGKILL, "Server initialized", Tool("redis-server"), args...)
}

// RedisCommand runs a command with redis-cli.
func RedisCommand(ip string, words ...string) (string, error) {
	return runTool(Tool("redis-cli"), append([]string{"-e", "-h", ip}, words...)...)
}

// StartPgBouncer serves port 6432. It looks users up in the PostgreSQL at serverIP, which need not be running.
func StartPgBouncer(ip, serverIP string) (*Database, error) {
	dir, err := os.MkdirTemp("", "pgbouncer-")
	if err != nil {
		return nil, err
	}
	users := filepath.Join(dir, "users.txt")
	config := filepath.Join(dir, "pgbouncer.ini")
	settings := fmt.Sprintf(`[databases]
* = host=%s auth_user=postgres
[pgbouncer]
listen_addr = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
server_login_retry = 1
`, serverIP, ip, users)
	err = errors.Join(
		os.WriteFile(users, fmt.Appendf(nil, "\"postgres\" %q\n", PostgresPassword), 0o600),
		os.WriteFile(config, []byte(settings), 0o600),
	)
	if err != nil {
		return nil, err
	}
	// Like PostgreSQL, it refuses to run as root.
	args := []string{"--user", "--map-user=1000", SystemProgram("pgbouncer"), config}
	return startDatabase(dir, syscall.SIGKILL, "process up", "unshare", args...)
}
