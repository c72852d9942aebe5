package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// answered stands for "no connection, yet proof enough that the server is there".
var answered = &endpoint.Problem{}

// verdict turns the outcome of connect into that of a probe.
func verdict(problem *endpoint.Problem) *endpoint.Problem {
	if problem == answered {
		return nil
	}
	return problem
}

// connect opens a connection, with TLS if the attempt has it. The connection is closed when ctx ends.
func (a *attempt) connect(ctx context.Context, protocols ...string) (net.Conn, *endpoint.Problem) {
	var conn net.Conn
	var err error
	if a.proxy != nil {
		conn, err = dialThrough(ctx, a.proxy, a.dialled())
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", a.dialled())
	}
	if err != nil {
		return nil, a.dialFailure(ctx, err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if !a.overTLS {
		return conn, nil
	}
	secure, problem := a.handshake(ctx, conn, protocols)
	if problem != nil {
		_ = conn.Close()
	}
	return secure, problem
}

func (a *attempt) dialFailure(ctx context.Context, err error) *endpoint.Problem {
	switch {
	case a.proxy != nil:
		if ctx.Err() != nil {
			err = errors.New("no answer within " + a.elapsed().String())
		}
		return endpoint.Pending(endpoint.ProxyFailed, "the proxy %s did not connect to %s: %s", a.proxy.Host, a.dialled(), plain(err)).
			Advise("Check probe_proxy_url, and that the proxy may reach this address and port.")
	case ctx.Err() != nil || os.IsTimeout(err):
		return endpoint.Pending(endpoint.TimedOut, "connecting to %s timed out after %s", a.dialled(), a.elapsed())
	// Windows has its own error numbers, but the same word.
	case errors.Is(err, syscall.ECONNREFUSED) || strings.Contains(err.Error(), "refused"):
		return endpoint.Pending(endpoint.Refused, "%s refused the connection", a.dialled())
	}
	return endpoint.Pending(endpoint.Unroutable, "cannot connect to %s: %s", a.dialled(), plain(err))
}

// brokenOff explains an error on a connection that was open, while waiting for the thing named.
func (a *attempt) brokenOff(ctx context.Context, err error, awaited string) *endpoint.Problem {
	if alert, ok := alertIn(err); ok {
		// With TLS 1.3 the server rejects a client only after the handshake, in which it was verified.
		return a.alerted(alert, true)
	}
	_, isSocketError := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil || os.IsTimeout(err):
		return endpoint.Pending(endpoint.NoReply, "%s accepted the connection but sent no %s within %s", a.dialled(), awaited, a.elapsed())
	// net/http has only words for a hang-up that comes before the request is written.
	case isSocketError, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), strings.Contains(err.Error(), "server closed idle connection"):
		return endpoint.Pending(endpoint.Closed, "%s accepted the connection and closed it at once", a.dialled())
	}
	// The error may quote what the server sent, which may echo our headers.
	return endpoint.Pending(endpoint.WrongProtocol, "%s answered, but not with a valid %s", a.dialled(), awaited).
		Advise("Set url_scheme to what the port really speaks, or pick another port with service_port.")
}

// rootCause recovers why the peer ended a TLS connection. HTTP/2 may report only
// that the connection is gone, but the connection remembers the alert or the EOF.
func rootCause(conn net.Conn, reported error) error {
	if _, isTLS := conn.(*tls.Conn); !isTLS {
		return reported
	}
	_ = conn.SetReadDeadline(time.Now().Add(minListen))
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		if _, isAlert := alertIn(err); isAlert || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
			return err
		}
	}
	return reported
}

// plain strips the addresses that Go puts before a socket's error.
func plain(err error) string {
	for {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		} else if call, ok := errors.AsType[*os.SyscallError](err); ok {
			err = call.Err
		} else {
			return message.Printable(err.Error(), 150)
		}
	}
}
