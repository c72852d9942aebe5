// Package textfile reads text and PEM as editors and shells save them.
package textfile

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns UTF-8. The data is UTF-8 too, unless its byte order mark says that it is UTF-16.
func Decode(data []byte) []byte {
	// These decoders replace what is invalid, and do not fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded
}

// PEM decodes data, and removes the indentation that a heredoc gives it. Its errors never quote the data, which may
// be a key.
func PEM(data []byte) ([]byte, error) {
	text := strings.TrimSpace(string(Decode(data)))
	var unindented bytes.Buffer
	for line := range strings.Lines(text) {
		unindented.WriteString(strings.TrimSpace(line) + "\n")
	}
	if block, _ := pem.Decode(unindented.Bytes()); block == nil {
		return nil, whyNotPEM(text)
	}
	return unindented.Bytes(), nil
}

// Key reads a private key as PEM does, and refuses one that needs a passphrase.
func Key(data []byte) ([]byte, error) {
	data, err := PEM(data)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "ENCRYPTED PRIVATE KEY" || strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED") {
			return nil, errors.New("it is encrypted with a passphrase; decrypt it with: openssl pkey -in FILE")
		}
	}
	return data, err
}

func whyNotPEM(text string) error {
	const begin = "-----BEGIN"
	decoded, _ := base64.StdEncoding.DecodeString(text)
	switch {
	case text == "":
		return errors.New("it is empty")
	case bytes.Contains(decoded, []byte(begin)):
		return errors.New("it is base64-encoded PEM; wrap it in base64decode()")
	case !strings.Contains(text, begin):
		return errors.New(`it is not PEM, which starts with "-----BEGIN"; to read a file, use file()`)
	case !strings.Contains(text, "\n"):
		return errors.New(`its PEM is all on one line; give it real line breaks, not \n or spaces`)
	}
	return errors.New("its PEM block is cut short or damaged")
}

// Certificates returns a pool of the certificates in data, which is read as by PEM. Like kubectl, it skips a
// certificate that Go cannot parse, such as an old one with a negative serial number.
func Certificates(data []byte) (*x509.CertPool, error) {
	data, err := PEM(data)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, errors.New("it has no CERTIFICATE block that can be parsed")
	}
	return pool, nil
}
