package kube

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Discovery is read like a resource, so that waits share it and are woken when a CRD comes.
var (
	// APIVersions has an object named after each "group/version" that the cluster serves, other than "v1".
	APIVersions = Define[metav1.PartialObjectMetadata]("v1", "APIGroup", "the API's groups", ClusterScoped)
	// APIKinds is read with KindsIn.
	APIKinds = Define[APIKind]("v1", "APIResource", "the API's kinds", ClusterScoped)
)

// APIKind is a kind that the cluster serves. Its name is the kind as a manifest has it.
type APIKind struct {
	metav1.ObjectMeta
	APIVersion string
	Plural     string
	ShortNames []string
	Namespaced bool
}

// KindsIn returns the Ref for all kinds of an API version. There are none if the cluster lacks the version.
// Discovery cannot be watched, so it is polled, but only until it has the awaited kind. That may be empty.
func KindsIn(apiVersion, awaited string) Ref {
	return Ref{Resource: APIKinds.Resource, Fields: apiVersion + " " + strings.ToLower(awaited)}
}

// AskedBy is the inverse of KindsIn.
func AskedBy(ref Ref) (apiVersion, awaited string) {
	apiVersion, awaited, _ = strings.Cut(ref.Fields, " ")
	return apiVersion, awaited
}

// builtInGroups are the API server's own groups under k8s.io. Others there come from CRDs, as the Gateway API does.
var builtInGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates",
	"coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver", "networking", "node",
	"rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
}

// IsBuiltInGroup is false for a group that CRDs can add kinds to. The group of a CRD must have a dot.
func IsBuiltInGroup(group string) bool {
	name, isKubernetes := strings.CutSuffix(group, ".k8s.io")
	return !strings.Contains(group, ".") || (isKubernetes && slices.Contains(builtInGroups, name))
}
