package waiter

import (
	"context"
	"crypto/x509"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// verify lets the kind prove its route through the API server, in place of probes.
func (a *attempt) verify(ctx context.Context) (proof, *endpoint.Problem) {
	unproved, problem := a.seen.Route.Verify(ctx, api{a})
	if len(unproved) == 0 {
		return proof{stage: endpoint.StageReachable}, problem
	}
	if a.seen.Unchecked != nil {
		return proof{}, a.seen.Unchecked.Problem()
	}
	shown := proof{stage: endpoint.StageBackends}
	var reasons []message.Text
	var advice message.Text
	for _, skipped := range unproved {
		if !slices.ContainsFunc(reasons, skipped.Text.Same) {
			reasons = append(reasons, skipped.Text)
		}
		if skipped.Is(endpoint.Forbidden) {
			advice = message.Textf(" Grant that to have it check the rest.")
		}
	}
	shown.warn(`The wait ended at the stage "backends", because %s.%s`, message.Join(", and ", reasons...), advice)
	return shown, nil
}

// api implements kind.API.
type api struct{ *attempt }

func (a api) Get(ctx context.Context, path string) (kube.Reply, *kube.Error) {
	return a.Cluster.Get(ctx, path, a.request.Probe.Timeout)
}

func (a api) Handshake(ctx context.Context, backend kind.Backend, name string, bundle []byte) *endpoint.Problem {
	forward, problem := resolve.PodsOf(a.reader, backend)
	if problem != nil {
		return problem
	}
	options := probe.Options{Protocol: probe.TLS, RootCAs: x509.NewCertPool(), Timeout: a.request.Probe.Timeout}
	options.RootCAs.AppendCertsFromPEM(bundle)
	url := forward.Group.URL
	url.Host = name
	return tryAll(ctx, min(len(forward.Pods), maxIPs), func(ctx context.Context, i int) *endpoint.Problem {
		target := probe.Target{Address: endpoint.Localhost, Dialer: a.podDialer(forward.Pods[i]), URL: url, Expect: probe.AnyServer}
		return a.Network.Probe(ctx, target, options).Problem
	})
}
