package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// Dialer opens connections, and says why it could not.
type Dialer interface {
	Dial(ctx context.Context, address endpoint.Address, port int) (net.Conn, *endpoint.Problem)
	// Name is what messages call the other end.
	Name(address endpoint.Address, port int) string
}

type directDialer struct{}

func (directDialer) Name(address endpoint.Address, port int) string {
	return net.JoinHostPort(address.String(), strconv.Itoa(port))
}

func (d directDialer) Dial(ctx context.Context, address endpoint.Address, port int) (net.Conn, *endpoint.Problem) {
	started := time.Now()
	name := d.Name(address, port)
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", name)
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil || os.IsTimeout(err):
		return nil, endpoint.Problemf(endpoint.TimedOut, "connecting to %s timed out after %s", name, since(started))
	// Windows has its own error numbers, but the same word.
	case errors.Is(err, syscall.ECONNREFUSED) || strings.Contains(err.Error(), "refused"):
		return nil, endpoint.Problemf(endpoint.Refused, "%s refused the connection", name)
	}
	return nil, endpoint.Problemf(endpoint.Unroutable, "cannot connect to %s: %s", name, withoutAddresses(err))
}

// withoutAddresses strips what Go puts before a socket's error.
func withoutAddresses(err error) error {
	for {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		} else if call, ok := errors.AsType[*os.SyscallError](err); ok {
			err = call.Err
		} else {
			return err
		}
	}
}

// PodDialer reaches a pod by port-forward, whatever the address.
type PodDialer struct {
	Pod endpoint.ObjectName
	// Ports maps the ports in URLs to the pod's.
	Ports   map[int]int
	Forward func(ctx context.Context, port int) (net.Conn, *endpoint.Problem)
}

// Name implements Dialer.
func (d *PodDialer) Name(_ endpoint.Address, port int) string {
	return fmt.Sprintf("pod %s on port %d", d.Pod, cmp.Or(d.Ports[port], port))
}

// Dial implements Dialer.
func (d *PodDialer) Dial(ctx context.Context, _ endpoint.Address, port int) (net.Conn, *endpoint.Problem) {
	if d.Ports[port] == 0 {
		return nil, endpoint.Problemf(endpoint.Refused, "pod %s has no port for %d", d.Pod, port)
	}
	conn, problem := d.Forward(ctx, d.Ports[port])
	if problem != nil {
		return nil, problem
	}
	return failsOnRead{conn}, nil
}
