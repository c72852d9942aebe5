package cli

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/waiter"
)

// format is how a result is printed.
type format string

const (
	asText format = "text"
	asJSON format = "json"
)

var output = spec.Table[format]{Arguments: []spec.Argument[format]{{
	Name: "output", Default: string(asText), Description: "With `json`, print every output.",
	Field: spec.Store(spec.OneOf(asText, asJSON), func(f *format, v format) { *f = v }),
}}}

// invocation is what the flags of any command come to.
type invocation[T any] struct {
	values spec.Values
	config T
	format format
	client *cluster.Client
	waiter *waiter.Waiter
}

// prepare checks the flags and finds the cluster, without sending anything. object has the arguments that KIND/NAME
// gave.
func prepare[T any](a *app, table spec.Table[T], all flags, object spec.Values) (invocation[T], error) {
	var run invocation[T]
	values, err := all.values()
	if err != nil {
		return run, err
	}
	maps.Copy(values, object)
	settings, ofConnection := connection.Parse(values)
	network, ofNetwork := spec.Network.Parse(values)
	userAgent := "terraform-provider-k8sreach/" + a.version + " (command line)"
	client, namespace, unconnected := cluster.NewKubectlClient(settings, network.ClusterDomain, userAgent)
	config, ofTable := withDefault(table, "namespace", namespace).Parse(values)
	format, ofOutput := output.Parse(values)

	var faults []error
	for _, fault := range slices.Concat(ofTable, ofOutput, ofNetwork, ofConnection) {
		if fault.Warning {
			a.stderr.warnings([]string{fault.Text.In(spec.FlagWords)})
		} else {
			faults = append(faults, &message.Error{Text: fault.Text})
		}
	}
	if len(faults) > 0 {
		return run, errors.Join(faults...)
	}
	if unconnected != nil {
		return run, unconnected
	}
	waiter := waiter.New(client, network)
	waiter.Words = spec.FlagWords
	return invocation[T]{values: values, config: config, format: format, client: client, waiter: waiter}, nil
}

// withDefault is not the same as giving a value, which a kind without namespaces might refuse.
func withDefault[T any](table spec.Table[T], name, value string) spec.Table[T] {
	table.Arguments = slices.Clone(table.Arguments)
	for i, argument := range table.Arguments {
		if argument.Name == name && value != "" {
			table.Arguments[i].Default = value
		}
	}
	return table
}

func (a *app) printJSON(value any) {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value)
}
