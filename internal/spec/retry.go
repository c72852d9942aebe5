package spec

import (
	"math"
	"time"
)

var retryArguments = Table[Config]{
	Arguments: []Argument[Config]{{
		Name: "retry", OnChange: NoWait,
		Description: "The pace of attempts. A change in the cluster is acted on at once and uses up none. At most one.",
		Field:       Group[Config](),
	}, {
		Name: "retry.interval", Default: "100ms",
		Description: "The first pause between attempts, and the pause between successes.",
		Field:       Store(pause, func(c *Config, v time.Duration) { c.Retry.Interval = v }),
	}, {
		Name: "retry.max_interval", Default: "1s",
		Description: "Pauses double up to this, with jitter. While it is unset, a longer `interval` raises it.",
		Field:       Store(pause, func(c *Config, v time.Duration) { c.Retry.MaxInterval = v }),
	}, {
		Name:        "retry.max_attempts",
		Description: "Give up after this many attempts, at any stage. `timeout` still applies. Defaults to no limit.",
		Field:       Store(integer(1, math.MaxInt32), func(c *Config, v int) { c.Retry.MaxAttempts = v }),
	}, {
		Name: "retry.successes", Default: "1",
		Description: "How many attempts in a row must pass, each on a fresh connection.",
		Field:       Store(integer(1, 1_000_000), func(c *Config, v int) { c.Retry.Successes = v }),
	}, {
		Name: "retry.stable_for", Default: "0s",
		Description: "How long attempts must go on passing without a break.",
		Field:       Store(duration(0, longestStep), func(c *Config, v time.Duration) { c.Retry.StableFor = v }),
	}},
	Rules: []func(*Parser, *Config){orderIntervals, checkAttainable},
}

// orderIntervals lets the interval that was left out give way to the one that was set.
func orderIntervals(p *Parser, c *Config) {
	retry := &c.Retry
	switch {
	case retry.Interval <= retry.MaxInterval || !p.Settled("retry.max_interval"):
	case p.Absent("retry.max_interval"):
		retry.MaxInterval = retry.Interval
	case p.Absent("retry.interval"):
		retry.Interval = retry.MaxInterval
	default:
		p.Fail("retry.max_interval", "must not be below {retry.interval}, which is %s", retry.Interval)
	}
}

// checkAttainable rejects settings under which even a healthy endpoint would fail.
func checkAttainable(p *Parser, c *Config) {
	retry := c.Retry
	switch {
	case retry.MaxAttempts > 0 && retry.Successes > retry.MaxAttempts:
		p.Fail("retry.successes", "is %d, but {retry.max_attempts} allows only %d attempts", retry.Successes, retry.MaxAttempts)
	case !p.Settled("timeout", "retry.interval", "retry.max_interval"):
	case retry.MaxAttempts > 0 && int64(retry.StableFor/retry.Interval) >= int64(retry.MaxAttempts):
		p.Fail("retry.stable_for", "takes more than the %d attempts that {retry.max_attempts} allows, at an interval of %s",
			retry.MaxAttempts, retry.Interval)
	case retry.StableFor > 0 && max(retry.StableFor, retry.Interval) >= c.Timeout:
		p.Fail("retry.stable_for", "must be shorter than {timeout}, which is %s, and so must {retry.interval}", c.Timeout)
	case retry.Successes > 1 && int64(retry.Successes-1) >= int64(c.Timeout/retry.Interval):
		p.Fail("retry.successes", "is %d, which at an interval of %s does not fit into the timeout of %s",
			retry.Successes, retry.Interval, c.Timeout)
	}
}
