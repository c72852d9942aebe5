// Package resolve turns Kubernetes objects into the ways to an endpoint, or
// the reason why there is none. It reads through a kube.Reader and nothing
// else: no clock, no network.
package resolve

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// Resolution is what the API says about an endpoint at one moment.
type Resolution struct {
	// Object is nil when it was not found.
	Object kube.Object
	Plan
	// NoAddress is set exactly when there are no entrances.
	NoAddress *endpoint.Problem
	// NotReady is what keeps the endpoint from the stage "backends".
	NotReady *endpoint.Problem
	// Unchecked is the refusal that kept backends from being counted.
	Unchecked *kube.Error
	// StatusEmpty is true when the object should publish an address and does not.
	StatusEmpty bool
	// Settings are the annotations and class that ask a cloud for an exposure.
	Settings endpoint.Settings
	// Dropped are the addresses that ip_family and address_scope removed.
	Dropped []endpoint.Address

	// Front is the Service of the controller or gateway, if one was found.
	Front *corev1.Service
	// FrontMissing says why Front is nil.
	FrontMissing string
	// FrontHidden is true when that reason is RBAC.
	FrontHidden bool
	// Conditional is true for a rule that also needs a header, a query or a method.
	Conditional bool
	// Parent is the Gateway of a route.
	Parent   kube.Object
	Backends []Backend
}

// Plan is the part of a Resolution that decides what is probed and returned.
// Probe results stay valid while it does not change.
type Plan struct {
	// Entrances are in order of preference.
	Entrances []endpoint.Entrance
	// Witnesses lead to the same place from outside. They stand in for an in-cluster entrance that this machine cannot reach.
	Witnesses  []endpoint.Entrance
	ClusterURL endpoint.URL
	Names      []string

	// Routed is true where a controller answers 404 until it has the route.
	Routed bool
	// CatchAll is true when the backend gets every host and path that no other rule has.
	CatchAll bool
	// H2C is true for a port that speaks HTTP/2 without TLS.
	H2C bool
	// Unprobeable names the transport, such as UDP, if no probe can check it.
	Unprobeable string
	// PortByDefault is true when one of a Service's ports was chosen without service_port.
	PortByDefault bool
	Certificate   Certificate
}

// Certificate says whether an endpoint's certificate may be waiting for its DNS record.
type Certificate int

// The states of a certificate.
const (
	CertificateNotManaged Certificate = iota
	// CertificateManaged is issued by a controller, perhaps only once DNS points here.
	CertificateManaged
	// CertificateMissing is known not to be there, so HTTPS is not served at all.
	CertificateMissing
)

// Endpoint returns the result for one address of one entrance.
func (p Plan) Endpoint(entrance endpoint.Entrance, address endpoint.Address) endpoint.Endpoint {
	result := entrance.At(address)
	result.ClusterURL, result.Names = p.ClusterURL, p.Names
	return result
}

// resolver carries one resolution while it is being worked out.
type resolver struct {
	reader kube.Reader
	query  endpoint.Query
	site   endpoint.Site
	Resolution
}

// Resolve looks at the object that the query names.
func Resolve(reader kube.Reader, query endpoint.Query, site endpoint.Site) Resolution {
	r := &resolver{reader: reader, query: query, site: site}
	if r.NoAddress = r.findObject(); r.NoAddress != nil {
		return r.Resolution
	}
	found, problem := r.ways()
	if problem == nil {
		problem = r.choose(found)
	}
	if r.NoAddress = problem; problem == nil && r.NotReady == nil {
		r.NotReady = r.countBackends()
	}
	return r.Resolution
}

func (r *resolver) findObject() *endpoint.Problem {
	q := r.query
	objects, err := r.reader.Read(kube.Ref{Resource: kube.ResourceOf(q.Kind), Namespace: q.Namespace, Key: q.Name, Labels: q.Selector})
	if err != nil {
		return err.Problem()
	}
	if len(objects) == 0 {
		if q.Name == "" {
			return endpoint.Pending(endpoint.ObjectMissing, "no %s matches the selector", q.Kind)
		}
		return endpoint.Pending(endpoint.ObjectMissing, "the %s was not found", q.Kind)
	}

	// An object on its way out does not make a selector ambiguous.
	var names []string
	r.Object = objects[0]
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil {
			r.Object, names = object, append(names, object.GetName())
		}
	}
	switch len(names) {
	case 0:
		return endpoint.Pending(endpoint.Deleting, "the %s is being deleted", q.Kind)
	case 1:
		return nil
	}
	r.Object = nil
	return endpoint.Final(endpoint.NoSuchURL, "the selector matches %d objects: %s", len(names), endpoint.Enumerate(names)).
		Advise("Narrow the selector, set name, or wait for all of them with the data source k8sreach_endpoint_set.")
}
