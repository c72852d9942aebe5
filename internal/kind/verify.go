package kind

import (
	"context"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// API proves, through the API server, what no probe over the network can.
type API interface {
	// Get asks for a path of the API server. Only a request without any reply is an error.
	Get(ctx context.Context, path string) (kube.Reply, *kube.Error)
	// Handshake checks that every ready pod of a backend presents a certificate for a name that the PEM bundle verifies.
	Handshake(ctx context.Context, backend Backend, name string, bundle []byte) *endpoint.Problem
}

// Verify takes the place of the probes. Without a problem, unproved lists what no waiting would let it check.
type Verify func(context.Context, API) (unproved []*endpoint.Problem, _ *endpoint.Problem)
