package provider

import (
	"context"
	"math"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/wait"
)

// job is a wait, and what to do if it fails.
type job struct {
	wait.Request
	onlyWarn bool
}

func (a objectArguments) job(ctx context.Context, diags *diag.Diagnostics) job {
	p := parser{diags: diags}
	return a.jobFor(ctx, p, a.query(p))
}

func (a arguments) jobFor(ctx context.Context, p parser, query endpoint.Query) job {
	spec := wait.Request{Wait: spec.Wait{
		TimeoutSet: !a.Timeout.IsNull(),
		Query:      query,
		Until:      choose(p, "until", a.Until, stages, endpoint.StageReachable),
		Expect:     choose(p, "expect_exposure", a.ExpectExposure, exposures, ""),
		Timeout:    p.duration("timeout", a.Timeout, defaultTimeout, 0),
		Probe:      blockAs[probeArguments](ctx, p, "probe", a.Probe).options(p),
	}}
	spec.Probe.Given = len(a.Probe.Elements()) > 0
	spec.Query.ProbeScheme = spec.Probe.Scheme()
	retry := blockAs[retryArguments](ctx, p, "retry", a.Retry)
	spec.Retry = retry.retry(p)
	if !a.Timeout.IsUnknown() && !retry.Interval.IsUnknown() {
		checkAttainable(p, spec)
	}
	if !a.Until.IsUnknown() {
		a.warnOfIdleArguments(p, spec)
	}
	if query.Scope != "" && spec.Expect != "" && query.Scope != spec.Expect {
		p.fail("expect_exposure", "is %q, which address_scope = %q rules out", spec.Expect, query.Scope)
	}
	return job{Request: spec, onlyWarn: choose(p, "on_failure", a.OnFailure, onlyWarnings, false)}
}

// duringPlan is for the types that hold up a plan while they wait.
func (j job) duringPlan() job {
	j.DuringPlan = true
	return j
}

// blockAs gives all-null arguments for an absent block.
func blockAs[T any](ctx context.Context, p parser, name string, blocks types.List) (values T) {
	for i, element := range blocks.Elements() {
		if block, ok := element.(types.Object); i > 0 {
			p.fail(name, "may be given only once")
		} else if ok && isSet(block) {
			p.diags.Append(block.As(ctx, &values, basetypes.ObjectAsOptions{})...)
		}
	}
	return values
}

func (a retryArguments) retry(p parser) spec.Retry {
	retry := spec.Retry{
		Interval:    p.duration("retry.interval", a.Interval, defaultInterval, time.Millisecond),
		MaxAttempts: p.integer("retry.max_attempts", a.MaxAttempts, 0, 1, math.MaxInt32),
		Successes:   p.integer("retry.successes", a.Successes, 1, 1, 1_000_000),
		StableFor:   p.duration("retry.stable_for", a.StableFor, 0, 0),
	}
	retry.MaxInterval = p.duration("retry.max_interval", a.MaxInterval, max(defaultMaxInterval, retry.Interval), time.Millisecond)
	if retry.MaxInterval < retry.Interval && isSet(a.Interval) {
		p.fail("retry.max_interval", "must not be below retry.interval, which is %s", retry.Interval)
	}
	retry.Interval = min(retry.Interval, retry.MaxInterval)
	return retry
}

// warnOfIdleArguments only warns, so that a module can make until a variable.
func (a arguments) warnOfIdleArguments(p parser, spec wait.Request) {
	switch {
	case spec.Until == endpoint.StageAddress && a.MinBackends.ValueInt64() > 0:
		p.warn("min_backends", `has no effect with until = "address"`)
	case spec.Until < endpoint.StageReachable && spec.Probe.Given:
		p.warn("probe", "has no effect with until = %q, which sends no traffic", spec.Until)
	case spec.Until < endpoint.StageLive && spec.Probe.BehindCDN:
		p.warn("probe.behind_cdn", `has no effect unless until = "live"`)
	}
}

// checkAttainable rejects settings under which even a healthy endpoint would fail.
func checkAttainable(p parser, spec wait.Request) {
	retry := spec.Retry
	switch {
	case retry.MaxAttempts > 0 && retry.Successes > retry.MaxAttempts:
		p.fail("retry.successes", "is %d, but retry.max_attempts allows only %d attempts", retry.Successes, retry.MaxAttempts)
	case retry.MaxAttempts > 0 && int(retry.StableFor/retry.Interval) >= retry.MaxAttempts:
		p.fail("retry.stable_for", "takes more than the %d attempts that retry.max_attempts allows, at an interval of %s", retry.MaxAttempts, retry.Interval)
	case retry.StableFor > 0 && max(retry.StableFor, retry.Interval) >= spec.Timeout:
		p.fail("retry.stable_for", "must be shorter than timeout, which is %s, and so must retry.interval", spec.Timeout)
	case retry.Successes > 1 && retry.Successes-1 >= int(spec.Timeout/retry.Interval):
		p.fail("retry.successes", "is %d, which at an interval of %s does not fit into the timeout of %s", retry.Successes, retry.Interval, spec.Timeout)
	}
}
