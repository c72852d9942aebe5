package kind

import (
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

func TestACABundleNeedsOneUsableCertificate(t *testing.T) {
	old := pki.NegativeSerialPEM()
	for bundle, usable := range map[string]bool{old + pki.NewCA("ca").CertificatePEM: true, old: false, "": false} {
		var hook webhook
		hook.ClientConfig.CABundle = []byte(bundle)
		if problem := hook.unusableBundle(); (problem == nil) != usable {
			t.Errorf("got %v for:\n%s", problem, bundle)
		}
	}
}
