package controller

import (
	"maps"
	"strconv"
	"strings"
)

// These look at every controller's annotations, since one without a profile may have copied them.

// conditionAnnotations start the names of annotations that narrow an object's rules to some requests or ports.
var conditionAnnotations = []string{
	"traefik.ingress.kubernetes.io/router.entrypoints",
	"traefik.ingress.kubernetes.io/router.pathmatcher",
	"alb.ingress.kubernetes.io/listen-ports",
	"nginx.org/listen-ports",
	"konghq.com/headers.",
	"konghq.com/methods",
	"konghq.com/protocols",
	"konghq.com/snis",
	"haproxy-ingress.github.io/http-header-match",
	"higress.io/exact-match-",
	"higress.io/prefix-match-",
	"higress.io/regex-match-",
	"higress.io/match-method",
	"zalando.org/skipper-predicate",
}

// HaveSameConditions reports whether the annotations of two objects narrow their rules in the same way.
func HaveSameConditions(a, b map[string]string) bool {
	return maps.Equal(conditionsIn(a), conditionsIn(b))
}

// WithoutEntryPoints returns a copy of annotations, less the one that names Traefik's entry points.
func WithoutEntryPoints(annotations map[string]string) map[string]string {
	others := maps.Clone(annotations)
	delete(others, traefikRouter+"entrypoints")
	return others
}

func conditionsIn(annotations map[string]string) map[string]string {
	conditions := maps.Clone(annotations)
	maps.DeleteFunc(conditions, func(name, _ string) bool { return !hasAnyPrefix(name, conditionAnnotations) })
	return conditions
}

// IsCanary reports whether an object shares another's rules on purpose.
func IsCanary(annotations map[string]string) bool {
	for name, value := range annotations {
		if strings.HasSuffix(name, "/canary") && isTrue(value) {
			return true
		}
	}
	return false
}

// GroupOrder is the annotation that orders the Ingresses of one AWS balancer. The lowest comes first.
const GroupOrder = albPrefix + "group.order"

// Priority returns what an object's annotations say of its rules' precedence, or 0. The higher one wins.
func Priority(annotations map[string]string) int {
	priority, _ := strconv.Atoi(annotations["traefik.ingress.kubernetes.io/router.priority"])
	order, _ := strconv.Atoi(annotations[GroupOrder])
	return priority - order
}
