package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const shownNames = 4

func (d *diagnosis) kind() *kind.Kind { return kind.Find(d.Query.Kind) }

func missingKind(d *diagnosis) *finding {
	if !d.is(endpoint.KindMissing) {
		return nil
	}
	install := d.kind().Install
	return &finding{cause: install.Cause, next: install.Next, otherwise: d.otherKindSetting()}
}

func missingObject(d *diagnosis) *finding {
	if !d.is(endpoint.ObjectMissing) {
		return nil
	}
	query := d.Query
	resource := d.kind().Resource
	found := &finding{
		cause: say("%s has not been created yet, or has another name", query.Subject()),
		next:  say("Check {kind}, {name} and {namespace}, and whatever should create it."),
	}
	if !resource.Namespaced {
		found.next = say("Check {kind} and {name}, and whatever should create it.")
	}
	if query.Name == "" {
		found = &finding{
			cause:   say("What the selector should match has not been created yet, or has other labels"),
			next:    say("Compare the selector with the labels that are there:"),
			command: d.kubectl(query.Namespace, "get", resource.String(), "--show-labels"),
		}
	}
	namespace, err := kube.Namespaces.Get(d, "", query.Namespace)
	if namespace == nil && err == nil && resource.Namespaced {
		found.cause = say("The namespace %s does not exist", query.Namespace)
		found.command = ""
		found.next = say("Check namespace, and that this is the right cluster.")
		all, _ := d.Read(kube.Ref{Resource: kube.Namespaces.Resource, Sample: true})
		found.cause = say("%s%s", found.cause, offer("similar namespaces", similar(query.Namespace, all)))
	}

	if query.Name == "" {
		matching, _ := d.Read(kube.Ref{Resource: resource, Labels: query.Selector, Sample: true})
		matching = slices.DeleteFunc(slices.Clone(matching), func(o kube.Object) bool {
			return o.GetNamespace() == query.Namespace
		})
		found.cause = say("%s%s.", found.cause, offer("matches in other namespaces", matching))
		return found
	}
	// Samples keep this cheap in a large cluster, where the exact name is still found in any namespace.
	var nearby []kube.Object
	for _, ref := range []kube.Ref{{Fields: "metadata.name=" + query.Name}, {Namespace: query.Namespace}, {}} {
		ref.Resource = resource
		ref.Sample = true
		objects, _ := d.Read(ref)
		nearby = append(nearby, objects...)
	}
	found.cause = say("%s%s%s.", found.cause, offer("similar names", similar(query.Name, nearby)), d.otherKinds())
	return found
}

// otherKinds points out an object that has the name but is not of the kind.
func (d *diagnosis) otherKinds() message.Text {
	if other := d.otherKind(); other != "" {
		return say("; there is an object of that name with {kind=%q}", other)
	}
	return message.Text{}
}

func (d *diagnosis) otherKindSetting() message.Text {
	if other := d.otherKind(); other != "" {
		return say("There is an object of that name with {kind=%q}.", other)
	}
	return message.Text{}
}

func (d *diagnosis) otherKind() endpoint.Kind {
	// Later kinds come first, because they tend to make a Service of the same name.
	var others []*kind.Kind
	var refs []kube.Ref
	for _, other := range slices.Backward(kind.All) {
		if other.Name != d.Query.Kind && d.Query.Name != "" && other.Has(kind.Named|kind.Addressed) {
			others = append(others, other)
			refs = append(refs, kube.Ref{Resource: other.Resource, Namespace: d.Query.Namespace, Key: d.Query.Name})
		}
	}
	d.Prefetch(refs...)
	for i, ref := range refs {
		// Being refused a kind that nobody asked for is no news, so it is not noted.
		if objects, _ := d.reader.Read(ref); len(objects) > 0 {
			return others[i].Name
		}
	}
	return ""
}

// similar returns the objects whose names are close to name, closest first.
func similar(name string, objects []kube.Object) []kube.Object {
	seen := map[endpoint.ObjectName]bool{}
	return slices.DeleteFunc(closestFirst(name, objects), func(object kube.Object) bool {
		repeated := seen[kube.NameOf(object)]
		seen[kube.NameOf(object)] = true
		return repeated || !isSimilar(name, object.GetName())
	})
}

func isSimilar(name, other string) bool {
	// Helm puts the release's name before a chart's, and operators add suffixes.
	contains := min(len(name), len(other)) >= 3 && (strings.Contains(other, name) || strings.Contains(name, other))
	return contains || levenshtein.Distance(name, other, nil) <= min(2, (len(name)+1)/2)
}

func distance(name string, object kube.Object) int {
	return levenshtein.Distance(name, object.GetName(), nil)
}

func closestFirst(name string, objects []kube.Object) []kube.Object {
	return slices.SortedStableFunc(slices.Values(objects),
		func(a, b kube.Object) int { return cmp.Compare(distance(name, a), distance(name, b)) })
}

func offer(heading string, objects []kube.Object) message.Text {
	if len(objects) == 0 {
		return message.Text{}
	}
	var names []endpoint.ObjectName
	for _, object := range objects[:min(len(objects), shownNames)] {
		names = append(names, kube.NameOf(object))
	}
	return say("; %s: %s", heading, message.List(names))
}

func beingDeleted(d *diagnosis) *finding {
	if !d.is(endpoint.Deleting) {
		return nil
	}
	found := &finding{
		cause: say("It was deleted and has not been created again."),
		next:  say("Create it again once it is gone."),
	}
	if finalizers := d.Object.GetFinalizers(); len(finalizers) > 0 {
		found.cause = say("It was deleted, and stays until these finalizers are done: %s.", message.List(finalizers))
		found.next = say("%s If it never goes, read the log of the controller that owns the finalizer.", found.next)
	}
	return found
}

func missingBackend(d *diagnosis) *finding {
	backend := d.Problem.Object
	if !d.is(endpoint.BackendMissing) || backend.Name == "" {
		return nil
	}
	nearby, _ := d.Read(kube.Ref{Resource: kube.Services.Resource, Namespace: backend.Namespace, Sample: true})
	return &finding{
		cause: say("The backend Service %s has not been created yet, or has another name%s.", backend,
			offer("similar names", similar(backend.Name, nearby))),
		next: say("Create the Service, or correct the rule's backend."),
	}
}
