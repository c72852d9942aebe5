// Package pki makes throwaway certificates for tests. It panics where the standard library fails.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Pair is a certificate with its key.
type Pair struct {
	CertificatePEM, KeyPEM string

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewCA returns a self-signed certificate authority.
func NewCA(name string) Pair {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		NotAfter: time.Now().Add(24 * time.Hour),
	}, nil)
}

// Issue returns a server and client certificate for the hosts. The first is also its common name.
func (p Pair) Issue(hosts ...string) Pair {
	return p.IssueUntil(time.Now().Add(24*time.Hour), hosts...)
}

// IssueUntil is Issue with a chosen expiry.
func (p Pair) IssueUntil(expiry time.Time, hosts ...string) Pair {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: hosts[0]}, NotAfter: expiry, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, &p)
}

// TLS returns the pair for a tls.Config.
func (p Pair) TLS() tls.Certificate {
	return must(tls.X509KeyPair([]byte(p.CertificatePEM), []byte(p.KeyPEM)))
}

// Pool returns a pool that trusts this certificate alone.
func (p Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.certificate)
	return pool
}

func sign(template *x509.Certificate, issuer *Pair) Pair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if issuer == nil {
		issuer = &Pair{certificate: template, key: key}
	}
	template.NotBefore = template.NotAfter.Add(-48 * time.Hour)
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key))
	return Pair{
		CertificatePEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		KeyPEM:         string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))})),
		certificate:    must(x509.ParseCertificate(der)),
		key:            key,
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
