package diagnose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// The first document of each fixture has the scope and the failing reads. The others are the cluster.
func TestMessagesAboutLeftovers(t *testing.T) {
	fixtures, _ := filepath.Glob("testdata/gone/*.yaml")
	if len(fixtures) == 0 {
		t.Fatal("no fixtures")
	}
	for _, fixture := range fixtures {
		data, _ := os.ReadFile(fixture)
		header, manifests, _ := strings.Cut(string(data), "\n---\n")
		var s struct {
			Scope    resolve.Scope
			Failing  map[string]endpoint.Code
			Answered bool
		}
		if err := yaml.UnmarshalStrict([]byte(header), &s); err != nil {
			t.Fatal(err)
		}
		objects := kubetest.New(manifests)
		for resource, cause := range s.Failing {
			objects.Fail(resource, cause)
		}
		e := GoneEvidence{Scope: s.Scope}
		e.Site.Server = "https://api.example.com"
		e.Waited = time.Minute
		remains := resolve.Leftovers(objects, s.Scope)
		e.Left = remains.Left
		e.Problem = remains.Problem
		e.Answered = remains.Answered || s.Answered
		report := ExplainGone(objects, e)
		got, golden := report.Summary+"\n\n"+report.Detail+"\n", strings.TrimSuffix(fixture, ".yaml")+".golden"
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if want, _ := os.ReadFile(golden); got != string(want) || wrappedLines(report.Detail) > 25 {
			t.Errorf("%s must be as follows, in at most 25 lines:\n%s\ngot:\n%s", golden, want, got)
		}
	}
}
