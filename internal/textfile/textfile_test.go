package textfile

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

func TestCertificatesAsPeopleSaveThem(t *testing.T) {
	good := pki.NewCA("saved").CertificatePEM
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String(good)
		return text
	}
	for name, text := range map[string]string{
		"Windows":           "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n") + "\x1a",
		"old Mac":           strings.ReplaceAll(good, "\n", "\r"),
		"PowerShell":        utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 unmarked":   utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"indented heredoc":  "    " + strings.ReplaceAll(good, "\n", " \n    "),
		"JSON string":       strconv.Quote(good),
		"escaped line ends": strings.ReplaceAll(good, "\n", `\r\n`),
		"text before":       "subject=CN=saved\n" + good,
		"no final line end": strings.TrimSpace(good),
		"a key comes first": pki.NewCA("other").KeyPEM + good,
	} {
		if got, err := Certificates([]byte(text)); err != nil || len(got) != 1 || got[0].Subject.CommonName != "saved" {
			t.Errorf("%s: got %d certificates, %v", name, len(got), err)
		}
	}
}

func TestBrokenCertificatesAreNamed(t *testing.T) {
	ca := pki.NewCA("saved")
	for want, text := range map[string]string{
		"empty":                " \n",
		"base64decode()":       base64.StdEncoding.EncodeToString([]byte(ca.CertificatePEM)),
		"cut short":            ca.CertificatePEM[:200],
		"use file()":           "/etc/ssl/ca.pem",
		"no CERTIFICATE block": ca.KeyPEM,
		"1 is damaged":         strings.ReplaceAll(ca.KeyPEM, "EC PRIVATE KEY", "CERTIFICATE"),
	} {
		if _, err := Certificates([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
