//go:build acceptance

package release

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

// trustRegistry serves a release on loopback by the provider registry protocol, and returns the registry's host.
// The registry says that the release was signed with the given key.
func (u *user) trustRegistry(dist string, key *keyring) string {
	const provider = "/v1/providers/k8sreach/k8sreach/"
	sums := project + "_" + version + "_SHA256SUMS"
	checksums := map[string]string{}
	for line := range strings.Lines(read(u.t, filepath.Join(dist, sums))) {
		fields := strings.Fields(line)
		checksums[fields[1]] = fields[0]
	}
	// The public registry reads the protocol version from the manifest, which must be among the signed files.
	if manifest := project + "_" + version + "_manifest.json"; checksums[manifest] == "" {
		u.t.Errorf("%s lacks %s", sums, manifest)
	}
	publicKey, err := json.Marshal(key.gpg("--export", "--armor"))
	must(u.t, err)

	mux := http.NewServeMux()
	answer := func(path, format string, args ...any) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, format, args...)
		})
	}
	answer("/.well-known/terraform.json", `{"providers.v1": "/v1/providers/"}`)
	answer(provider+"versions",
		`{"versions": [{"version": %q, "protocols": ["6.0"], "platforms": [{"os": %q, "arch": %q}]}]}`,
		version, runtime.GOOS, runtime.GOARCH)
	answer(provider+version+"/download/"+runtime.GOOS+"/"+runtime.GOARCH, `{
  "protocols": ["6.0"], "os": %[1]q, "arch": %[2]q,
  "filename": %[3]q, "download_url": "/files/%[3]s", "shasum": %[4]q,
  "shasums_url": "/files/%[5]s", "shasums_signature_url": "/files/%[5]s.sig",
  "signing_keys": {"gpg_public_keys": [{"key_id": %[6]q, "ascii_armor": %[7]s}]}
}`, runtime.GOOS, runtime.GOARCH, providerArchive(), checksums[providerArchive()], sums, key.id(), publicKey)
	mux.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(dist))))

	ca := pki.NewCA("registry")
	server := httptest.NewUnstartedServer(mux)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("127.0.0.1").TLS()}}
	server.StartTLS()
	u.t.Cleanup(server.Close)
	u.set("SSL_CERT_FILE", u.write("registry.pem", ca.CertificatePEM))
	return server.Listener.Addr().String()
}
