package probe

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

var postgres = database{reply: "PostgreSQL reply", alpn: []string{"postgresql"}, hello: postgresStartup(), judge: judgePostgres}

// postgresNotYet are the SQLSTATEs for starting up or in recovery, for two ways of shutting down, and for too many clients.
var postgresNotYet = []string{"57P03", "57P01", "57P02", "53300"}

func postgresStartup() []byte {
	const version3 = "\x00\x03\x00\x00"
	body := version3 + "user\x00" + databaseUser + "\x00database\x00postgres\x00\x00"
	return append(binary.BigEndian.AppendUint32(nil, uint32(4+len(body))), body...) //nolint:gosec // It is a constant.
}

func judgePostgres(reader *bufio.Reader) (string, error) {
	var header [5]byte
	_, err := io.ReadFull(reader, header[:])
	if err != nil {
		return "", err
	}
	kind, length := header[0], binary.BigEndian.Uint32(header[1:])
	switch {
	// This one error has no length: the server sends it before it knows the client's version.
	case string(header[:]) == "Ecoul":
		return "could not fork new process for connection", nil
	case length < 5 || length >= maxDatabaseReply:
		return "", errOtherProtocol
	// These ask for a password, or offer another version.
	case kind == 'R', kind == 'v':
		return "", nil
	case kind != 'E':
		return "", errOtherProtocol
	}

	body := make([]byte, length-4)
	_, err = io.ReadFull(reader, body)
	if err != nil {
		return "", err
	}
	fields := map[byte]string{}
	for field := range strings.SplitSeq(string(body), "\x00") {
		if field != "" {
			fields[field[0]] = field[1:]
		}
	}
	code, text := fields['C'], fields['M']
	// PgBouncer has one code for all of its errors.
	if slices.Contains(postgresNotYet, code) || strings.HasPrefix(text, "no more connections allowed") {
		return cmp.Or(text, code), nil
	}
	return "", nil
}
