package endpoint

import (
	"cmp"
	"regexp"
	"strings"
)

// Version is what the pods of a release must have. The zero value asks for nothing.
type Version struct {
	Image Image
	// Labels may each be a label or an annotation.
	Labels map[string]string
}

// IsZero reports whether any pod will do.
func (v Version) IsZero() bool { return v.Image.IsZero() && len(v.Labels) == 0 }

// Image is a reference to a container image, such as "mirror/shop/app:1.0@sha256:…". Any part may be missing.
type Image struct {
	Name   string
	Tag    string
	Digest string
}

var (
	digestForm = regexp.MustCompile(`^sha(256:[0-9a-f]{64}|384:[0-9a-f]{96}|512:[0-9a-f]{128})$`)
	// A colon in the first part of a path belongs to a registry's port.
	nameAndTagForm = regexp.MustCompile(`^((?:[\w.:\[\]-]+/)?(?:[\w.-]+/)*[\w.-]+)(?::(\w[\w.-]*))?$`)
)

// ParseImage reads a reference, or a digest alone. As in Kubernetes, one with neither tag nor digest means "latest".
func ParseImage(text string) (Image, bool) {
	if digestForm.MatchString(text) {
		return Image{Digest: text}, true
	}
	named, digest, hasDigest := strings.Cut(text, "@")
	parts := nameAndTagForm.FindStringSubmatch(named)
	if parts == nil || (hasDigest && !digestForm.MatchString(digest)) {
		return Image{}, false
	}
	image := Image{Name: parts[1], Tag: parts[2], Digest: digest}
	if !hasDigest {
		image.Tag = cmp.Or(image.Tag, "latest")
	}
	return image, true
}

// IsZero reports whether there is no image.
func (i Image) IsZero() bool { return i == Image{} }

func (i Image) String() string {
	named := strings.TrimSuffix(i.Name+":"+i.Tag, ":")
	return strings.Trim(named+"@"+i.Digest, "@")
}

// Matches reports whether a container runs this image. written is the image in its spec, and imageID is what the
// runtime has pulled, or empty.
func (i Image) Matches(written, imageID string) bool {
	actual, ok := ParseImage(strings.TrimSpace(written))
	if !ok || !i.HasNameOf(actual) {
		return false
	}
	if i.Digest == "" {
		return actual.Tag == i.Tag
	}
	// A tool that pins an image by its digest may drop the tag.
	tagsDiffer := i.Tag != "" && actual.Tag != "" && actual.Tag != i.Tag
	return !tagsDiffer && (actual.Digest == i.Digest || strings.HasSuffix(imageID, i.Digest))
}

// HasNameOf reports whether the other image's name ends with this one's, by whole parts of the path.
func (i Image) HasNameOf(other Image) bool {
	return i.Name == "" || strings.HasSuffix("/"+withRegistry(other.Name), "/"+i.Name)
}

// withRegistry completes a short name as container runtimes do.
func withRegistry(name string) string {
	first, _, hasPath := strings.Cut(name, "/")
	switch {
	case !hasPath:
		return "docker.io/library/" + name
	case !strings.ContainsAny(first, ".:") && first != "localhost":
		return "docker.io/" + name
	}
	return name
}
