package probe

import (
	"bufio"
	"bytes"
	"slices"
	"testing"
)

// MariaDB tries an account's plugins in turn, and takes an unknown user for one of its accounts.
func TestMySQLLoginAnswersEachPlugin(t *testing.T) {
	for name, c := range map[string]struct {
		plugins []string
		lengths []int
	}{
		"none":         {nil, nil},
		"sha2":         {[]string{"caching_sha2_password"}, []int{0}},
		"ed25519":      {[]string{"client_ed25519"}, []int{64}},
		"one or other": {[]string{"client_ed25519", "mysql_native_password"}, []int{64, 0}},
	} {
		var server, client bytes.Buffer
		for i, plugin := range c.plugins {
			body := "\xfe" + plugin + "\x00nonce"
			server.Write(append([]byte{byte(len(body)), 0, 0, byte(2 + 2*i)}, body...))
		}
		logInToMySQL(bufio.NewReader(&server), &client)

		client.Next(int(client.Next(4)[0]))
		var lengths []int
		for sequence := byte(3); client.Len() > 0; sequence += 2 {
			header := client.Next(4)
			lengths = append(lengths, len(client.Next(int(header[0]))))
			if header[3] != sequence {
				t.Errorf("%s: packet %d has the number %d", name, sequence, header[3])
			}
		}
		if !slices.Equal(lengths, c.lengths) {
			t.Errorf("%s: the replies have %v bytes, want %v", name, lengths, c.lengths)
		}
	}
}
