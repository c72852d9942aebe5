package spec

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Gone says which objects with load balancers must be gone, and how long that may take.
type Gone struct {
	// Context is empty for the provider's own.
	Context string
	// Namespace, Selector and Class match everything while empty.
	Namespace, Selector, Class string
	Timeout                    time.Duration
	// TimeoutSet is false while Timeout is the default.
	TimeoutSet bool
	OnlyWarn   bool
}

const oneScope = " At least one of `namespace`, `selector` and `class` is required."

// GoneArguments are those of the resource that waits during destroy.
var GoneArguments = Table[Gone]{
	Arguments: []Argument[Gone]{{
		Name:        "namespace",
		Description: "The namespace to look in; by default, all." + oneScope,
		Field:       Store(namespaceName, func(g *Gone, v string) { g.Namespace = v }),
	}, {
		Name:        "selector",
		Description: "A label selector, as for `kubectl -l`, that the objects match." + oneScope,
		Field:       Store(labelSelector, func(g *Gone, v string) { g.Selector = v }),
	}, {
		Name: "class",
		Description: "A Service's `loadBalancerClass`, an Ingress's class or a Gateway's `gatewayClassName`, in any letter case. " +
			"An object that has this class by annotation or by default matches too." + oneScope,
		Field: Store(className, func(g *Gone, v string) { g.Class = v }),
	}, {
		Name: "timeout", Default: "20m",
		Description: "How long a destroy waits; `0s` takes one look. While it is unset, objects that nobody is deleting fail after 1 minute.",
		Field:       Store(deadline, func(g *Gone, v time.Duration) { g.Timeout = v }),
	}, {
		Name: "on_failure", Default: "error",
		Description: onlyWarn.listed() + ". With `warn` a failure is a warning, and the destroy goes on.",
		Field:       Store(onlyWarn, func(g *Gone, v bool) { g.OnlyWarn = v }),
	}},
	Rules: []func(*Parser, *Gone){func(p *Parser, g *Gone) {
		g.TimeoutSet = !p.Absent("timeout")
		if p.Absent("namespace") && p.Absent("selector") && p.Absent("class") {
			p.Fail("namespace", "or {selector} or {class} is required, to leave out the controller's own Service, which goes only afterwards")
		}
	}},
}.With(ContextArgument(func(g *Gone, v string) { g.Context = v }))

var className = matching(`a class such as "alb" or "service.k8s.aws/nlb"`, func(text string) (string, bool) {
	lower := strings.ToLower(text)
	return text, isName(lower) || len(validation.IsQualifiedName(lower)) == 0
})
