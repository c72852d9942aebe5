package probe

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

func postgresError(code, text string) string {
	body := "SFATAL\x00VFATAL\x00C" + code + "\x00M" + text + "\x00\x00"
	return string(binary.BigEndian.AppendUint32([]byte("E"), uint32(4+len(body)))) + body
}

func mysqlPacket(body string) string { return string([]byte{byte(len(body)), 0, 0, 0}) + body }

// afterMySQLLogin is a greeting, and then the reply to a login.
func afterMySQLLogin(body string) string {
	return mysqlPacket("\x0a8.4.0-router\x00") + string([]byte{byte(len(body)), 0, 0, 2}) + body
}

const postgresLoggedIn = "R\x00\x00\x00\x08\x00\x00\x00\x00"

func loginFailing(cause string) string {
	return postgresError("08P01", "server login has been failing, cached error: "+cause+" (server_login_retry)")
}

const (
	httpRefusal = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n"
	hangUp      = "closed it at once"
	other       = "wrong protocol"
)

// databaseReplies map a reply to a part of its problem. The real servers are in the acceptance tests.
var databaseReplies = map[Protocol]map[string]string{
	Postgres: {
		"R\x00\x00\x00\x08\x00\x00\x00\x03":                                     "",
		"v\x00\x00\x00\x0c\x00\x00\x00\x00\x00\x00\x00\x00":                     "",
		postgresError("28000", "no pg_hba.conf entry for host, no encryption"):  "",
		postgresError("57P03", "the database system is starting up"):            `yet: "the database system is starting up"`,
		postgresError("57P03", "das Datenbanksystem\n\x1b[2J startet"):          `"das Datenbanksystem [2J startet"`,
		postgresError("57P03", ""):                                              "57P03",
		postgresError("08P01", "no more connections allowed (max_client_conn)"): "no more connections",
		"Ecould not fork new process for connection: Out of memory\n\x00":       "could not fork",
		postgresError("57P03", "cut short")[:12]:                                hangUp,
		"E\xff\xff\xff\xff":                                                     other,
		httpRefusal:                                                             other,

		loginFailing("connect failed"):                                     "connect failed",
		loginFailing(`password authentication failed for user "postgres"`): "server login has been failing",
		loginFailing(`database "postgres" does not exist`):                 "",

		postgresError("08P01", "no such user"):                                  "",
		postgresError("08P01", "SSL required"):                                  "",
		postgresError("08P01", "pgbouncer cannot connect to server"):            "cannot connect",
		postgresError("08S01", "pgpool is not accepting any new connections"):   "not accepting",
		postgresError("08006", "failed to connect to remote server s1"):         "remote server",
		postgresError("3D000", "route for 'postgres.k8sreach' is not found"):    "",
		postgresError("58000", `No pool configured for database: "postgres"`):   "",
		postgresError("58000", `Pool down for database: "postgres"`):            "Pool down",
		postgresError("XX000", "(ENOIDENTIFIER) no tenant identifier provided"): "",

		postgresLoggedIn + "S\x00\x00\x00\x08a\x00b\x00":                       "",
		postgresLoggedIn + postgresError("28000", "role does not exist"):       "",
		postgresLoggedIn + postgresError("08P01", "query_wait_timeout"):        "query_wait_timeout",
		"N\x00\x00\x00\x05\x00" + postgresError("08P01", "query_wait_timeout"): "query_wait_timeout",
	},
	MySQL: {
		mysqlPacket("\x0a9.6.0\x00"):                                 "",
		mysqlPacket("\xff\x6a\x04Host is not allowed to connect"):    "",
		mysqlPacket("\xff\x10\x04Too many connections"):              `yet: "Too many connections"`,
		mysqlPacket("\xff\x1d\x04#08S01Server shutdown in progress"): `yet: "Server shutdown in progress"`,
		mysqlPacket("\xff"):                                          other,
		mysqlPacket(""):                                              other,
		"SSH-2.0-OpenSSH_9.6\r\n":                                    other,

		mysqlPacket("\xff\xd3\x07Can't connect to remote MySQL server"):           "connect to remote",
		afterMySQLLogin("\xff\xd3\x07#HY000Can't connect to remote MySQL server"): "connect to remote",
		afterMySQLLogin("\xff\x15\x04#28000Access denied for user"):               "",
	},
	Redis: {
		"+PONG\r\n":                            "",
		"-NOAUTH Authentication required.\r\n": "",
		"-DENIED " + strings.Repeat("protected mode ", 10000): "",
		"\x15\x03\x03\x00\x02\x02\x46":                        "",
		"-LOADING Redis is loading the dataset in memory\r\n": "LOADING",
		"-ERR max number of clients reached\r\n":              "max number of clients",
		httpRefusal:                                           other,

		"-BUSY Redis is busy running a script.\r\n":     "BUSY",
		"-MASTERDOWN Link with MASTER is down\r\n":      "MASTERDOWN",
		"+PONG\r\n-CLUSTERDOWN The cluster is down\r\n": "CLUSTERDOWN",
		"+PONG\r\n-no upstream host\r\n":                "no upstream host",
		"+PONG\r\n-ERR Connection refused\r\n":          "Connection refused",
		"+PONG\r\n:0\r\n":                               "",
		"+PONG\r\n-MOVED 3999 10.1.0.2:6379\r\n":        "",
		"+PONG\r\n-ERR unknown command 'EXISTS'\r\n":    "",
	},
}

// replying answers a hello, or speaks first for MySQL, and then hangs up.
func replying(protocol Protocol, reply string) func(net.Conn) {
	return func(conn net.Conn) {
		if protocol != MySQL {
			_, _ = conn.Read(make([]byte, 100))
		}
		_, _ = io.WriteString(conn, reply)
	}
}

func TestDatabaseReplies(t *testing.T) {
	checks := map[string]check{}
	for protocol, replies := range databaseReplies {
		for reply, want := range replies {
			server, name := serveTCP(t, replying(protocol, reply)), string(protocol)+" "+reply[:min(len(reply), 100)]
			checks[name] = check{server: server, scheme: "tcp", options: Options{Protocol: protocol}, want: want}
			if want == hangUp || want == other {
				want = ""
			}
			checks["implied "+name] = check{server: server, scheme: string(protocol), want: want}
		}

		asked, implied := Options{Protocol: protocol, Timeout: 300 * time.Millisecond}, Options{Timeout: 300 * time.Millisecond}
		quiet, closing := serveTCP(t, silent), serveTCP(t, func(net.Conn) {})
		checks[string(protocol)+" silent"] = check{server: quiet, scheme: "tcp", options: asked, want: "no reply"}
		checks[string(protocol)+" silent, implied"] = check{server: quiet, scheme: string(protocol), options: implied}
		checks[string(protocol)+" closing"] = check{server: closing, scheme: "tcp", options: Options{Protocol: protocol}, want: hangUp}
		checks[string(protocol)+" closing, implied"] = check{
			server: closing, scheme: string(protocol), options: Options{Hold: 10 * time.Second}, want: "closed it after",
		}
	}
	secure := serveTCP(t, func(conn net.Conn) {
		replying(Redis, "-LOADING\r\n")(tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{ca.Issue("shop.test").TLS()}}))
	})
	checks["rediss"] = check{server: secure, scheme: "rediss", options: Options{Protocol: Redis}, want: "LOADING"}
	checks["a TLS port passes as it does for TCP"] = check{server: secure, scheme: "redis"}
	run(t, direct, checks)
}

func fuzzDatabase(f *testing.F, protocol Protocol, d database) {
	for reply := range databaseReplies[protocol] {
		f.Add([]byte(reply[:min(len(reply), 5000)]))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		reader := bufio.NewReader(io.LimitReader(bytes.NewReader(reply), maxDatabaseReply))
		notYet, err := d.judge(reader)
		if (notYet != "" && err != nil) || len(notYet) > maxDatabaseReply || (len(reply) == 0 && err == nil) {
			t.Errorf("%q gives %q, %v", reply, notYet, err)
		}
		if d.followUp != nil {
			d.followUp(reader, io.Discard)
		}
	})
}

func FuzzPostgres(f *testing.F) { fuzzDatabase(f, Postgres, postgres) }
func FuzzMySQL(f *testing.F)    { fuzzDatabase(f, MySQL, mysql) }
func FuzzRedis(f *testing.F)    { fuzzDatabase(f, Redis, redis) }
