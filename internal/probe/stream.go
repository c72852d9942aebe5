package probe

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// A balancer without backends accepts a connection and then closes it. To see
// that, a probe listens for a few round trips, but no longer: most servers stay silent.
const (
	minListen = 40 * time.Millisecond
	maxListen = time.Second
)

// stream probes TCP and TLS.
func (a *attempt) stream(ctx context.Context) *endpoint.Problem {
	greeted, problem := a.listen(ctx)
	// A plain connection says nothing about a route that goes by SNI.
	if greeted || !a.Expect.isRoute() || a.Stream == "" || (a.Stream == TLS && !a.overTLS) {
		return problem
	}
	switch problem {
	case nil:
		return a.missingStreamRoute(ctx)
	case clientRejected:
		return a.endsAtProxy(ctx)
	}
	return problem
}

func (a *attempt) listen(ctx context.Context) (greeted bool, _ *endpoint.Problem) {
	conn, problem := a.connect(ctx)
	if problem != nil {
		return false, problem
	}
	defer conn.Close()

	listen := cmp.Or(a.options.Hold, min(minListen+3*time.Since(a.started), maxListen, a.options.Timeout/2))
	_ = conn.SetReadDeadline(time.Now().Add(listen))
	_, err := conn.Read(make([]byte, 1))
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return err == nil, nil
	}
	return false, a.brokenOff(ctx, err, "greeting")
}
