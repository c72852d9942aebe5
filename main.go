// Command terraform-provider-k8sreach serves the k8sreach provider to Terraform and OpenTofu.
// Run by hand, it is the command line.
package main

import (
	"flag"
	"log"
	"os"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cli"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() {
	if !servesProvider(os.Args[1:]) {
		os.Exit(cli.Run(version, os.Args, os.Stdout, os.Stderr))
	}
	debug := flag.Bool("debug", false, "run under a debugger, for Terraform to attach to")
	flag.Parse()
	if err := provider.Serve(version, *debug); err != nil {
		log.Fatal(err)
	}
}

// servesProvider looks at the arguments first, since a program that another provider starts inherits
// Terraform's variable.
func servesProvider(args []string) bool {
	if len(args) == 0 {
		return os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != ""
	}
	name, _, _ := strings.Cut(args[0], "=")
	return name == "-debug" || name == "--debug"
}
