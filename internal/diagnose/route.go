package diagnose

// unservedRoute asks the kind, for controllers that skip a route without a word in its status.
func unservedRoute(d *diagnosis) *finding {
	if !d.lacksRoute() || d.Route.WhyNoRoute == nil {
		return nil
	}
	return findingOf(d.Route.WhyNoRoute(d, d.Controller.Service))
}
