package traffic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"syscall"
	"time"
)

// client is one connection.
type client struct {
	*net.TCPConn
	random *rand.Rand
	// pod is 0 until the pod has said its number.
	pod byte
}

type behaviour struct {
	name string
	run  func(*client) error
}

var behaviours = []behaviour{
	{"a session that idles", (*client).idle},
	{"many small writes", (*client).chatter},
	{"an upload", (*client).upload},
	{"a download that is read late", (*client).download},
	{"a half-close", (*client).halfClose},
	{"a pod that hangs up on writes in flight", (*client).hungUpOn},
	{"a pod that resets", (*client).resetByPod},
	{"a client that resets", (*client).leave},
}

// size is at most limit, and as likely to have few digits as many.
func (c *client) size(limit int64) int64 {
	return 1 + c.random.Int64N(max(1, limit>>c.random.IntN(12)))
}

func (c *client) order(upload, download int64) order {
	return order{Action: exchange, Seed: c.random.Uint64(), Upload: upload, Download: download}
}

func (c *client) pause(limit time.Duration) time.Duration {
	return time.Duration(c.random.Int64N(int64(limit)))
}

func (c *client) send(o order) error {
	err := binary.Write(c, binary.BigEndian, o)
	if err == nil {
		_, err = io.Copy(c, o.uploaded())
	}
	return err
}

func (c *client) greet() error {
	if c.pod != 0 {
		return nil
	}
	return binary.Read(c, binary.BigEndian, &c.pod)
}

func (c *client) receive(o order) error {
	err := c.greet()
	if err != nil {
		return err
	}
	return expect(c, io.MultiReader(bytes.NewReader([]byte{intact}), o.downloaded()))
}

func (c *client) exchange(o order) error {
	err := c.send(o)
	if err != nil {
		return err
	}
	return c.receive(o)
}

// expectEnd returns nil for the end of the data.
func (c *client) expectEnd() error {
	err := c.greet()
	if err != nil {
		return err
	}
	extra, err := io.Copy(io.Discard, c)
	if extra > 0 {
		return errWrongBytes
	}
	return err
}

func (c *client) idle() error {
	for range 3 {
		err := c.exchange(c.order(c.size(64<<10), c.size(64<<10)))
		if err != nil {
			return err
		}
		time.Sleep(c.pause(time.Second))
	}
	return nil
}

// trickle makes a frame of each write.
func (c *client) trickle(from io.Reader) error {
	for {
		_, err := io.CopyN(c, from, 1)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (c *client) chatter() error {
	o := c.order(120, 1)
	err := errors.Join(binary.Write(c, binary.BigEndian, o), c.trickle(o.uploaded()))
	return errors.Join(err, c.receive(o))
}

// upload waits for a pod first, since a tunnel cannot keep so much for another one.
func (c *client) upload() error {
	o := c.order(c.random.Int64N(16<<20), 1)
	o.Pause = c.pause(time.Second)
	return errors.Join(c.greet(), c.exchange(o))
}

func (c *client) download() error {
	o := c.order(1, c.random.Int64N(16<<20))
	err := c.send(o)
	time.Sleep(c.pause(time.Second))
	return errors.Join(err, c.receive(o))
}

func (c *client) halfClose() error {
	o := c.order(c.size(512<<10), c.size(64<<10))
	return errors.Join(c.send(o), c.CloseWrite(), c.receive(o), c.expectEnd())
}

// hungUpOn goes on writing until the runtime has ended the connection, which takes a second.
func (c *client) hungUpOn() error {
	err := errors.Join(c.greet(), c.send(order{Action: hangUp}))
	time.Sleep(c.pause(1200 * time.Millisecond))
	_ = c.trickle(content(0, 0, 2+c.random.Int64N(80)))
	end := c.expectEnd()
	// As on a direct connection, writing to a closed socket may cause a reset.
	if errors.Is(end, syscall.ECONNRESET) {
		return err
	}
	return errors.Join(err, end)
}

func (c *client) resetByPod() error {
	err := errors.Join(c.greet(), c.send(order{Action: reset}))
	end := c.expectEnd()
	if errors.Is(end, syscall.ECONNRESET) {
		return err
	}
	return errors.Join(err, end, errors.New("no reset arrived"))
}

func (c *client) leave() error {
	o := c.order(c.size(64<<10), 64<<20)
	err := c.send(o)
	o.Download = c.size(1 << 20)
	err = errors.Join(err, c.receive(o))
	abort(c.TCPConn)
	return err
}
