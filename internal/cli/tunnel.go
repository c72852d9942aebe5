package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/tunnel"
)

func (a *app) tunnelCommand() *cobra.Command {
	var all flags
	command := &cobra.Command{
		Use: "tunnel svc/NAME", Short: "Serve a Service's pods on a local port",
		Long: "Listens on 127.0.0.1 until interrupted, and prints host:port. " +
			"Each connection waits for a ready pod of the Service " +
			"and goes to it through the API server, so the tunnel outlives any one pod.",
		Example: a.examples(
			"Reach a database on a free port", "tunnel svc/postgres -n shop",
			"Choose both ports", "tunnel svc/grafana --service-port 80 \\\n    --local-port 3000"),
		ValidArgsFunction: completeKinds(findKind("Service")),
		RunE: func(command *cobra.Command, args []string) error {
			return a.tunnel(command.Context(), all, args)
		},
	}
	addFlags(command, &all, output)
	addFlags(command, &all, spec.Tunnel)
	addFlags(command, &all, connection)
	return command
}

func (a *app) tunnel(ctx context.Context, all flags, args []string) error {
	named, object, err := parseObject(args)
	if err != nil {
		return err
	}
	if named != findKind("Service") {
		return message.Errorf("a tunnel leads to a Service, not to the kind %s", named.Name)
	}
	run, err := prepare(a, spec.Tunnel, all, object)
	if err != nil {
		return err
	}
	opened, err := tunnel.Open(ctx, tunnel.Options{
		TunnelConfig: run.config,
		Cluster:      run.client,
		Forwarder:    run.client.Forwarder(),
		Words:        spec.FlagWords,
		OnFailure: func(problem *endpoint.Problem) {
			if ctx.Err() == nil {
				a.stderr.headed(yellow, "A connection failed:", problem.Text.In(spec.FlagWords)+".")
			}
		},
	})
	if err != nil {
		a.printError(err)
		return errNotReady
	}

	if run.format == asJSON {
		a.printJSON(spec.TunnelOutputs.Of(opened.URL()))
	} else {
		a.stdout.line(opened.URL().HostPort())
	}
	if a.stderr.terminal != nil {
		a.stderr.paragraphs("That leads to " + opened.Subject() + " until Ctrl-C.")
	}
	if report := opened.Check(ctx); report != nil && ctx.Err() == nil {
		a.stderr.headed(yellow, "Warning:", "The tunnel cannot serve connections yet.\n\n"+report.Detail+"\n")
	}
	<-ctx.Done()
	for _, failure := range opened.Close() {
		if failure.Connections > 0 {
			a.stderr.line("")
			count := message.Count(failure.Connections, "connection")
			a.stderr.headed(yellow, "Warning:", count+" failed.\n\n"+failure.Detail)
		}
	}
	return nil
}
