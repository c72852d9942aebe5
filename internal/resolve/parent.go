package resolve

import (
	"cmp"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// chooseParent returns what a route offers through its first parent. Another parent has other addresses, perhaps on the
// other side of the firewall, so a parent is never skipped for being missing or not ready. It is skipped only if it
// does not fit the arguments, or if RBAC hides it.
func (in inputs) chooseParent(all []kind.Parent) kind.Description {
	named := kube.Filter(all, in.isNamedGateway)
	if len(named) == 0 {
		return kind.Description{Problem: endpoint.Problemf(endpoint.NoSuchRule,
			"{gateway=%q} is not among its parents, which are %s", in.query.Gateway, parentNames(all)).
			Advise("Set {gateway} to one of those.")}
	}
	visible := kube.Filter(named, func(parent kind.Parent) bool { return !parent.Problem.Is(endpoint.Forbidden) })
	if len(visible) == 0 || len(named) == 1 {
		return named[0].Description
	}
	if i := slices.IndexFunc(visible, in.mayFit); i >= 0 {
		return visible[i].Description
	}

	// No parent fits exactly. The selection then explains that with the rules of all of them, or renames the scheme.
	var routes []kind.Route
	for _, parent := range named {
		routes = append(routes, parent.Routes...)
	}
	if _, problem := in.selectRoute(routes); problem != nil && len(visible) < len(named) {
		hidden := slices.IndexFunc(named, func(parent kind.Parent) bool { return parent.Problem.Is(endpoint.Forbidden) })
		return named[hidden].Description
	}
	if len(routes) == 0 {
		return visible[0].Description
	}
	return kind.Description{Routes: routes}
}

func (in inputs) isNamedGateway(parent kind.Parent) bool {
	wanted := in.query.Gateway
	return wanted.Name == "" || slices.ContainsFunc(parent.Names, func(name endpoint.ObjectName) bool {
		return name.Name == wanted.Name && name.Namespace == cmp.Or(wanted.Namespace, name.Namespace)
	})
}

// mayFit is false only for a parent that is known to have nothing that the arguments ask for.
func (in inputs) mayFit(parent kind.Parent) bool {
	if parent.Problem != nil {
		return true
	}
	selected, problem := in.selectRoute(parent.Routes)
	if problem != nil {
		return !problem.Is(endpoint.NoSuchRule)
	}
	wanted := in.query.Scheme
	spoken := selected.route.URL.Scheme
	picksListener := endpoint.UsesTLS(wanted) || endpoint.DefaultPort(wanted) != 0
	if picksListener && !suits(wanted, spoken) && !canCarry(wanted, spoken) {
		return false
	}
	search, _ := in.findController(selected.route.Frontend)
	groups := in.overridden(in.locate(selected, search))
	kept, _ := keepAddresses(groups, in.wants)
	return len(groups) == 0 || len(kept) > 0
}

// otherParents names the parents that the user could choose instead, if the arguments name none.
func (in inputs) otherParents(all []kind.Parent, chosen kind.Description) []endpoint.ObjectName {
	if len(all) < 2 || in.query.Gateway.Name != "" {
		return nil
	}
	var others []endpoint.ObjectName
	for _, parent := range all {
		isChosen := len(parent.Routes) > 0 && len(chosen.Routes) > 0 && parent.Routes[0].Frontend == chosen.Routes[0].Frontend
		if len(parent.Routes) > 0 && !isChosen {
			others = append(others, parent.Names[0])
		}
	}
	return others
}

func parentNames(parents []kind.Parent) message.Text {
	var names []endpoint.ObjectName
	for _, parent := range parents {
		names = append(names, parent.Names[0])
	}
	return message.List(names)
}
