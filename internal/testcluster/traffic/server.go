// Package traffic puts a seeded mix of connections through a tunnel, and checks every byte at both ends.
package traffic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"
)

// action is what a client asks the pod to do next.
type action uint8

const (
	// exchange reads the upload after a pause, and sends a verdict and the download.
	exchange action = iota
	hangUp
	reset
)

// order precedes each upload. Its seed gives the bytes of both directions.
type order struct {
	Action           action
	Seed             uint64
	Upload, Download int64
	Pause            time.Duration
}

// The pod's verdicts on an upload.
const (
	intact  = 'y'
	damaged = 'n'
)

var errWrongBytes = errors.New("wrong bytes")

func (o order) uploaded() io.Reader   { return content(o.Seed, 0, o.Upload) }
func (o order) downloaded() io.Reader { return content(o.Seed, 1, o.Download) }

func content(seed uint64, direction byte, length int64) io.Reader {
	key := [32]byte{31: direction}
	binary.BigEndian.PutUint64(key[:], seed)
	return io.LimitReader(rand.NewChaCha8(key), length)
}

// expect also checks the bytes that came before a failure.
func expect(conn, wanted io.Reader) error {
	want := make([]byte, 32<<10)
	got := make([]byte, len(want))
	for {
		length, _ := wanted.Read(want)
		if length == 0 {
			return nil
		}
		n, err := io.ReadFull(conn, got[:length])
		if !bytes.Equal(got[:n], want[:n]) {
			return errWrongBytes
		}
		if err != nil {
			return fmt.Errorf("reading: %w", err)
		}
	}
}

// Serve is the pod's side of a connection, which the caller closes. Its first byte is the number of the pod.
func Serve(conn net.Conn, pod byte) {
	_, err := conn.Write([]byte{pod})
	for err == nil {
		var o order
		if binary.Read(conn, binary.BigEndian, &o) != nil {
			return
		}
		switch o.Action {
		case exchange:
			err = answer(conn, o)
		case reset:
			abort(conn)
			return
		case hangUp:
			return
		}
	}
}

func answer(conn net.Conn, o order) error {
	time.Sleep(o.Pause)
	err := expect(conn, o.uploaded())
	if errors.Is(err, errWrongBytes) {
		_, _ = conn.Write([]byte{damaged})
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(conn, io.MultiReader(bytes.NewReader([]byte{intact}), o.downloaded()))
	return err
}

func abort(conn net.Conn) {
	if socket, ok := conn.(*net.TCPConn); ok {
		_ = socket.SetLinger(0)
	}
	_ = conn.Close()
}
