package portforward

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"
)

func echo(conn io.ReadWriter) { _, _ = io.Copy(conn, conn) }

// confirm reads so many bytes, and then sends one.
func confirm(count int64) func(io.ReadWriter) {
	return func(conn io.ReadWriter) {
		if _, err := io.CopyN(io.Discard, conn, count); err == nil {
			_, _ = conn.Write([]byte("y"))
		}
	}
}

func (n *node) expectRest(conn io.ReadWriteCloser, length int64) {
	n.t.Helper()
	got, err := io.Copy(io.Discard, conn)
	if got != length || err != nil {
		n.t.Errorf("got %d bytes of %d, and %v", got, length, err)
	}
	_ = conn.Close()
}

func (n *node) expectEchoes(conn io.ReadWriter, count int) {
	n.t.Helper()
	for i := range count {
		got := []byte{0}
		_, _ = conn.Write([]byte{byte(i)})
		if _, err := conn.Read(got); err != nil || got[0] != byte(i) {
			n.t.Fatalf("echo %d is %d, %v", i, got[0], err)
		}
	}
}

func (n *node) oneByteEachWay() {
	conn := n.dial(confirm(1))
	_, _ = conn.Write([]byte("x"))
	n.expectRest(conn, 1)
}

func TestAHangUpLeavesNothingForTheNextConnection(t *testing.T) {
	for _, inFlight := range []int{0, 1, 2, 8, 37, 51, 200} {
		onNode(t, fmt.Sprint(inFlight, " writes"), func(n *node) {
			conn := n.dial(func(io.ReadWriter) {})
			for range inFlight {
				_, _ = conn.Write([]byte("x"))
			}
			n.expectRest(conn, 0)
			// Each connection's stream goes to another of the runtime's workers.
			for range runtimeWorkers {
				time.Sleep(time.Second)
				next := n.dial(confirm(60))
				time.Sleep(3 * idleLimit)
				for range 60 {
					_, _ = next.Write([]byte("x"))
				}
				n.expectRest(next, 1)
			}
			if reused := n.sessions[0].requests > 1; reused != (inFlight == 0) {
				n.t.Errorf("reused is %t", reused)
			}
		})
	}
}

func TestASilentlyDroppedConnectionEnds(t *testing.T) {
	for name, c := range map[string]struct {
		echoes int
		after  func(io.Writer)
		within time.Duration
	}{
		"idle":              {1, func(io.Writer) {}, 15 * time.Second},
		"after a busy time": {500, func(conn io.Writer) { _, _ = conn.Write([]byte("x")) }, 15 * time.Second},
		"with a heartbeat": {1, func(conn io.Writer) {
			for err := error(nil); err == nil; time.Sleep(100 * time.Millisecond) {
				_, err = conn.Write([]byte("x"))
			}
		}, 15 * time.Second},
		"in an upload": {1, func(conn io.Writer) { _, _ = conn.Write(make([]byte, 20<<20)) }, 95 * time.Second},
	} {
		onNode(t, name, func(n *node) {
			conn := n.dial(echo)
			defer conn.Close()
			n.expectEchoes(conn, c.echoes)
			n.dropped.Store(true)
			dropped := time.Now()
			go c.after(conn)
			_, err := conn.Read(make([]byte, 1))
			if took := time.Since(dropped); !errors.Is(err, errBrokenOff) || took > c.within {
				n.t.Errorf("got %v after %s", err, took)
			}
		})
	}
}

func TestASlowConnectionLasts(t *testing.T) {
	const size = 20 << 20
	onNode(t, "a pod that does not read", func(n *node) {
		conn := n.dial(func(conn io.ReadWriter) {
			time.Sleep(time.Hour)
			confirm(size)(conn)
		})
		_, _ = conn.Write(make([]byte, size))
		n.expectRest(conn, 1)
	})
	onNode(t, "a client that does not read", func(n *node) {
		conn := n.dial(func(conn io.ReadWriter) { _, _ = conn.Write(make([]byte, 4<<20)) })
		time.Sleep(time.Hour)
		n.expectRest(conn, 4<<20)
	})
	onNode(t, "a client that reads only after its upload", func(n *node) {
		conn := n.dial(func(conn io.ReadWriter) {
			_, _ = conn.Write(make([]byte, 8<<20))
			confirm(size)(conn)
		})
		_, _ = conn.Write(make([]byte, size))
		n.expectRest(conn, 8<<20+1)
	})
	onNode(t, "a slow uplink", func(n *node) {
		n.perByte = time.Second / (20 << 10)
		conn := n.dial(confirm(4 << 20))
		_, _ = conn.Write(make([]byte, 4<<20))
		n.expectRest(conn, 1)
	})
}

func TestRoundTripsOfABurst(t *testing.T) {
	onNode(t, "100", func(n *node) {
		for _, want := range []time.Duration{3 * roundTrip, 2 * roundTrip} {
			started := time.Now()
			var burst sync.WaitGroup
			for range 100 {
				burst.Go(n.oneByteEachWay)
			}
			burst.Wait()
			if took := time.Since(started); took != want {
				n.t.Errorf("it took %s, want %s", took, want)
			}
			time.Sleep(time.Second)
		}
		time.Sleep(surplusTime)
		if open := n.openSessions(); open != lastingForwards {
			n.t.Errorf("%d sessions stay open", open)
		}
	})
}
