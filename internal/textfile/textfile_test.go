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
	ca := pki.NewCA("saved")
	good := ca.CertificatePEM
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String(good)
		return text
	}
	for name, text := range map[string]string{
		"Windows":           "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"),
		"PowerShell":        utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          utf16(unicode.BigEndian, unicode.UseBOM),
		"indented heredoc":  "    " + strings.ReplaceAll(good, "\n", " \n    "),
		"text before":       "subject=CN=saved\n" + good,
		"no final line end": strings.TrimSpace(good),
		"a key comes first": pki.NewCA("other").KeyPEM + good,
	} {
		if got, err := Certificates([]byte(text)); err != nil || !got.Equal(ca.Pool()) {
			t.Errorf("%s: got another pool, or %v", name, err)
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
		"all on one line":      strconv.Quote(ca.CertificatePEM),
		"can be parsed":        strings.ReplaceAll(ca.KeyPEM, "EC PRIVATE KEY", "CERTIFICATE"),
	} {
		if _, err := Certificates([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
