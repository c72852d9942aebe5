package endpoint

// Via says where an endpoint's address comes from.
type Via string

// The sources of addresses.
const (
	ViaLoadBalancer Via = "load_balancer"
	ViaExternalIP   Via = "external_ip"
	ViaNodePort     Via = "node_port"
	ViaAnnotation   Via = "annotation"
	ViaLocalhost    Via = "localhost"
	ViaCluster      Via = "cluster"
	ViaOverride     Via = "override"
	ViaObjectURL    Via = "object_url"
)

// IsSample is true where the addresses are a few of the nodes or pods, which come and go.
func (v Via) IsSample() bool { return v == ViaNodePort || v == ViaCluster }

// Entrance is one way to an object: a set of interchangeable addresses and what they serve.
type Entrance struct {
	Via       Via
	Addresses []Address
	// URL and URLs have an empty host where the address itself is the host.
	URL  URL
	URLs map[string]URL
	// HostHeader is the Host that the chosen rule needs, if any.
	HostHeader string
	// PlainPort serves the same rule over HTTP, if that is known.
	PlainPort int
}

// Endpoint is the result of a wait.
type Endpoint struct {
	Via        Via
	URL        URL
	URLs       map[string]URL
	HostHeader string
	Address    Address
	Addresses  []Address
	ClusterURL URL
	// Names are the hosts that the object serves.
	Names    []string
	Exposure Exposure
}

// At returns the endpoint that uses one of the entrance's addresses.
func (e Entrance) At(address Address) Endpoint {
	urls := make(map[string]URL, len(e.URLs))
	for key, url := range e.URLs {
		urls[key] = url.At(address)
	}
	return Endpoint{
		Via: e.Via, URL: e.URL.At(address), URLs: urls, HostHeader: e.HostHeader,
		Address: address, Addresses: e.Addresses, Exposure: UnknownExposure,
	}
}
