package probe

import (
	"bufio"
	"strings"
)

var redis = database{reply: "Redis reply", hello: []byte("*1\r\n$4\r\nPING\r\n"), judge: judgeRedis}

func judgeRedis(reader *bufio.Reader) (string, error) {
	const tlsAlert = 0x15
	first, err := reader.ReadByte()
	switch {
	case err != nil:
		return "", err
	case first == tlsAlert:
		return "", nil
	case first != '+' && first != '-':
		return "", errOtherProtocol
	}
	// The refusal in protected mode is a whole paragraph, of which the start will do.
	line, err := reader.ReadString('\n')
	if line == "" {
		return "", err
	}
	if first == '-' && (strings.HasPrefix(line, "LOADING") || strings.HasPrefix(line, "ERR max number of clients")) {
		return strings.TrimSpace(line), nil
	}
	return "", nil
}
