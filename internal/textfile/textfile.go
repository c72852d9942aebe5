// Package textfile reads text as editors, shells and secret stores really save it.
package textfile

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns UTF-8 with Unix line ends, from UTF-8 or UTF-16 with or without a byte order mark.
func Decode(data []byte) []byte {
	fallback := unicode.UTF8
	if len(data) >= 2 && data[0] != 0 && data[1] == 0 {
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if len(data) >= 2 && data[0] == 0 && data[1] != 0 {
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback.NewDecoder()), data); err == nil {
		data = decoded
	}
	// Windows tools may double the mark or the carriage return, and end a file with Ctrl-Z.
	text := strings.TrimRight(strings.TrimLeft(string(data), "\ufeff"), "\x1a")
	return []byte(strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text))
}

// PEM returns data as well-formed PEM. It accepts what Decode does, indented
// lines and a JSON string. Its errors never quote the data, which may be a key.
func PEM(data []byte) ([]byte, error) {
	text := strings.TrimSpace(string(Decode(data)))
	var unquoted string
	if json.Unmarshal([]byte(text), &unquoted) == nil {
		text = unquoted
	}
	text = strings.NewReplacer(`\r`, "", `\n`, "\n").Replace(text)

	var clean bytes.Buffer
	for line := range strings.Lines(text) {
		clean.WriteString(strings.Trim(line, " \t\r\n\u00a0\ufeff") + "\n")
	}
	if block, _ := pem.Decode(clean.Bytes()); block != nil {
		return clean.Bytes(), nil
	}

	decoded, _ := base64.StdEncoding.DecodeString(text)
	switch {
	case text == "":
		return nil, errors.New("it is empty")
	case bytes.Contains(decoded, []byte("-----BEGIN")):
		return nil, errors.New("it is base64-encoded PEM; wrap it in base64decode()")
	case strings.Contains(text, "-----BEGIN"):
		return nil, errors.New("its PEM block is cut short or damaged")
	}
	return nil, errors.New(`it is not PEM, which starts with "-----BEGIN"; to read a file, use file()`)
}

// Certificates parses every certificate in data, which is read as by PEM.
func Certificates(data []byte) ([]*x509.Certificate, error) {
	rest, err := PEM(data)
	if err != nil {
		return nil, err
	}
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("its certificate %d is damaged: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errors.New("it has no CERTIFICATE block")
	}
	return certificates, nil
}
