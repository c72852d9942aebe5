package pki

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"time"
)

// NegativeSerialPEM returns a certificate with a negative serial number, as some old CAs have. Go refuses to parse it.
func NegativeSerialPEM() string {
	serial := []byte("\x7fserial")
	pair := sign(&x509.Certificate{SerialNumber: new(big.Int).SetBytes(serial), NotAfter: time.Now()}, nil)
	// Go also refuses to make one, so the sign bit is set afterwards.
	der := bytes.Replace(pair.certificate.Raw, serial, []byte("\xffserial"), 1)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
