package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// The model plays Terraform and a cluster against the resource's refresh, plan and apply, over the real engine.
func TestLifecycleModel(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				random:    rand.New(rand.NewPCG(seed, 0)),
				cloud:     &cloud{nameLeadsTo: "203.0.113.9"},
				arguments: spec.Values{"name": spec.TextOf("web"), "timeout": spec.TextOf("0s"), "wait_for_rollout": spec.FlagOf(false)},
			}
			m.cloud.published = []string{pick(m, "203.0.113.1", balancerName)}
			m.runner.waiter.Store(&wait.Waiter{Cluster: m.cloud, Network: m.cloud})
			for range 2 + m.random.IntN(6) {
				m.anyStep(t)
			}
			m.settle(t)
			m.release(t)
		})
	}
}

func pick[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

// cloud is one LoadBalancer Service, and the network in front of it.
type cloud struct {
	wait.Cluster
	wait.Network
	generation             int
	published              []string
	nameLeadsTo            string
	gone, down, secondPort bool
}

const balancerName = "lb.example.test"

func (c *cloud) Site() (endpoint.Site, error) {
	return endpoint.Site{Server: "https://api.test", ClusterDomain: "cluster.local"}, nil
}

func (c *cloud) Open(context.Context, kube.Purpose) kube.View {
	if c.gone {
		return kubetest.New()
	}
	ports := "{name: http, port: 80}"
	if c.secondPort {
		ports += ", {name: metrics, port: 9090}"
	}
	var status []string
	for _, address := range c.published {
		status = append(status, "{hostname: "+address+"}")
	}
	return kubetest.New(
		kubetest.Service(fmt.Sprintf("default/web, uid: web-%d", c.generation), "type: LoadBalancer, ports: ["+ports+"]", status...),
		strings.Replace(kubetest.Slice("web", "http"), `"shop"`, "default", 1))
}

func (c *cloud) Proxied() bool { return false }

func (c *cloud) Lookup(context.Context, endpoint.Address, endpoint.Family) ([]endpoint.Address, *endpoint.Problem) {
	return endpoint.ParseAddresses(c.nameLeadsTo), nil
}

func (c *cloud) Probe(context.Context, probe.Target, probe.Options) probe.Result {
	if c.down {
		return probe.Result{Problem: endpoint.Problemf(endpoint.Refused, "the connection was refused")}
	}
	return probe.Result{}
}

type model struct {
	random    *rand.Rand
	runner    runner
	cloud     *cloud
	arguments spec.Values
	state     stored
	edits     int
}

func (m *model) bump(name string) {
	m.edits++
	m.arguments[name] = spec.MapOf(spec.Values{"release": spec.TextOf(fmt.Sprint(m.edits))})
}

func (m *model) changeCloud() {
	c := m.cloud
	switch pick(m, "move", "grow", "unpublish", "re-create", "delete", "crash", "port", "exposure", "exposure") {
	case "move":
		c.published = []string{pick(m, "203.0.113.1", "203.0.113.2", "10.0.0.1", balancerName)}
	case "grow":
		c.published = append(slices.Clone(c.published[:min(1, len(c.published))]), "203.0.113.3")
		c.published = slices.Compact(c.published)
	case "unpublish":
		c.published = nil
	case "re-create":
		c.generation, c.gone = c.generation+1, false
	case "delete":
		c.gone = true
	case "crash":
		c.down = !c.down
	case "port":
		c.secondPort = !c.secondPort
	case "exposure":
		c.nameLeadsTo = pick(m, "203.0.113.9", "10.0.0.9")
	}
}

func (m *model) edit() {
	name := pick(m, "recheck", "recheck", "triggers", "on_failure", "on_failure", "url_scheme", "expect_exposure")
	value := map[string]string{"on_failure": "warn", "url_scheme": "ws", "expect_exposure": "public"}[name]
	switch {
	case value == "":
		m.bump(name)
	case m.arguments[name].IsAbsent():
		m.arguments[name] = spec.TextOf(value)
	default:
		delete(m.arguments, name)
	}
}

// keep stores a state as Terraform does, with its private part in JSON.
func (m *model) keep(t *testing.T, state stored) {
	data, err := json.Marshal(state.memo)
	m.state = stored{values: state.values}
	if err != nil || json.Unmarshal(data, &m.state.memo) != nil {
		t.Fatalf("cannot store %+v: %v", state.memo, err)
	}
}

// run is one plan and its apply.
type run struct {
	noRefresh bool
	// late is an argument that is unknown until the apply.
	late string
	// meanwhile happens between the plan and the apply.
	meanwhile func()
}

func (m *model) anyStep(t *testing.T) {
	nothing := func() {}
	pick(m, m.edit, m.edit, nothing)()
	pick(m, m.changeCloud, nothing)()
	if m.random.IntN(8) == 0 {
		m.keep(t, m.runner.refresh(t.Context(), m.state, &diag.Diagnostics{}))
		return
	}
	m.apply(t, run{
		noRefresh: m.random.IntN(4) == 0,
		late:      pick(m, "", "", "", "recheck", "recheck", "triggers", "on_failure", "name", "expect_exposure"),
		meanwhile: pick(m, m.changeCloud, nil),
	})
}

// apply checks what Terraform checks, and that the new state is true. It returns the outputs as first planned.
func (m *model) apply(t *testing.T, r run) spec.Values {
	var diags diag.Diagnostics
	if !r.noRefresh {
		m.keep(t, m.runner.refresh(t.Context(), m.state, &diag.Diagnostics{}))
	}
	early := maps.Clone(m.arguments)
	if r.late != "" {
		early[r.late] = unknown
	}
	first := plannedOutputs(early, m.state)
	if r.meanwhile != nil {
		r.meanwhile()
	}
	final := plannedOutputs(m.arguments, m.state)
	mustKeepKnown(t, "final plan", first, final)

	before := m.state
	config := configOf(m.arguments)
	after := m.runner.apply(t.Context(), config, overlaid(m.arguments, final), before, &diags)
	t.Logf("planned url %+v, got url %q and ready %q, with %v", first["url"], after.values["url"].Text, after.values["ready"].Text, diags)
	m.keep(t, after)

	unchanged := maps.EqualFunc(spec.EndpointOutputs.From(before.values), spec.EndpointOutputs.From(after.values), spec.Value.Equal)
	if diags.HasError() {
		if !unchanged || config.OnlyWarn || spec.EffectOf(before.values, after.values) != spec.NoWait {
			t.Fatalf("an error, from %v to %v", before.values, after.values)
		}
		return first
	}
	mustKeepKnown(t, "result", final, after.values)
	switch {
	case !spec.MapOf(after.values).Equal(spec.MapOf(after.values)):
		t.Fatalf("unknown after the apply: %v", after.values)
	case !after.isReady() && after.hasResult() && !unchanged:
		t.Fatalf("a failed wait handed out %v", after.values)
	case after.isReady() && final["stage"].Unknown:
		m.mustBeTrue(t, diags.WarningsCount() == 0)
	}
	return first
}

func mustKeepKnown(t *testing.T, what string, planned, later spec.Values) {
	for name, value := range planned {
		if !value.Unknown && !value.Equal(later[name]) {
			t.Fatalf("inconsistent %s: %s was %v, and is %v", what, name, value, later[name])
		}
	}
}

// mustBeTrue holds a ready state against the cloud itself.
func (m *model) mustBeTrue(t *testing.T, inEveryDetail bool) {
	c, state := m.cloud, m.state.values
	exposure := endpoint.ExposureOf(endpoint.ParseAddresses(strings.Fields(
		strings.ReplaceAll(strings.Join(c.published, " "), balancerName, c.nameLeadsTo))...))
	ports := map[bool]int{false: 1, true: 2}[c.secondPort]
	wantsWebSocket := m.arguments["url_scheme"].IsKnown()
	if c.gone || c.down || !slices.Contains(c.published, state["address"].Text) || state["exposure"].Text != string(exposure) ||
		(state["scheme"].Text == "ws") != wantsWebSocket ||
		(inEveryDetail && (len(state["addresses"].List) != len(c.published) || len(state["urls"].Map) != ports)) {
		t.Fatalf("ready with %v, in %+v", state, *c)
	}
}

// settle mends the cloud. However the state has fared, two applies must then leave it true and the plan empty.
func (m *model) settle(t *testing.T) {
	m.cloud.gone, m.cloud.down = false, false
	if len(m.cloud.published) == 0 {
		m.cloud.published = []string{balancerName}
	}
	delete(m.arguments, "expect_exposure")
	if m.state.isReady() {
		// A name that has come to lead elsewhere shows only in a wait.
		m.bump("recheck")
	}
	m.apply(t, run{})
	m.apply(t, run{})
	if m.apply(t, run{})["stage"].Unknown {
		t.Fatalf("still not settled: %+v", m.state)
	}
	m.mustBeTrue(t, true)
}

// release has a release fail, perhaps on a re-created Service, and then succeed. No plan may put the record in doubt.
func (m *model) release(t *testing.T) {
	record := m.state.values["dns"]
	m.cloud.generation += pick(m, 0, 1)
	m.bump("recheck")
	for _, down := range []bool{true, true, false} {
		m.cloud.down = down
		planned := m.apply(t, run{noRefresh: pick(m, false, true), late: "recheck"})
		if !planned["dns"].Equal(record) {
			t.Fatalf("the record is planned as %v", planned["dns"])
		}
	}
	if !m.state.isReady() {
		t.Fatalf("the good release is not ready: %v", m.state.values)
	}
}
