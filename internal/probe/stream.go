package probe

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"
)

// A balancer without backends accepts a connection and then closes it. To see
// that, a probe listens for a few round trips, but no longer: most servers stay silent.
const (
	minListen = 40 * time.Millisecond
	maxListen = time.Second
)

// probeStream probes TCP and TLS.
func probeStream(ctx context.Context, a attempt) Result {
	greeted, failed := listenForGreeting(ctx, a.via)
	if failed != nil {
		if problem := a.problemOf(failed); problem != nil {
			return Result{Problem: problem}
		}
	}
	// A plain connection says nothing about a route that goes by SNI.
	lacksSNI := a.target.Stream == TLS && !a.via.overTLS
	if greeted || lacksSNI || !a.target.isStreamRoute() {
		return Result{}
	}
	if failed != nil {
		return Result{Problem: endsAtProxy(ctx, a)}
	}
	return Result{Problem: missingStreamRoute(ctx, a)}
}

// listenForGreeting fails if the connection does not stay open. Silence is no failure.
func listenForGreeting(ctx context.Context, via connection) (greeted bool, _ *failure) {
	conn, failed := via.open(ctx)
	if failed != nil {
		return false, failed
	}
	defer conn.Close()

	briefly := min(minListen+via.fewRoundTrips(), maxListen, via.options.Timeout/2)
	_ = conn.SetReadDeadline(time.Now().Add(cmp.Or(via.options.Hold, briefly)))
	_, err := conn.Read(make([]byte, 1))
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return err == nil, nil
	}
	return false, brokenOff(ctx, via, err, "greeting")
}
