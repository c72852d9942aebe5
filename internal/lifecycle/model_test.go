package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/probe"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/waiter"
)

// The model plays Terraform and a cluster against the resource's refresh, plan and apply, over the real waiter.
func TestLifecycleModel(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				random:    rand.New(rand.NewPCG(seed, 0)),
				cloud:     &cloud{nameLeadsTo: "203.0.113.9"},
				arguments: spec.Values{"name": spec.TextOf("web"), "timeout": spec.TextOf("0s"), "wait_for_rollout": spec.FlagOf(false)},
			}
			m.cloud.published = []string{pick(m, "203.0.113.1", balancerName)}
			m.tf.Waiter = &waiter.Waiter{Cluster: m.cloud, Network: m.cloud}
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
	waiter.Cluster
	waiter.Network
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
	tf        terraform
	cloud     *cloud
	arguments spec.Values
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
		m.tf.refresh(t)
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
	if !r.noRefresh {
		m.tf.refresh(t)
	}
	early := maps.Clone(m.arguments)
	if r.late != "" {
		early[r.late] = spec.Unknown
	}
	first := m.tf.plan(early)
	if r.meanwhile != nil {
		r.meanwhile()
	}
	final := m.tf.plan(m.arguments)
	mustKeepKnown(t, "final plan", first, final)

	before := m.tf.values
	ok := m.tf.apply(t, m.arguments, overlaid(m.arguments, final))
	after := m.tf.values
	phase := m.tf.state().Phase
	t.Logf("planned url %+v, got url %q and ready %q, with %v", first["url"], after["url"].Text, after["ready"].Text, m.tf.warnings)

	unchanged := maps.EqualFunc(spec.EndpointOutputs.From(before), spec.EndpointOutputs.From(after), spec.Value.Equal)
	if !ok {
		if !unchanged || m.arguments["on_failure"].IsKnown() || spec.EffectOf(before, after) != spec.NoWait {
			t.Fatalf("an error, from %v to %v", before, after)
		}
		return first
	}
	mustKeepKnown(t, "result", final, after)
	switch {
	case !spec.MapOf(after).Equal(spec.MapOf(after)):
		t.Fatalf("unknown after the apply: %v", after)
	case phase == Unconfirmed && !unchanged:
		t.Fatalf("a failed wait handed out %v", after)
	case phase == Ready && final["stage"].Unknown:
		m.mustBeTrue(t, len(m.tf.warnings) == 0)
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
	c := m.cloud
	state := m.tf.values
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
	if m.tf.state().Phase == Ready {
		// A name that has come to lead elsewhere shows only in a wait.
		m.bump("recheck")
	}
	m.apply(t, run{})
	m.apply(t, run{})
	if m.apply(t, run{})["stage"].Unknown {
		t.Fatalf("still not settled: %+v", m.tf.state())
	}
	m.mustBeTrue(t, true)
}

// release has a release fail, perhaps on a re-created Service, and then succeed. No plan may put the record in doubt.
func (m *model) release(t *testing.T) {
	record := m.tf.values["dns"]
	m.cloud.generation += pick(m, 0, 1)
	m.bump("recheck")
	for _, down := range []bool{true, true, false} {
		m.cloud.down = down
		planned := m.apply(t, run{noRefresh: pick(m, false, true), late: "recheck"})
		if !planned["dns"].Equal(record) {
			t.Fatalf("the record is planned as %v", planned["dns"])
		}
	}
	if m.tf.state().Phase != Ready {
		t.Fatalf("the good release is not ready: %v", m.tf.values)
	}
}
