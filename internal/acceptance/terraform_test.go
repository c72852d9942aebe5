//go:build acceptance

package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/provider"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

type step = resource.TestStep

var providers = map[string]func() (tfprotov6.ProviderServer, error){
	"k8sreach": func() (tfprotov6.ProviderServer, error) {
		return providerserver.NewProtocol6WithError(provider.New("test"))()
	},
}

// run runs steps with terraform-plugin-testing, which also demands an empty plan after each.
func (w *world) run(steps ...step) {
	w.t.Helper()
	resource.Test(w.t, resource.TestCase{ProtoV6ProviderFactories: providers, Steps: steps})
}

// values are attributes by flat key, such as "dns.values.0".
type values map[string]string

const null = "<null>"

// has checks the attributes of resources, by address.
func has(expected map[string]values) resource.TestCheckFunc {
	return func(state *terraform.State) error {
		var faults []string
		for address, want := range expected {
			instance := state.RootModule().Resources[address]
			if instance == nil {
				return fmt.Errorf("%s is not in the state", address)
			}
			faults = append(faults, want.differences(address, instance.Primary.Attributes)...)
		}
		if len(faults) > 0 {
			return fmt.Errorf("\n%s", strings.Join(faults, "\n"))
		}
		return nil
	}
}

func (want values) differences(address string, got map[string]string) (faults []string) {
	for key, value := range want {
		actual, ok := got[key]
		if !ok {
			actual = null
		}
		if actual != value {
			faults = append(faults, fmt.Sprintf("%s.%s = %q, want %q", address, key, actual, value))
		}
	}
	return faults
}

func planned(checks ...plancheck.PlanCheck) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: checks}
}

// saying matches a phrase however Terraform wraps it.
func saying(phrase string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(phrase), " ", `\s+`))
}

// cli runs the built provider, for tests that need its warnings, its environment or signals.
type cli struct {
	*testcluster.Workspace
	w *world
}

const requiredProvider = "terraform {\n  required_providers {\n    k8sreach = { source = \"k8sreach/k8sreach\" }\n  }\n}\n"

func (w *world) cli(config string, env ...string) *cli {
	w.t.Helper()
	dir := w.t.TempDir()
	w.Check(os.WriteFile(filepath.Join(dir, "main.tf"), []byte(requiredProvider+config), 0o600))
	return w.cliIn(dir, env...)
}

// cliIn works in a copy of a folder.
func (w *world) cliIn(dir string, env ...string) *cli {
	w.t.Helper()
	workspace, err := testcluster.NewWorkspace()
	if err != nil {
		w.t.Fatal(err)
	}
	w.Check(os.CopyFS(workspace.Dir, os.DirFS(dir)))
	workspace.Env = append(workspace.Env, env...)
	c := &cli{workspace, w}
	c.must("init")
	return c
}

func (c *cli) configure(config string) { c.w.Check(c.Write("main.tf", requiredProvider+config)) }

// output is what the CLI printed.
type output struct {
	text string
	w    *world
}

func (c *cli) must(args ...string) output {
	c.w.t.Helper()
	text, err := c.Run(args...)
	if err != nil {
		c.w.t.Fatal(err)
	}
	return output{text, c.w}
}

func (c *cli) mustFail(args ...string) output {
	c.w.t.Helper()
	text, err := c.Run(args...)
	if err == nil {
		c.w.t.Fatalf("%s should have failed:\n%s", args[0], text)
	}
	return output{text, c.w}
}

func (c *cli) apply() output {
	c.w.t.Helper()
	return c.must("apply", "-auto-approve", "-parallelism=30")
}

func (c *cli) applyFails() output {
	c.w.t.Helper()
	return c.mustFail("apply", "-auto-approve", "-parallelism=30")
}

func (o output) says(phrases ...string) output {
	o.w.t.Helper()
	var missing []string
	for _, phrase := range phrases {
		if !saying(phrase).MatchString(o.text) {
			missing = append(missing, phrase)
		}
	}
	if len(missing) > 0 {
		o.w.t.Errorf("the output lacks %q:\n%s", missing, o.text)
	}
	return o
}

func (o output) neverSays(phrases ...string) output {
	o.w.t.Helper()
	for _, phrase := range phrases {
		if at := saying(phrase).FindStringIndex(o.text); at != nil {
			o.w.t.Errorf("the output has %q:\n%s", phrase, o.text[max(0, at[0]-1000):min(len(o.text), at[1]+1000)])
		}
	}
	return o
}

// about returns the diagnostics of one resource, and checks that each fits on a screen.
func (o output) about(address string) output {
	o.w.t.Helper()
	var own []string
	for _, diagnostic := range regexp.MustCompile(`(?m)^(Error|Warning): `).Split(o.text, -1) {
		if strings.Contains(diagnostic, "with "+address+",") {
			own = append(own, strings.TrimSpace(diagnostic))
			if lines := strings.Count(own[len(own)-1], "\n"); lines > 30 {
				o.w.t.Errorf("a message has %d lines, with Terraform's own 6:\n%s", lines, diagnostic)
			}
		}
	}
	if len(own) == 0 {
		o.w.t.Fatalf("no diagnostic is about %s:\n%s", address, o.text)
	}
	if os.Getenv("K8SREACH_SHOW") != "" {
		o.w.t.Log("\n" + strings.Join(own, "\n"))
	}
	return output{strings.Join(own, "\n"), o.w}.neverSays("context deadline exceeded", "context canceled")
}

// has checks the saved state of a resource or data source, by its name.
func (c *cli) has(name string, want values) {
	c.w.t.Helper()
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct{ Attributes any }
		}
	}
	data, err := os.ReadFile(filepath.Join(c.Dir, "terraform.tfstate"))
	c.w.Check(err)
	c.w.Check(json.Unmarshal(data, &state))
	for _, saved := range state.Resources {
		if saved.Name == name && len(saved.Instances) > 0 {
			got := map[string]string{}
			flatten("", saved.Instances[0].Attributes, got)
			for _, fault := range want.differences(name, got) {
				c.w.t.Error(fault)
			}
			return
		}
	}
	c.w.t.Errorf("%s is not in the state", name)
}

func flatten(prefix string, value any, into map[string]string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		into[prefix+"%"] = fmt.Sprint(len(value))
		for key, element := range value {
			flatten(prefix+key+".", element, into)
		}
	case []any:
		into[prefix+"#"] = fmt.Sprint(len(value))
		for i, element := range value {
			flatten(fmt.Sprintf("%s%d.", prefix, i), element, into)
		}
	default:
		into[strings.TrimSuffix(prefix, ".")] = fmt.Sprint(value)
	}
}
