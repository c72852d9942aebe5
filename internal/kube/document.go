package kube

import (
	"encoding/json"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// Document is an object of any kind.
type Document struct {
	metav1.ObjectMeta
	// Content is the object as kubectl shows it. For a Secret it tells only which values are not empty.
	Content map[string]any

	apiVersion string
	kind       string
}

type documentType struct {
	apiVersion string
	kind       string
	plural     string
	namespaced bool
}

// documentTypes has one Resource for each kind, because the cache tells resources apart by their address.
var documentTypes sync.Map

// Documents returns the type for reading objects of the kind.
func (k *APIKind) Documents() Type[*Document] {
	defined := Define[Document](k.APIVersion, k.Name, k.Plural, k.Namespaced)
	defined.New = func() Object { return &Document{apiVersion: k.APIVersion, kind: k.Name} }
	stored, _ := documentTypes.LoadOrStore(documentType{k.APIVersion, k.Name, k.Plural, k.Namespaced}, defined)
	return stored.(Type[*Document]) //nolint:forcetypeassert // Nothing else is stored.
}

// UnmarshalJSON hides a Secret's content at once, so that no cache, rule or message can have it.
func (d *Document) UnmarshalJSON(data []byte) error {
	var head metav1.PartialObjectMetadata
	err := json.Unmarshal(data, &head)
	if err != nil {
		return err
	}
	d.ObjectMeta = head.ObjectMeta
	d.Content = map[string]any{}
	// Unlike the standard library, this keeps integers apart from fractions.
	err = kubejson.Unmarshal(data, &d.Content)
	if err != nil {
		return err
	}
	// The items of a list may lack these two.
	d.Content["apiVersion"] = d.apiVersion
	d.Content["kind"] = d.kind
	metadata, _ := d.Content["metadata"].(map[string]any)
	delete(metadata, "managedFields")

	if d.apiVersion == "v1" && d.kind == "Secret" {
		hideValues(d.Content["data"])
		// kubectl apply and other tools keep a copy of the whole object in an annotation.
		hideValues(metadata["annotations"])
		d.Annotations = nil
	}
	return nil
}

func hideValues(field any) {
	values, _ := field.(map[string]any)
	for key, value := range values {
		if value != "" {
			values[key] = "(hidden)"
		}
	}
}

// Decode fills a typed value, which needs only the fields that are read.
func (d *Document) Decode(into any) error {
	data, err := json.Marshal(d.Content)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
