package waiter

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// change is what a new look at the API means for probes.
type change int

const (
	// unchanged may differ in what is not probed, such as another rule.
	unchanged change = iota
	// newBackends are a reason to try a failing probe again.
	newBackends
	// shifted has gained or lost candidates, but kept some.
	shifted
	// replaced voids all that was probed.
	replaced
)

// compare says how two looks differ. With a pinned candidate, the others do not matter.
func (r Request) compare(before, after resolve.Resolution, pinned *candidate) change {
	if before.UID() != after.UID() || !before.NoAddress.Same(after.NoAddress) || !before.NotReady.Same(after.NotReady) ||
		(before.Unchecked == nil) != (after.Unchecked == nil) || !reflect.DeepEqual(before.Rules, after.Rules) ||
		!reflect.DeepEqual(before.WaysIn, after.WaysIn) {
		return replaced
	}
	old, current := r.probedAt(before, pinned), r.probedAt(after, pinned)
	switch {
	case slices.Equal(old, current) && slices.Equal(before.Endpoints, after.Endpoints) &&
		reflect.DeepEqual(before.Forward.Pods, after.Forward.Pods):
		return unchanged
	case slices.Equal(old, current):
		return newBackends
	case slices.ContainsFunc(old, func(probed string) bool { return slices.Contains(current, probed) }):
		return shifted
	}
	return replaced
}

// probedAt writes down, for each candidate, all that its probes depend on.
func (r Request) probedAt(seen resolve.Resolution, pinned *candidate) []string {
	var all []string
	for _, group := range seen.Groups {
		probed := fmt.Sprint(group.Via, group.PlainPort)
		for _, rule := range seen.Rules {
			url, _ := rule.URL(group)
			probed += " " + url.String()
		}
		if r.Probe.AllAddresses {
			probed += fmt.Sprint(group.Addresses)
		}
		for _, c := range candidatesOf(group, nil) {
			if pinned == nil || c.is(*pinned) {
				all = append(all, probed+" "+c.address.String())
			}
		}
	}
	return all
}
