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

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// connect opens a connection, with TLS if the attempt has it. The connection is closed when ctx ends.
func (a *attempt) connect(ctx context.Context, protocols ...string) (net.Conn, *endpoint.Problem) {
	opening := ctx
	if a.connectLimit > 0 {
		var cancel context.CancelFunc
		opening, cancel = context.WithTimeout(ctx, a.connectLimit)
		defer cancel()
	}
	conn, problem := a.Dialer.Dial(opening, a.Address, a.URL.Port)
	if problem != nil {
		return nil, problem
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if !a.overTLS {
		return conn, nil
	}
	secure, problem := a.handshake(opening, conn, protocols)
	if problem != nil {
		_ = conn.Close()
	}
	return secure, problem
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
		return endpoint.Problemf(endpoint.NoReply, "%s accepted the connection but sent no %s within %s", a.dialled(), awaited, a.elapsed())
	// A port-forward is open before the pod is dialled, so a refusal comes with the first read.
	case errors.Is(err, syscall.ECONNREFUSED):
		return endpoint.Problemf(endpoint.Refused, "%s refused the connection", a.dialled())
	// net/http has only words for a hang-up that comes before the request is written.
	case isSocketError, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF),
		strings.Contains(err.Error(), "server closed idle connection"):
		return a.closed()
	}
	// The error may quote what the server sent, which may echo our headers.
	return endpoint.Problemf(endpoint.WrongProtocol, "%s answered, but not with a valid %s", a.dialled(), awaited).
		Advise("Set {url_scheme} to what the port really speaks, or pick another port with {service_port}.")
}

func (a *attempt) closed() *endpoint.Problem {
	if a.options.Hold > 0 {
		return endpoint.Problemf(endpoint.Closed, "%s accepted the connection and closed it after %s", a.dialled(), a.elapsed())
	}
	return endpoint.Problemf(endpoint.Closed, "%s accepted the connection and closed it at once", a.dialled())
}

// rootCause recovers why the peer ended a connection. HTTP may report only
// that the connection is gone, but the connection remembers the alert or the EOF.
func rootCause(conn net.Conn, reported error) error {
	switch conn.(type) {
	case *tls.Conn, failsOnRead:
	default:
		return reported
	}
	_ = conn.SetReadDeadline(time.Now().Add(minListen))
	_, err := conn.Read(make([]byte, 1))
	if err == nil {
		return reported
	}
	_, isAlert := alertIn(err)
	if isAlert || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.ECONNREFUSED) {
		return err
	}
	return reported
}
