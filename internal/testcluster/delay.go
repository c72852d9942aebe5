//go:build linux

package testcluster

import (
	"bytes"
	"net"
	"strconv"
	"time"
)

// DelayingProxy puts a distance between a client and the API server. It delays data, but not the TCP handshake.
type DelayingProxy struct {
	net.Listener
	// Server is the URL to use in place of the API server's.
	Server string
}

// Delayed starts a proxy on loopback that adds roundTrip to each exchange with the API server.
func (c *Cluster) Delayed(roundTrip time.Duration) (*DelayingProxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(c.Port)))
			if err != nil {
				_ = client.Close()
				continue
			}
			go copyLate(server, client, roundTrip/2)
			go copyLate(client, server, roundTrip/2)
		}
	}()
	return &DelayingProxy{Listener: listener, Server: "https://" + listener.Addr().String()}, nil
}

// copyLate goes on reading while earlier data is under way, so that the delay does not limit the throughput.
func copyLate(to, from net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan chunk, 4096)
	go func() {
		defer close(underWay)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			underWay <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for next := range underWay {
		time.Sleep(time.Until(next.due))
		// A closed peer ends the copy in the other direction, which closes from.
		_, _ = to.Write(next.data)
	}
}
