package resolve

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// Backend is a port of a Service that receives the endpoint's traffic.
type Backend struct {
	Namespace, Name string
	// Port is a name or a number.
	Port string
}

func (b Backend) String() string { return fmt.Sprintf("Service %s/%s", b.Namespace, b.Name) }

func (b Backend) lacks(format string, args ...any) *endpoint.Problem {
	problem := endpoint.Pending(endpoint.NoBackends, format, args...)
	problem.Service = endpoint.ObjectName{Namespace: b.Namespace, Name: b.Name}
	return problem
}

func (s servicePorts) backend() Backend {
	return Backend{Namespace: s.Namespace, Name: s.Name, Port: portKey(s.chosen)}
}

// countBackends wants one ready endpoint in every backend, since each gets a
// share of the traffic, and min_backends in all.
func (r *resolver) countBackends() *endpoint.Problem {
	if r.query.MinBackends == 0 {
		return nil
	}
	total, complete := 0, len(r.Backends) > 0
	for _, backend := range r.Backends {
		ready, countable, problem := r.countBackend(backend)
		switch {
		case problem != nil:
			return problem
		case countable && ready == 0:
			return backend.lacks("%s has no ready endpoint for port %s", backend, backend.Port)
		}
		total, complete = total+ready, complete && countable
	}
	if complete && total < r.query.MinBackends {
		return tooFewBackends(total, r.query.MinBackends)
	}
	return nil
}

func tooFewBackends(ready, wanted int) *endpoint.Problem {
	return endpoint.Pending(endpoint.NoBackends, "only %d of the %d backends that min_backends asks for are ready", ready, wanted)
}

func (r *resolver) countBackend(backend Backend) (ready int, countable bool, problem *endpoint.Problem) {
	var err *kube.Error
	service, isOwn := r.Object.(*corev1.Service)
	if !isOwn {
		service, err = kube.Services.Get(r.reader, backend.Namespace, backend.Name)
	}
	switch {
	case err != nil:
		return 0, false, r.uncounted(err)
	case service == nil:
		return 0, false, endpoint.Pending(endpoint.BackendMissing, "the backend %s does not exist", backend)
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return 0, false, nil
	}
	port, found := findPort(service, backend.Port)
	if !found && len(service.Spec.Ports) > 0 {
		return 0, false, endpoint.Pending(endpoint.BackendMissing, "the backend %s has no port %s; its ports are %s", backend, backend.Port, listPorts(service)).
			Advise("Change the rule to use one of those ports.")
	}
	endpoints, err := r.readyEndpoints(servicePorts{service, port})
	if err != nil {
		return 0, false, r.uncounted(err)
	}
	// A dual-stack pod is listed once per family.
	perFamily := map[discoveryv1.AddressType]int{}
	for _, one := range endpoints {
		perFamily[one.family]++
		ready = max(ready, perFamily[one.family])
	}
	return ready, true, nil
}

// uncounted leaves a refusal to the wait, which knows whether a probe can stand in.
func (r *resolver) uncounted(err *kube.Error) *endpoint.Problem {
	if err.Has(endpoint.Forbidden) {
		r.Unchecked = err
		return nil
	}
	return err.Problem()
}

type readyEndpoint struct {
	address, node string
	port          int
	family        discoveryv1.AddressType
}

// readyEndpoints returns the ready endpoints of the chosen port, in order and without repeats.
func (r *resolver) readyEndpoints(s servicePorts) ([]readyEndpoint, *kube.Error) {
	endpointSlices, err := kube.EndpointSlices.Select(r.reader, kube.Ref{Namespace: s.Namespace, Key: s.Name})
	var ready []readyEndpoint
	for _, slice := range endpointSlices {
		// The slices of an earlier Service of this name linger until they are collected.
		if owner := metav1.GetControllerOfNoCopy(slice); owner != nil && owner.Kind == "Service" && owner.UID != s.UID {
			continue
		}
		port := int(s.chosen.Port)
		if i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == s.chosen.Name }); i >= 0 {
			port = int(ptr.Deref(slice.Ports[i].Port, s.chosen.Port))
		} else if len(s.Spec.Ports) > 0 {
			continue
		}
		for _, one := range slice.Endpoints {
			if ptr.Deref(one.Conditions.Ready, true) && len(one.Addresses) > 0 {
				ready = append(ready, readyEndpoint{one.Addresses[0], ptr.Deref(one.NodeName, ""), port, slice.AddressType})
			}
		}
	}
	slices.SortFunc(ready, func(a, b readyEndpoint) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.port, b.port), cmp.Compare(a.node, b.node))
	})
	return slices.Compact(ready), err
}
