//go:build acceptance

// Package acceptance tests the provider with the real CLI against the real API server. Run it with "make test".
package acceptance

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/dnsserver"
)

var (
	shared *testcluster.Cluster
	// zone is the system resolver, and has every zone.
	zone *dnsserver.Server
)

func TestMain(m *testing.M) {
	testcluster.Sandboxed(func() int {
		var err error
		if shared, zone, err = testcluster.Start("gateway-api", "gateway-api-experimental", "knative", "traefik", "istio", "openshift"); err != nil {
			log.Fatal(err)
		}
		defer shared.Stop()
		if err := configurePluginTesting(); err != nil {
			log.Fatal(err)
		}
		code := m.Run()
		if err := checkNothingChanged(); err != nil {
			log.Fatal(err)
		}
		return code
	})
}

func configurePluginTesting() error {
	config, err := testcluster.CLIConfig()
	errs := []error{err, os.Setenv("TF_ACC", "1"), os.Setenv("TF_ACC_TERRAFORM_PATH", testcluster.CLI()), os.Setenv("TF_CLI_CONFIG_FILE", config)}
	if isOpenTofu() {
		errs = append(errs, os.Setenv("TF_ACC_PROVIDER_HOST", "registry.opentofu.org"), os.Setenv("TF_ACC_PROVIDER_NAMESPACE", "hashicorp"))
	}
	return errors.Join(errs...)
}

func isOpenTofu() bool { return filepath.Base(testcluster.CLI()) == "tofu" }

func byProvider(request testcluster.Request) bool {
	return strings.HasPrefix(request.UserAgent, "terraform-provider-k8sreach/")
}

// checkNothingChanged looks at the audit log of the whole run, in which the provider was allowed to do anything.
func checkNothingChanged() error {
	requests, err := shared.Requests(byProvider)
	verbs := map[string]int{}
	for _, request := range requests {
		verbs[request.Verb]++
		// A port-forward over SPDY has the verb create, and stores nothing.
		if !slices.Contains([]string{"get", "list", "watch"}, request.Verb) && request.ObjectRef.Subresource != "portforward" {
			err = errors.Join(err, fmt.Errorf("the provider sent %s %s", request.Verb, request.RequestURI))
		}
	}
	fmt.Println("The provider's requests in the audit log, by verb:", verbs)
	return err
}
