package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const (
	// pageSize bounds how many untrimmed objects are in memory at once.
	pageSize   = "500"
	sampleSize = "200"
)

// With an empty scheme, the codec decodes into whatever it is given.
var protobufCodec = protobuf.NewSerializer(runtime.NewScheme(), runtime.NewScheme())

func isProtobuf(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeProtobuf)
}

// list returns the objects for ref and the version to watch them from.
func (c *connection) list(ctx context.Context, ref kube.Ref) ([]kube.Object, string, *failure) {
	r := request{verb: "list", ref: ref, query: selectors(ref), timeout: requestTimeout}
	r.query.Set("limit", pageSize)
	if ref.Sample {
		r.query.Set("limit", sampleSize)
	}
	if ref.Resource.NewList != nil {
		r.accept = runtime.ContentTypeProtobuf + ",application/json"
	}
	var objects []kube.Object
	var body bytes.Buffer
	for {
		var page metav1.ListInterface
		failed := c.do(ctx, r, func(response *http.Response) (err error) {
			body.Reset()
			if _, err := body.ReadFrom(response.Body); err != nil {
				return err
			}
			decode := decodeJSONPage
			if isProtobuf(response) && ref.Resource.NewList != nil {
				decode = decodeProtobufPage
			}
			page, err = decode(body.Bytes(), ref.Resource, func(object kube.Object) { objects = append(objects, trim(object)) })
			return err
		})
		if failed != nil {
			return nil, "", failed
		}
		if page.GetContinue() == "" || ref.Sample {
			return objects, page.GetResourceVersion(), nil
		}
		r.query.Set("continue", page.GetContinue())
	}
}

var errNotAnAPIServer = errors.New("the answer is not from a Kubernetes API server")

func decodeJSONPage(body []byte, resource *kube.Resource, add func(kube.Object)) (metav1.ListInterface, error) {
	var page struct {
		Kind     string            `json:"kind"`
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if json.Unmarshal(body, &page) != nil || !strings.HasSuffix(page.Kind, "List") {
		return nil, errNotAnAPIServer
	}
	for _, item := range page.Items {
		object := resource.New()
		if err := json.Unmarshal(item, object); err != nil {
			return nil, err
		}
		add(object)
	}
	return &page.Metadata, nil
}

func decodeProtobufPage(body []byte, resource *kube.Resource, add func(kube.Object)) (metav1.ListInterface, error) {
	page := resource.NewList()
	if _, _, err := protobufCodec.Decode(body, nil, page); err != nil {
		return nil, err
	}
	err := meta.EachListItem(page, func(item runtime.Object) error {
		object, err := meta.Accessor(item)
		if err == nil {
			add(object)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return meta.ListAccessor(page)
}

// get reads one object, for users who may not list.
func (c *connection) get(ctx context.Context, ref kube.Ref) ([]kube.Object, *failure) {
	object := ref.Resource.New()
	failed := c.do(ctx, request{verb: "get", ref: ref, timeout: requestTimeout}, func(response *http.Response) error {
		return json.NewDecoder(response.Body).Decode(object)
	})
	switch {
	case failed == nil:
		return []kube.Object{trim(object)}, nil
	case failed.Code == endpoint.ObjectMissing:
		return nil, nil
	}
	return nil, failed
}

// trim drops what no rule reads. That saves memory, and lets a write that
// changes nothing of interest, such as a node's heartbeat, compare equal.
func trim(object kube.Object) kube.Object {
	object.SetManagedFields(nil)
	object.SetResourceVersion("")
	if typed, ok := object.(runtime.Object); ok {
		// Watch events carry the kind; list items do not.
		typed.GetObjectKind().SetGroupVersionKind(new(metav1.TypeMeta).GroupVersionKind())
	}
	node, ok := object.(*corev1.Node)
	if !ok {
		return object
	}
	slim := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, DeletionTimestamp: node.DeletionTimestamp},
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable},
		Status:     corev1.NodeStatus{Addresses: node.Status.Addresses},
	}
	if value, ok := node.Labels[corev1.LabelNodeExcludeBalancers]; ok {
		slim.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: value}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			slim.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return slim
}
