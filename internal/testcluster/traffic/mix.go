package traffic

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// stallTime is far more than any connection of the mix needs.
const stallTime = 45 * time.Second

// Mix is a run of connections to a tunnel whose pods call Serve. The first pod has the number 1.
type Mix struct {
	Address string
	Seed    uint64
	// Clients work side by side, and each makes so many Connections in turn.
	Clients, Connections int
	// Replace ends the running pod, and starts one with the given number. It is called Replacements times.
	Replace      func(pod byte)
	Replacements int
}

// Run returns how many connections a replacement has ended, and every other failure.
func (m Mix) Run() (replaced int, _ error) {
	// newest is the number of the only pod that must keep its connections.
	var newest atomic.Int64
	newest.Store(1)
	results := make(chan error)
	for i := range m.Clients {
		go func() {
			for j := range m.Connections {
				random := rand.New(rand.NewPCG(m.Seed, uint64(i<<16|j)))
				results <- m.connect(random, &newest)
			}
		}()
	}

	var failures []error
	var replacing sync.WaitGroup
	total := m.Clients * m.Connections
	for done := range total {
		if done >= total*int(newest.Load())/(m.Replacements+1) {
			replacing.Wait()
			pod := byte(newest.Add(1) & 0xff)
			replacing.Go(func() { m.Replace(pod) })
		}
		err := <-results
		if errors.Is(err, errReplaced) {
			replaced++
		} else {
			failures = append(failures, err)
		}
	}
	replacing.Wait()
	return replaced, errors.Join(failures...)
}

var errReplaced = errors.New("the pod was replaced")

func (m Mix) connect(random *rand.Rand, newest *atomic.Int64) error {
	address, err := net.ResolveTCPAddr("tcp", m.Address)
	if err != nil {
		return err
	}
	conn, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(stallTime))

	c := &client{TCPConn: conn, random: random}
	chosen := behaviours[random.IntN(len(behaviours))]
	before := newest.Load()
	err = chosen.run(c)
	if err == nil {
		return nil
	}
	// A pod may end between taking a connection and saying its number.
	pod := before
	if c.pod != 0 {
		pod = int64(c.pod)
	}
	isInexcusable := errors.Is(err, errWrongBytes) || errors.Is(err, os.ErrDeadlineExceeded)
	if pod < newest.Load() && !isInexcusable {
		return errReplaced
	}
	return fmt.Errorf("seed %d, %s, at pod %d: %w", m.Seed, chosen.name, c.pod, err)
}
