package provider

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"golang.org/x/net/http/httpguts"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/textfile"
)

func (a probeArguments) options(p parser) probe.Options {
	options := probe.Options{
		Protocol:          choose(p, "probe.protocol", a.Protocol, protocols, ""),
		Path:              p.matching("probe.path", a.Path, isRequestPath, `a path such as "/healthz", percent-encoded where needed`),
		Status:            a.statuses(p),
		Headers:           a.headers(p),
		VerifyTLS:         a.VerifyTLS.ValueBoolPointer(),
		RootCAs:           a.rootCAs(p),
		ClientCertificate: a.clientCertificate(p),
		AllAddresses:      a.AllAddresses.ValueBool(),
		BehindCDN:         a.BehindCDN.ValueBool(),
		Timeout:           p.duration("probe.timeout", a.Timeout, defaultProbeTimeout, time.Millisecond),
	}
	if text, ok := p.text("probe.body_regex", a.BodyRegex); ok {
		var err error
		if options.Body, err = regexp.Compile(text); err != nil {
			p.fail("probe.body_regex", "must be a regular expression in RE2 syntax: %s", err)
		}
	}

	web, secure := []probe.Protocol{probe.HTTP}, []probe.Protocol{probe.TLS, probe.HTTP, probe.GRPC}
	for _, argument := range []struct {
		name      string
		value     attr.Value
		protocols []probe.Protocol
	}{
		{"path", a.Path, web}, {"status", a.Status, web}, {"body_regex", a.BodyRegex, web},
		{"headers", a.Headers, []probe.Protocol{probe.HTTP, probe.GRPC}},
		{"verify_tls", a.VerifyTLS, secure}, {"ca_certificate", a.CACertificate, secure}, {"client_certificate", a.ClientCertificate, secure},
	} {
		if options.Protocol != "" && isSet(argument.value) && !slices.Contains(argument.protocols, options.Protocol) {
			p.fail("probe."+argument.name, "does not apply to the protocol %q; remove one of them", options.Protocol)
		}
	}
	return options
}

func isRequestPath(text string) bool {
	_, err := url.ParseRequestURI(text)
	return err == nil && strings.HasPrefix(text, "/") && !strings.ContainsAny(text, " #")
}

func (a probeArguments) statuses(p parser) []probe.Status {
	if isSet(a.Status) && len(a.Status.Elements()) == 0 {
		p.fail("probe.status", `must list at least one code or class, such as [200, "3xx"]`)
	}
	var statuses []probe.Status
	for _, element := range a.Status.Elements() {
		if text, _ := element.(types.String); !text.IsUnknown() {
			status, err := probe.ParseStatus(text.ValueString())
			if err != nil {
				p.fail("probe.status", "is unusable: %s", err)
			}
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// headers quotes neither names nor values in its errors: the whole map is sensitive.
func (a probeArguments) headers(p parser) http.Header {
	headers := http.Header{}
	for name, value := range stringMapOf(a.Headers) {
		// A token read from a file ends in a line break.
		switch value = strings.TrimSpace(value); {
		case !httpguts.ValidHeaderFieldName(name):
			p.fail("probe.headers", "has a key that is not a header name; names have no spaces or colons")
		case !httpguts.ValidHeaderFieldValue(value):
			p.fail("probe.headers", "has a value with a line break or another control character")
		}
		headers.Set(name, value)
	}
	return headers
}

func (a probeArguments) rootCAs(p parser) *x509.CertPool {
	if !isSet(a.CACertificate) {
		return nil
	}
	certificates, err := textfile.Certificates([]byte(a.CACertificate.ValueString()))
	if err != nil {
		p.fail("probe.ca_certificate", "is unusable: %s", err)
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

func (a probeArguments) clientCertificate(p parser) *tls.Certificate {
	if (isSet(a.ClientCertificate) && a.ClientKey.IsNull()) || (isSet(a.ClientKey) && a.ClientCertificate.IsNull()) {
		p.fail("probe.client_certificate", "and probe.client_key must be given together")
	}
	if !isSet(a.ClientCertificate) || !isSet(a.ClientKey) {
		return nil
	}
	certificate, err := textfile.PEM([]byte(a.ClientCertificate.ValueString()))
	if err != nil {
		p.fail("probe.client_certificate", "is unusable: %s", err)
		return nil
	}
	key, err := textfile.PEM([]byte(a.ClientKey.ValueString()))
	if err != nil {
		p.fail("probe.client_key", "is unusable: %s", err)
		return nil
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		p.fail("probe.client_key", "and probe.client_certificate are not a pair: %s", err)
	}
	return &pair
}
