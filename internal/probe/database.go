package probe

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// The protocols of databases.
const (
	Postgres Protocol = "postgres"
	MySQL    Protocol = "mysql"
	Redis    Protocol = "redis"
)

// databaseSchemes imply a protocol where the probe would otherwise be plain TCP.
var databaseSchemes = map[string]Protocol{
	"postgres": Postgres, "postgresql": Postgres, "mysql": MySQL, "mariadb": MySQL, "redis": Redis, "valkey": Redis,
}

const (
	// databaseUser is the name that shows in a server's log. No password goes with it.
	databaseUser = "k8sreach"
	// maxDatabaseReply bounds all that is read from one connection.
	maxDatabaseReply = 4096
)

var errOtherProtocol = errors.New("another protocol")

// database is the first exchange with one kind of server.
type database struct {
	// reply is what messages call the server's first words.
	reply string
	// alpn is offered where the port starts with TLS.
	alpn []string
	// hello is empty where the server speaks first.
	hello []byte
	// judge returns the server's words if they mean "not yet", and "" for any other reply in its protocol.
	judge func(*bufio.Reader) (notYet string, _ error)
	// leave, unless it is nil, ends the exchange in a way that the server does not hold against the client.
	leave func(*bufio.Reader, io.Writer)
}

// probe is strict if the protocol was asked for. If the scheme implied it, only a "not yet" fails beyond what fails a TCP probe.
func (d database) probe(a *attempt, ctx context.Context) *endpoint.Problem { //nolint:revive // The table of protocols has this order.
	implied, routed := a.options.Protocol == "", *a
	a.overTLS = a.overTLS || a.URL.Scheme == "rediss" || a.Stream == TLS
	// A server that wants a client certificate has answered. A proxy that ends the handshake for lack of a route has not.
	if !routed.Expect.isRoute() {
		a.Expect = AnyServer
	}
	conn, problem := a.connect(ctx, d.alpn...)
	if problem != nil {
		return problem
	}
	defer conn.Close()
	a.Expect = AnyServer
	reader := bufio.NewReaderSize(io.LimitReader(conn, maxDatabaseReply), maxDatabaseReply)
	shortly := min(maxListen, a.options.Timeout/3)

	if implied {
		// Our hello may be the reason for a later hang-up.
		_ = conn.SetReadDeadline(time.Now().Add(cmp.Or(a.options.Hold, min(minListen+3*time.Since(a.started), shortly))))
		_, err := reader.Peek(1)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return a.brokenOff(ctx, err, "greeting")
		}
		_ = conn.SetDeadline(time.Now().Add(shortly))
	}
	if len(d.hello) > 0 {
		// A server that is full hangs up at once, and only the read has its reason.
		_, _ = conn.Write(d.hello)
	}
	notYet, err := d.judge(reader)
	switch {
	case notYet != "":
		return endpoint.Problemf(endpoint.Starting, "%s takes no clients yet: %q", a.dialled(), notYet).
			Advise("Read the server's log. A readiness probe would keep its pod out of the Service until it takes clients.")
	case err != nil && implied && routed.Expect.isRoute() && routed.Stream != "":
		return routed.missingStreamRoute(ctx)
	case err != nil && implied:
		return nil
	case errors.Is(err, errOtherProtocol):
		return endpoint.Problemf(endpoint.WrongProtocol, "%s answered, but not with a %s", a.dialled(), d.reply).
			Advise("Set {probe.protocol} to what the port really speaks, or pick another port with {service_port}.")
	case err != nil:
		return a.brokenOff(ctx, err, d.reply)
	case d.leave != nil:
		_ = conn.SetDeadline(time.Now().Add(shortly))
		d.leave(reader, conn)
	}
	return nil
}
