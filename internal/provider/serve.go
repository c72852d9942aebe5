package provider

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
)

// Serve runs the provider as a plugin, until Terraform ends it.
func Serve(version string, underDebugger bool) error {
	// Left alone, the framework writes a trace line for every attribute it touches,
	// which Terraform then parses and drops.
	if !slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") }) {
		for _, logger := range []string{"TF_LOG_SDK", "TF_LOG_SDK_FRAMEWORK", "TF_LOG_SDK_PROTO"} {
			if err := os.Setenv(logger, "error"); err != nil {
				return err
			}
		}
	}
	// The framework makes much short-lived garbage on a small heap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	return providerserver.Serve(context.Background(), func() provider.Provider { return New(version) },
		providerserver.ServeOpts{Address: "registry.terraform.io/k8sreach/k8sreach", Debug: underDebugger})
}
