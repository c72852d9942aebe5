package portforward

import (
	"encoding/binary"
	"io"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// This file has the few frames of SPDY/3 that a port-forward needs. SPDY's library is not used, because it cannot tell
// what the kubelet has read, waits for ever for a lost ping, and holds a compressor of 1 MB for each connection.

type frameType uint16

const (
	// A data frame has no type on the wire.
	dataFrame   frameType = 0
	openFrame   frameType = 1
	acceptFrame frameType = 2
	resetFrame  frameType = 3
	pingFrame   frameType = 6
	goAwayFrame frameType = 7
)

const (
	// controlFrame is the control bit and the version.
	controlFrame = 1<<31 | 3<<16
	// lastFrame is the flag that ends one direction of a stream.
	lastFrame  = 1 << 24
	lengthMask = 1<<24 - 1
)

// header is the start of a frame.
type header struct {
	kind frameType
	// id is that of a stream or a ping.
	id   uint32
	last bool
	// rest is how many bytes of the frame follow.
	rest int
}

func readHeader(from io.Reader) (header, error) {
	var words [8]byte
	_, err := io.ReadFull(from, words[:])
	if err != nil {
		return header{}, err
	}
	first := binary.BigEndian.Uint32(words[:])
	second := binary.BigEndian.Uint32(words[4:])
	h := header{id: first, last: second&lastFrame != 0, rest: int(second & lengthMask)}
	if first>>31 == 0 {
		return h, nil
	}
	// Every control frame starts with a word, which is the id where there is one.
	h.kind = frameType(first & 0xffff)
	if h.kind == dataFrame || h.rest < 4 {
		return header{}, errBrokenOff
	}
	_, err = io.ReadFull(from, words[:4])
	h.id = binary.BigEndian.Uint32(words[:])
	h.rest -= 4
	return h, err
}

func appendWords(to []byte, words ...uint32) []byte {
	for _, word := range words {
		to = binary.BigEndian.AppendUint32(to, word)
	}
	return to
}

func lengthOf[T string | []byte](content T) uint32 { return uint32(len(content) & lengthMask) }

func appendData(to []byte, stream uint32, data []byte) []byte {
	return append(appendWords(to, stream, lengthOf(data)), data...)
}

func appendEnd(to []byte, stream uint32) []byte { return appendWords(to, stream, lastFrame) }

func appendPing(to []byte, id uint32) []byte {
	return appendWords(to, controlFrame|uint32(pingFrame), 4, id)
}

// appendOpen asks for a stream. The two streams of a connection have the same request.
func appendOpen(to []byte, stream uint32, streamType string, port int, request uint32) []byte {
	headers := appendWords(nil, 3)
	for _, text := range []string{
		"streamtype", streamType,
		"port", strconv.Itoa(port),
		"requestid", strconv.FormatUint(uint64(request), 10),
	} {
		headers = append(appendWords(headers, lengthOf(text)), text...)
	}

	// The stream has no parent, and the highest priority, which keeps its frames in order with pings.
	body := append(appendWords(nil, stream, 0), 0, 0)
	// The headers of a session are one zlib stream. Each part is an uncompressed block, and an empty one to flush it.
	if stream == 1 {
		body = append(body, 0x78, 0x01)
	}
	body = appendBlock(appendBlock(body, headers), nil)

	length := lengthOf(body)
	if streamType == corev1.StreamTypeError {
		length |= lastFrame
	}
	return append(appendWords(to, controlFrame|uint32(openFrame), length), body...)
}

func appendBlock(to, content []byte) []byte {
	length := uint16(len(content) & 0xffff)
	to = binary.LittleEndian.AppendUint16(append(to, 0), length)
	to = binary.LittleEndian.AppendUint16(to, ^length)
	return append(to, content...)
}
