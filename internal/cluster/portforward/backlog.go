package portforward

import (
	"slices"
	"time"
)

// The container runtime gives each stream's frames to one of its workers, and pings to each worker in turn. A worker
// blocks while the pod does not read, and for ever if the pod has hung up. Once that worker's queue is full, the
// runtime reads nothing more.
const (
	runtimeWorkers = 5
	runtimeQueue   = 50
)

const (
	// A round of pings follows so many frames or bytes.
	roundFrames = 12
	roundBytes  = 1 << 20
	// window leaves room in the runtime's queue for the pings that tell a pod that does not read from a dead path.
	window = 38
	// silenceLimit is how long a session may hear nothing. It grows by what a ping may be queued behind on an uplink
	// of slowestUplink bytes a second.
	silenceLimit  = 15 * time.Second
	slowestUplink = 16 << 10
)

// amount is a position in what a session has sent.
type amount struct{ frames, bytes int64 }

// round is one ping for each worker. Its answers prove that the runtime has read all that was sent before.
type round struct {
	id      uint32
	answers int
	after   amount
}

// backlog is what the runtime may not have read yet. SPDY's own flow control is not implemented there.
type backlog struct {
	sent, asked, confirmed amount
	// rounds are those that lack an answer, oldest first.
	rounds  []round
	started uint32
}

func (b *backlog) add(bytes int) {
	b.sent.frames++
	b.sent.bytes += int64(bytes)
}

func (b *backlog) wantsRound() bool {
	return b.sent.frames-b.asked.frames >= roundFrames || b.sent.bytes-b.asked.bytes >= roundBytes
}

func (b *backlog) appendRound(to []byte) []byte {
	// A client's pings are odd.
	id := 2*b.started + 1
	b.started++
	b.add(0)
	b.asked = b.sent
	b.rounds = append(b.rounds, round{id: id, after: b.sent})
	for range runtimeWorkers {
		to = appendPing(to, id)
	}
	return to
}

func (b *backlog) answer(id uint32) {
	i := slices.IndexFunc(b.rounds, func(r round) bool { return r.id == id })
	if i < 0 {
		return
	}
	b.rounds[i].answers++
	if b.rounds[i].answers == runtimeWorkers {
		b.confirmed = b.rounds[i].after
		b.rounds = b.rounds[i+1:]
	}
}

func (b *backlog) frames() int64 { return b.sent.frames - b.confirmed.frames }

func (b *backlog) awaitsAnswer() bool { return len(b.rounds) > 0 }

func (b *backlog) isFull() bool { return b.awaitsAnswer() && b.frames() >= window }

// provesLoss reports whether a silence means that the path is dead. A runtime whose queue may be full cannot answer,
// so only TCP can tell then.
func (b *backlog) provesLoss(silence time.Duration) bool {
	firstPing := b.sent
	if i := slices.IndexFunc(b.rounds, func(r round) bool { return r.answers == 0 }); i >= 0 {
		firstPing = b.rounds[i].after
	}
	if firstPing.frames-b.confirmed.frames >= runtimeQueue {
		return false
	}
	ahead := min(firstPing.bytes-b.confirmed.bytes, roundBytes+maxFrame)
	return silence >= silenceLimit+time.Duration(ahead/slowestUplink)*time.Second
}
