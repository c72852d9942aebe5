package cluster

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// everyKey reads, or subscribes to, all of a store.
const everyKey = ""

// store holds the objects of one feed. A change wakes only the sessions that
// read its key, which keeps the work for a fleet linear in its size.
type store struct {
	resource *kube.Resource

	mu      sync.Mutex
	err     *kube.Error
	objects map[endpoint.ObjectName]kube.Object
	byKey   map[string]map[endpoint.ObjectName]kube.Object
	// sorted caches the answer for everyKey.
	sorted  []kube.Object
	readers map[string]map[*session]bool
}

func newStore(resource *kube.Resource) *store {
	return &store{
		resource: resource,
		objects:  map[endpoint.ObjectName]kube.Object{},
		byKey:    map[string]map[endpoint.ObjectName]kube.Object{},
		readers:  map[string]map[*session]bool{},
	}
}

func nameOf(object kube.Object) endpoint.ObjectName {
	return endpoint.ObjectName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (s *store) read(key string, reader *session) ([]kube.Object, *kube.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readers[key] == nil {
		s.readers[key] = map[*session]bool{}
	}
	s.readers[key][reader] = true
	switch {
	case s.err != nil:
		return nil, s.err
	case key != everyKey:
		return inOrder(s.byKey[key]), nil
	case s.sorted == nil:
		s.sorted = inOrder(s.objects)
	}
	return s.sorted, nil
}

func inOrder(objects map[endpoint.ObjectName]kube.Object) []kube.Object {
	return slices.SortedFunc(maps.Values(objects), func(a, b kube.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

// replace takes the result of a list.
func (s *store) replace(objects []kube.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gone := maps.Clone(s.objects)
	for _, object := range objects {
		delete(gone, nameOf(object))
		s.put(object)
	}
	for name := range gone {
		s.remove(name)
	}
	s.setError(nil)
}

// apply takes a watch event.
func (s *store) apply(object kube.Object, deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if deleted {
		s.remove(nameOf(object))
	} else {
		s.put(object)
	}
}

// fail hides the objects, which can no longer be trusted, until the next list.
func (s *store) fail(err *kube.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setError(err)
}

func (s *store) put(object kube.Object) {
	name, key := nameOf(object), s.resource.Key(object)
	if reflect.DeepEqual(s.objects[name], object) {
		return
	}
	s.remove(name)
	if s.byKey[key] == nil {
		s.byKey[key] = map[endpoint.ObjectName]kube.Object{}
	}
	s.objects[name], s.byKey[key][name] = object, object
	s.changed(key)
}

func (s *store) remove(name endpoint.ObjectName) {
	if old, ok := s.objects[name]; ok {
		key := s.resource.Key(old)
		delete(s.objects, name)
		delete(s.byKey[key], name)
		s.changed(key)
	}
}

func (s *store) setError(err *kube.Error) {
	if reflect.DeepEqual(s.err, err) {
		return
	}
	s.err = err
	for key := range s.readers {
		s.wake(key)
	}
}

func (s *store) changed(key string) {
	s.sorted = nil
	s.wake(key)
	s.wake(everyKey)
}

func (s *store) wake(key string) {
	for reader := range s.readers[key] {
		select {
		case reader.changed <- struct{}{}:
		default:
		}
	}
}
