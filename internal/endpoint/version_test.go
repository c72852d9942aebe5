package endpoint

import (
	"strings"
	"testing"
)

func TestImagesMatchFromTheRight(t *testing.T) {
	digests := strings.NewReplacer("AAA", "sha256:"+strings.Repeat("a", 64), "BBB", "sha256:"+strings.Repeat("b", 64))
	for _, c := range []struct {
		expected, written, imageID string
		want                       bool
	}{
		{expected: "app:1.0", written: "app:1.0", want: true},
		{expected: "app:1.0", written: "mirror/shop/app:1.0@AAA", want: true},
		{expected: "shop/app:1.0", written: "registry.test:5000/shop/app:1.0", want: true},
		{expected: "registry.test:5000/app:1.0", written: "registry.test:5000/app:1.0", want: true},
		{expected: "docker.io/library/app:1.0", written: "app:1.0", want: true},
		{expected: "app", written: "app:latest", want: true},
		{expected: "app:latest", written: "registry.test:5000/app", want: true},
		{expected: "app", written: "app:1.0"},
		{expected: "app:1.0", written: "myapp:1.0"},
		{expected: "app:1.0", written: "app:1.0.1"},
		{expected: "app:1.0", written: "app/sidecar:1.0"},
		{expected: "app:1.0", written: "app@AAA"},
		{expected: "shop/app:1.0", written: "app:1.0"},
		{expected: "app@AAA", written: "app:1.0@AAA", want: true},
		{expected: "app:1.0@AAA", written: "app@AAA", want: true},
		{expected: "app:1.0@AAA", written: "app:1.0", imageID: "registry.test/app@AAA", want: true},
		{expected: "AAA", written: "app:1.0", imageID: "docker-pullable://app@AAA", want: true},
		{expected: "app:1.0@AAA", written: "app:1.0", imageID: "registry.test/app@BBB"},
		{expected: "app:1.0@AAA", written: "app:1.0"},
		{expected: "app:1.0@AAA", written: "app:2.0@AAA"},
		{expected: "app@AAA", written: "other@AAA"},
	} {
		expected, ok := ParseImage(digests.Replace(c.expected))
		if !ok || expected.Matches(digests.Replace(c.written), digests.Replace(c.imageID)) != c.want {
			t.Errorf("%+v, read as %+v", c, expected)
		}
	}
	for _, text := range []string{"app:", ":1.0", "app:1.0@", "app@sha256:abc", "https://a.test/app:1", "app:1.0\n", "app:1.*"} {
		if image, ok := ParseImage(text); ok {
			t.Errorf("%q is read as %+v", text, image)
		}
	}
}
