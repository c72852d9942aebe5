package probe

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
)

var mysql = database{reply: "MySQL greeting", judge: judgeMySQL, leave: leaveMySQL}

// The first bytes of packets.
const (
	mysqlGreeting     = 10
	mysqlSwitchPlugin = 0xfe
	mysqlError        = 0xff
)

// mysqlNotYet are the errors for too many connections, shutting down, no thread to spare, and not being available.
var mysqlNotYet = []uint16{1040, 1053, 1135, 3168}

// readMySQL returns a packet that is not empty.
func readMySQL(reader *bufio.Reader, sequence byte) ([]byte, error) {
	var header [4]byte
	_, err := io.ReadFull(reader, header[:])
	if err != nil {
		return nil, err
	}
	length := int(header[0]) | int(header[1])<<8 | int(header[2])<<16
	if length == 0 || length > maxDatabaseReply-len(header) || header[3] != sequence {
		return nil, errOtherProtocol
	}
	packet := make([]byte, length)
	_, err = io.ReadFull(reader, packet)
	return packet, err
}

func judgeMySQL(reader *bufio.Reader) (string, error) {
	packet, err := readMySQL(reader, 0)
	switch {
	case err != nil:
		return "", err
	case packet[0] == mysqlGreeting:
		return "", nil
	case packet[0] != mysqlError || len(packet) < 3:
		return "", errOtherProtocol
	}
	code, text := binary.LittleEndian.Uint16(packet[1:]), packet[3:]
	if !slices.Contains(mysqlNotYet, code) {
		return "", nil
	}
	const sqlState = len("#08004")
	if len(text) >= sqlState && text[0] == '#' {
		text = text[sqlState:]
	}
	return cmp.Or(string(text), strconv.Itoa(int(code))), nil
}

// leaveMySQL is denied access. That, unlike a hang-up after the greeting, does not count towards
// max_connect_errors, at which the server blocks this machine for every client on it.
func leaveMySQL(reader *bufio.Reader, writer io.Writer) {
	const (
		longPassword, protocol41, secureConnection, pluginAuth = 1, 1 << 9, 1 << 15, 1 << 19

		maxPacket, utf8mb4, reserved = 1 << 16, 45, 23
	)
	login := binary.LittleEndian.AppendUint32(nil, longPassword|protocol41|secureConnection|pluginAuth)
	login = append(binary.LittleEndian.AppendUint32(login, maxPacket), utf8mb4)
	login = slices.Concat(login, make([]byte, reserved), []byte(databaseUser+"\x00"+"\x00"+"mysql_native_password\x00"))
	_, _ = writer.Write(append([]byte{byte(len(login)), 0, 0, 1}, login...)) //nolint:gosec // It is a short constant.

	packet, err := readMySQL(reader, 2)
	if err == nil && packet[0] == mysqlSwitchPlugin {
		// Every plugin takes an empty packet for no password.
		_, _ = writer.Write([]byte{0, 0, 0, 3})
		_, _ = readMySQL(reader, 4)
	}
}
