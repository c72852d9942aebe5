package provider

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

var update = flag.Bool("update", false, "add new arguments and outputs to the golden schema")

// The golden file is the public contract. -update adds lines but removes none: that would break configurations.
func TestSchemaKeepsTheContract(t *testing.T) {
	schemas, err := providerserver.NewProtocol6(New("test"))().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(schemas.Diagnostics) > 0 {
		t.Fatal(err, schemas.Diagnostics)
	}
	l := &lister{t: t}
	l.schema("provider", schemas.Provider)
	for kind, all := range map[string]map[string]*tfprotov6.Schema{
		"resource": schemas.ResourceSchemas, "data": schemas.DataSourceSchemas, "ephemeral": schemas.EphemeralResourceSchemas,
	} {
		for name, schema := range all {
			l.schema(kind+"."+name, schema)
		}
	}
	for name, action := range schemas.ActionSchemas {
		l.schema("action."+name, action.Schema)
	}

	const golden = "testdata/schema.golden"
	data, _ := os.ReadFile(golden)
	pinned := slices.Collect(strings.Lines(string(data)))
	if *update {
		pinned = slices.Compact(slices.Sorted(slices.Values(slices.Concat(pinned, l.lines))))
		if err := os.WriteFile(golden, []byte(strings.Join(pinned, "")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range pinned {
		if !slices.Contains(l.lines, line) {
			t.Errorf("removed or changed, which breaks users: %s", line)
		}
	}
	for _, line := range l.lines {
		if !slices.Contains(pinned, line) {
			t.Errorf("new, so run go test ./internal/provider -update: %s", line)
		}
	}
}

// lister writes a schema as one line per attribute or block.
type lister struct {
	t     *testing.T
	lines []string
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format+"\n", args...))
}

func (l *lister) schema(path string, schema *tfprotov6.Schema) {
	l.add("%s version %d", path, schema.Version)
	l.block(path, schema.Block)
}

func (l *lister) block(path string, block *tfprotov6.SchemaBlock) {
	l.attributes(path, block.Attributes)
	for _, nested := range block.BlockTypes {
		l.add("%s.%s block %s", path, nested.TypeName, nested.Nesting)
		l.block(path+"."+nested.TypeName, nested.Block)
	}
}

func (l *lister) attributes(path string, attributes []*tfprotov6.SchemaAttribute) {
	for _, a := range attributes {
		kind := strings.ReplaceAll(fmt.Sprint(a.Type), "tftypes.", "")
		if a.NestedType != nil {
			kind = "nested " + a.NestedType.Nesting.String()
			l.attributes(path+"."+a.Name, a.NestedType.Attributes)
		}
		var traits []string
		for trait, has := range map[string]bool{
			"required": a.Required, "optional": a.Optional, "computed": a.Computed, "sensitive": a.Sensitive, "write-only": a.WriteOnly,
		} {
			if has {
				traits = append(traits, trait)
			}
		}
		l.add("%s.%s %s %s", path, a.Name, kind, strings.Join(slices.Sorted(slices.Values(traits)), " "))

		description := strings.ToLower(a.Description)
		if description == "" || (a.Optional && !strings.Contains(description, "default") && !strings.Contains(description, "is required")) {
			l.t.Errorf("%s.%s needs a description with its default", path, a.Name)
		}
	}
}
