package diagnose

import "net/http"

// unservedRoute asks the kind, for controllers that skip a route without a word in its status.
func unservedRoute(d *diagnosis) *finding {
	if !d.lacksRoute() || d.Route.WhyNoRoute == nil {
		return nil
	}
	return findingOf(d.Route.WhyNoRoute(d, d.Controller.Service))
}

// unavailableBackend asks the kind, for controllers whose own objects stand between a route and its Service.
func unavailableBackend(d *diagnosis) *finding {
	isUnavailable := d.backendsSilent() && d.Problem.Status == http.StatusServiceUnavailable
	if !isUnavailable || d.Route.WhyUnavailable == nil {
		return nil
	}
	return findingOf(d.Route.WhyUnavailable(d))
}
