// Command terraform-provider-k8sreach serves the k8sreach provider to Terraform and OpenTofu.
package main

import (
	"flag"
	"log"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "run under a debugger, for Terraform to attach to")
	flag.Parse()
	if err := provider.Serve(version, *debug); err != nil {
		log.Fatal(err)
	}
}
