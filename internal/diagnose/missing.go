package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

const shownNames = 4

func missingKind(q *inquiry) *finding {
	if !q.is(endpoint.KindMissing) {
		return nil
	}
	found := &finding{
		cause: "The Gateway API's CRDs are not installed, or are older than version 1.0.",
		next:  "Install the standard channel of the Gateway API, and a controller for it.",
	}
	if q.Query.Kind == endpoint.KnativeService {
		found = &finding{cause: "Knative Serving's CRDs are not installed.", next: "Install Knative Serving, or check that this is the right cluster."}
	}
	found.cause += q.otherKinds()
	return found
}

func missingObject(q *inquiry) *finding {
	if !q.is(endpoint.ObjectMissing) {
		return nil
	}
	query, resource := q.Query, kube.ResourceOf(q.Query.Kind)
	found := &finding{cause: "It has not been created yet, or has another name.", next: "Check kind, name and namespace, and whatever should create it."}
	if query.Name == "" {
		found = &finding{
			cause:   "What it should match has not been created yet, or has other labels.",
			next:    "Compare the selector with the labels that are there:",
			command: q.kubectl(query.Namespace, "get", resource.String(), "--show-labels"),
		}
	}
	if namespace, err := kube.Namespaces.Get(q, "", query.Namespace); namespace == nil && err == nil {
		found.cause, found.command = fmt.Sprintf("The namespace %s does not exist.", query.Namespace), ""
		found.next = "Check namespace, and that this is the right cluster."
		all, _ := q.Read(kube.Ref{Resource: kube.Namespaces.Resource, Sample: true})
		found.cause += offer("Similar namespaces", similar(query.Namespace, all))
	}

	if query.Name == "" {
		matching, _ := q.Read(kube.Ref{Resource: resource, Labels: query.Selector, Sample: true})
		matching = slices.DeleteFunc(slices.Clone(matching), func(o kube.Object) bool { return o.GetNamespace() == query.Namespace })
		found.cause += offer("Matches in other namespaces", matching)
		return found
	}
	// Samples keep this cheap in a large cluster, where the exact name is still found in any namespace.
	var nearby []kube.Object
	for _, ref := range []kube.Ref{{Fields: "metadata.name=" + query.Name}, {Namespace: query.Namespace}, {}} {
		ref.Resource, ref.Sample = resource, true
		objects, _ := q.Read(ref)
		nearby = append(nearby, objects...)
	}
	found.cause += offer("Similar names", similar(query.Name, nearby)) + q.otherKinds()
	return found
}

// otherKinds points out an object that has the name but is not of the kind.
func (q *inquiry) otherKinds() string {
	for _, kind := range []endpoint.Kind{endpoint.KnativeService, endpoint.HTTPRoute, endpoint.Ingress, endpoint.Gateway, endpoint.Service} {
		if kind == q.Query.Kind || q.Query.Name == "" {
			continue
		}
		// Read past the inquiry: being refused a kind that nobody asked for is no news.
		if objects, _ := q.reader.Read(kube.Ref{Resource: kube.ResourceOf(kind), Namespace: q.Query.Namespace, Key: q.Query.Name}); len(objects) > 0 {
			return fmt.Sprintf(" There is an object of that name with kind = %q.", kind)
		}
	}
	return ""
}

// similar returns the objects whose names are close to name, closest first.
func similar(name string, objects []kube.Object) []kube.Object {
	seen := map[string]bool{}
	return slices.DeleteFunc(closestFirst(name, objects), func(object kube.Object) bool {
		other, repeated := object.GetName(), seen[nameOf(object)]
		seen[nameOf(object)] = true
		// Helm puts the release's name before a chart's, and operators add suffixes.
		contains := min(len(name), len(other)) >= 3 && (strings.Contains(other, name) || strings.Contains(name, other))
		return repeated || (!contains && distance(name, object) > min(2, (len(name)+1)/2))
	})
}

func distance(name string, object kube.Object) int {
	return levenshtein.Distance(name, object.GetName(), nil)
}

func closestFirst(name string, objects []kube.Object) []kube.Object {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b kube.Object) int { return cmp.Compare(distance(name, a), distance(name, b)) })
}

func offer(heading string, objects []kube.Object) string {
	if len(objects) == 0 {
		return ""
	}
	var names []string
	for _, object := range objects[:min(len(objects), shownNames)] {
		names = append(names, strings.TrimPrefix(nameOf(object), "/"))
	}
	return fmt.Sprintf(" %s: %s.", heading, strings.Join(names, ", "))
}

func beingDeleted(q *inquiry) *finding {
	if !q.is(endpoint.Deleting) {
		return nil
	}
	found := &finding{cause: "It was deleted and has not been created again.", next: "Create it again once it is gone."}
	if finalizers := q.Object.GetFinalizers(); len(finalizers) > 0 {
		found.cause = "It was deleted, and stays until these finalizers are done: " + endpoint.Enumerate(finalizers) + "."
		found.next += " If it never goes, read the log of the controller that owns the finalizer."
	}
	return found
}

func missingBackend(q *inquiry) *finding {
	if !q.is(endpoint.BackendMissing) {
		return nil
	}
	for _, backend := range q.Backends {
		if service, err := kube.Services.Get(q, backend.Namespace, backend.Name); service == nil && err == nil {
			nearby, _ := q.Read(kube.Ref{Resource: kube.Services.Resource, Namespace: backend.Namespace, Sample: true})
			return &finding{
				cause: "The backend has not been created yet, or has another name." + offer("Similar names", similar(backend.Name, nearby)),
				next:  "Create the Service, or correct the rule's backend.",
			}
		}
	}
	return nil
}
