package probe

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// probeGRPC makes the standard health call for the server as a whole, or the call that the rule needs.
func probeGRPC(ctx context.Context, a attempt) Result {
	call := grpcCall{via: a.via, method: a.target.Call, ruleHeaders: a.target.Headers}
	problem := tryCall(ctx, a, call)

	// A rule with a path need not match the health call.
	mayChooseCall := call.method == "" && a.options.Protocol == ""
	if problem.Is(endpoint.NoRoute) && mayChooseCall && a.target.URL.Path != "" {
		call.method = methodUnder(a.target.URL.Path)
		problem = tryCall(ctx, a, call)
	}
	return Result{Problem: problem}
}

// methodUnder returns a method whose name starts with a rule's path.
func methodUnder(path string) string {
	service, method, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return "/" + cmp.Or(service, "NoSuchService") + "/" + cmp.Or(method, "NoSuchMethod")
}

func tryCall(ctx context.Context, a attempt, call grpcCall) *endpoint.Problem {
	got, failed := call.send(ctx)
	if failed != nil {
		return a.problemOf(failed)
	}
	var routeProblem *endpoint.Problem
	if a.target.Expect.isRoute() {
		routeProblem = missingGRPCRoute(ctx, a, call, got)
	}
	if routeProblem.Is(endpoint.NoRoute) {
		return routeProblem
	}
	if a.via.withholds() {
		return a.via.withheldProblem(a.target.URL.Scheme, got.code)
	}
	// An answer that every host gets comes last, because a wait puts up with it after a while.
	return cmp.Or(judgeCall(a, call, got), routeProblem)
}

// refusalCodes come from a server that is there, but does not offer the call to us.
var refusalCodes = []codes.Code{codes.Unimplemented, codes.NotFound, codes.Unauthenticated, codes.PermissionDenied}

func judgeCall(a attempt, call grpcCall, got grpcReply) *endpoint.Problem {
	isRoute := a.target.Expect.isRoute()
	isHealthCall := call.method == ""
	onlyNeedsRoute := isRoute && a.options.Protocol == ""
	anyServerWillDo := a.target.Expect == AnyServer || !isHealthCall || onlyNeedsRoute
	switch code := got.code; {
	case code == codes.OK && (!isHealthCall || got.health == healthv1.HealthCheckResponse_SERVING):
		return nil
	case code == codes.OK:
		return endpoint.Problemf(endpoint.WrongStatus, "the gRPC health check at %s says %s", call.via, got.health).
			Advise("Read the application's log.")
	case got.isPlainHTTP():
		return endpoint.Problemf(endpoint.WrongStatus, "%s answered %s with plain HTTP", call.via, call.name()).
			Advise("A proxy answers so while it has no route or backend. Otherwise check that the port speaks gRPC.")
	case anyServerWillDo && slices.Contains(refusalCodes, code):
		return nil
	case !isHealthCall && (code == codes.Internal || code == codes.InvalidArgument):
		// Some servers refuse the missing message in these words.
		return nil
	}
	problem := endpoint.Problemf(endpoint.WrongStatus, "%s at %s failed with %s", call.name(), call.via, got.code)
	if isRoute && got.code == codes.Unavailable {
		return problem.Advise("A proxy answers so when it cannot reach the pods. " +
			"Check the Service's targetPort and appProtocol.")
	}
	return problem.Advise(`Check that the server offers grpc.health.v1.Health, or set {probe.protocol="tcp"}.`)
}

// missingGRPCRoute tells a controller that has no route from the server behind it. Controllers answer a plain 404,
// NotFound, or Unimplemented without a message. A few servers give the last two for an unknown service.
func missingGRPCRoute(ctx context.Context, a attempt, call grpcCall, got grpcReply) *endpoint.Problem {
	noRoute := func(answer string) *endpoint.Problem {
		return endpoint.Problemf(endpoint.NoRoute,
			"%s answered %s for %s with %s, as a controller does when it has no route",
			call.via, call.name(), call.via.serverName, answer)
	}
	if got.isPlainHTTP() && got.code == codes.Unimplemented {
		return noRoute("a plain 404").Advise("Read the controller's log, and check that the backend speaks gRPC.")
	}
	if got.isKnownNoRoute() {
		return noRoute("NotFound").Advise("Read the controller's log, and check that the route takes gRPC.")
	}
	isBare := got.code == codes.Unimplemented && got.message == "" && !got.fromBackend
	if !isBare && a.target.Expect != OwnRoute {
		return nil
	}

	control := grpcCall{via: call.via.toUnroutedHost()}
	// A rule for every host would match its own method under the control's host too.
	if a.target.Host != "" {
		control.method = call.method
	}
	unrouted, failed := control.send(ctx)
	isSame := failed == nil && unrouted == got
	switch {
	case isBare && (failed != nil || isSame):
		return noRoute("a bare Unimplemented").
			Advise("If that is the server's own answer, add the service grpc.health.v1.Health to it.")
	case isSame && got.code == codes.NotFound && !got.fromBackend:
		return noRoute("NotFound").
			Advise(`If that is the server's own answer, have its health service report on the service "".`)
	case isSame:
		return endpoint.Problemf(endpoint.Indistinct,
			"%s answered %s for %s, but a host that has no rule gets the same answer",
			call.via, call.name(), call.via.serverName).
			Advise("It may come from a route for every host instead of this one.")
	}
	return nil
}
