package kube

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestTemplatesAreComparedByMeaning(t *testing.T) {
	memory := func(amount string) string { return `containers: [{resources: {limits: {memory: "` + amount + `"}}}]` }
	scratch := func(size string) string { return `volumes: [{emptyDir: {sizeLimit: "` + size + `"}}]` }
	variable := func(value string) string { return `containers: [{env: [{name: limits, value: "` + value + `"}]}]` }
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{memory("1Gi"), memory("1073741824"), true},
		{memory("1G"), memory("1e9"), true},
		{memory("1000Ki"), memory("1024k"), true},
		{scratch("1536Mi"), scratch("1610612736"), true},
		{memory("1Gi"), memory("1G"), false},
		{memory("100m"), memory("100"), false},
		{variable("1Gi"), variable("1073741824"), false},
		{"aFieldOfTomorrow: 9007199254740993", "aFieldOfTomorrow: 9007199254740992", false},
	} {
		var a, b PodTemplate
		if yaml.Unmarshal([]byte("spec: {"+c.a+"}"), &a) != nil || yaml.Unmarshal([]byte("spec: {"+c.b+"}"), &b) != nil {
			t.Fatalf("cannot read %s or %s", c.a, c.b)
		}
		if (a.Digest == b.Digest) != c.same {
			t.Errorf("%s and %s: want same to be %t", c.a, c.b, c.same)
		}
	}
}
