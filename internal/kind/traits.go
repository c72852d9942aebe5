package kind

// Traits say what a kind has. An argument applies to the kinds that have the trait it needs.
type Traits uint

// The traits.
const (
	// Named objects are found by name or selector.
	Named Traits = 1 << iota
	// Addressed objects have addresses to choose from, override and probe over the network.
	Addressed
	// Ports are a Service's own, or those of a rule's backends.
	Ports
	// OwnPorts are several ports at one address, of which a probe may use another than the URL.
	OwnPorts
	Hosts
	Paths
	Listeners
	// Parents are the Gateways that a route attaches to.
	Parents
	// Controller is a proxy that serves the object, with a Service in front of it.
	Controller
	Backends
)
