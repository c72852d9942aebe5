package resolve

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

func lacking(backend kind.Backend, format string, values ...any) *endpoint.Problem {
	problem := endpoint.Problemf(endpoint.NoBackends, format, values...)
	problem.Object = backend.ObjectName
	return problem
}

// counted returns the backends whose endpoints the query wants counted.
func (in inputs) counted(route kind.Route) []kind.Backend {
	return kube.Filter(route.Backends, func(b kind.Backend) bool {
		return in.query.MinBackends > 1 || (in.query.MinBackends == 1 && !b.MayIdle)
	})
}

// countBackends wants one ready endpoint in every backend, since each gets a share of the traffic,
// and min_backends in all.
func (in inputs) countBackends(route kind.Route) Gates {
	var gates Gates
	backends := in.counted(route)
	total := 0
	complete := len(backends) > 0
	for _, backend := range backends {
		ready, countable, gate := in.endpointsOf(route, backend)
		hasNoOtherFault := gate.NotReady == nil || gate.NotReady.Is(endpoint.BackendMissing)
		if backend.MayIdle && len(ready) == 0 && hasNoOtherFault {
			countable = false
			gate.NotReady = nil
		}
		if countable && len(ready) == 0 {
			gate.NotReady = lacking(backend, "%s has no ready endpoint for port %s", backend, backend.Port)
			if backend.Port == "" {
				gate.NotReady = lacking(backend, "%s has no ready endpoint", backend)
			}
		}
		if len(ready) > 0 && !slices.ContainsFunc(ready, func(e readyEndpoint) bool { return e.serving }) {
			gate.Warnings = gate.Warnings.With(endpoint.Warningf(endpoint.OnlyPublishedReady,
				"No pod of %s passes its readiness probe; its endpoints count as ready only because of "+
					"publishNotReadyAddresses. Wait for a Service without that, or set {probe.path} to a health check.", backend))
		}
		for _, one := range ready {
			gate.Endpoints = append(gate.Endpoints, one.address)
			gate.PodPorts = withPorts(gate.PodPorts, one.port)
		}
		gates = gates.and(gate)
		if len(ready) > 0 {
			gates = gates.and(in.checkOtherRelease(route, backend, ready))
		}
		total += countPods(ready)
		complete = complete && countable
	}
	if gates.NotReady == nil && complete && total < in.query.MinBackends {
		gates.NotReady = endpoint.Problemf(endpoint.NoBackends,
			"only %d of the %d backends that {min_backends} asks for are ready",
			total, in.query.MinBackends)
	}
	return gates
}

// countPods allows for a dual-stack pod being listed once per family.
func countPods(ready []readyEndpoint) (count int) {
	perFamily := map[discoveryv1.AddressType]int{}
	for _, one := range ready {
		perFamily[one.family]++
		count = max(count, perFamily[one.family])
	}
	return count
}

// backendService returns the Service of one of a route's backends, or nil if it does not exist.
func (in inputs) backendService(route kind.Route, backend kind.Backend) (*corev1.Service, *kube.Error) {
	if route.Frontend.Service != nil {
		return route.Frontend.Service, nil
	}
	return kube.Services.Get(in.reader, backend.Namespace, backend.Name)
}

func (in inputs) endpointsOf(route kind.Route, backend kind.Backend) (ready []readyEndpoint, countable bool, _ Gates) {
	service, err := in.backendService(route, backend)
	switch {
	case err != nil:
		return nil, false, unreadable(err)
	case service == nil:
		problem := kind.MissingBackend(kube.Services.Kind, backend.ObjectName)
		problem.Object = backend.ObjectName
		return nil, false, Gates{NotReady: problem}
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return nil, false, Gates{}
	case backend.ByPodPort && len(service.Spec.Ports) > 0:
		ready, gates := in.endpointsByPodPort(backend, service)
		return ready, gates.NotReady == nil && gates.Unchecked == nil, gates
	}
	if backend.Port == "" && len(service.Spec.Ports) > 0 {
		backend.Port = kube.PortKey(service.Spec.Ports[0])
	}
	port, found := kube.FindPort(service, backend.Port)
	if !found {
		// Some controllers accept a rule that names the pods' port. The probe shows whether this one does.
		port, found = kube.FindTargetPort(service, backend.Port)
	}
	if !found && len(service.Spec.Ports) > 0 {
		return nil, false, Gates{NotReady: endpoint.Problemf(endpoint.BackendMissing,
			"the backend %s has no port %s; its ports are %s",
			backend, backend.Port, kube.ListPorts(service)).Advise("Change the rule to use one of those ports.")}
	}
	ready, err = in.readyEndpoints(portOf{service, port})
	return ready, err == nil, unreadable(err)
}

// unreadable leaves a refusal to the wait, which knows whether a probe can stand in.
func unreadable(err *kube.Error) Gates {
	if err.Has(endpoint.Forbidden) {
		return Gates{Unchecked: err}
	}
	return Gates{NotReady: err.Problem()}
}

type readyEndpoint struct {
	address, node string
	// pod is empty for an endpoint that is no pod.
	pod     string
	podUID  types.UID
	port    int
	family  discoveryv1.AddressType
	serving bool
}

// readyEndpoints returns the ready endpoints of a port, in order and without repeats.
func (in inputs) readyEndpoints(p portOf) ([]readyEndpoint, *kube.Error) {
	service := p.Service
	endpointSlices, err := kube.EndpointSlices.Select(in.reader,
		kube.EndpointSlices.Named(service.Namespace, service.Name))
	var ready []readyEndpoint
	for _, slice := range endpointSlices {
		// The slices of an earlier Service of this name linger until they are collected.
		if owner := metav1.GetControllerOfNoCopy(slice); owner != nil && owner.Kind == "Service" && owner.UID != service.UID {
			continue
		}
		port := int(p.Port)
		i := slices.IndexFunc(slice.Ports, func(listed discoveryv1.EndpointPort) bool {
			return ptr.Deref(listed.Name, "") == p.Name
		})
		if i >= 0 {
			port = int(ptr.Deref(slice.Ports[i].Port, p.Port))
		} else if len(service.Spec.Ports) > 0 {
			continue
		}
		for _, one := range slice.Endpoints {
			// publishNotReadyAddresses keeps even a terminating endpoint ready.
			isReady := ptr.Deref(one.Conditions.Ready, true) && !ptr.Deref(one.Conditions.Terminating, false)
			if !isReady || len(one.Addresses) == 0 {
				continue
			}
			found := readyEndpoint{
				address: one.Addresses[0], node: ptr.Deref(one.NodeName, ""), port: port, family: slice.AddressType,
				serving: ptr.Deref(one.Conditions.Serving, true),
			}
			if one.TargetRef != nil && one.TargetRef.Kind == "Pod" {
				found.pod = one.TargetRef.Name
				found.podUID = one.TargetRef.UID
			}
			ready = append(ready, found)
		}
	}
	slices.SortFunc(ready, func(a, b readyEndpoint) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.port, b.port), cmp.Compare(a.node, b.node))
	})
	return slices.Compact(ready), err
}
