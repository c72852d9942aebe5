package provider

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// parser turns argument values into Go values, and faults into diagnostics that name the argument.
// An unknown value reads as absent, so the same code serves validation and the wait.
type parser struct{ diags *diag.Diagnostics }

func isSet(value attr.Value) bool { return !value.IsNull() && !value.IsUnknown() }

// fail reports a fault of an argument such as "probe.path". The text continues its name.
func (p parser) fail(argument, format string, args ...any) {
	p.diags.AddAttributeError(pathOf(argument), "Invalid "+argument, argument+" "+fmt.Sprintf(format, args...)+".")
}

func (p parser) warn(argument, format string, args ...any) {
	p.diags.AddAttributeWarning(pathOf(argument), "Unused "+argument, argument+" "+fmt.Sprintf(format, args...)+".")
}

func pathOf(argument string) path.Path {
	if block, name, nested := strings.Cut(argument, "."); nested {
		return path.Root(block).AtListIndex(0).AtName(name)
	}
	return path.Root(argument)
}

func (p parser) text(argument string, value types.String) (string, bool) {
	if isSet(value) && strings.TrimSpace(value.ValueString()) == "" {
		p.fail(argument, "must not be empty; leave it out, or set it to null")
		return "", false
	}
	return value.ValueString(), isSet(value)
}

// matching reads a string for which valid must hold. expected completes "must be".
func (p parser) matching(argument string, value types.String, valid func(string) bool, expected string) string {
	text, ok := p.text(argument, value)
	if ok && !valid(text) {
		p.fail(argument, "must be %s, not %q", expected, text)
		return ""
	}
	return text
}

func (p parser) hostname(argument string, value types.String) string {
	var address endpoint.Address
	p.matching(argument, value, func(text string) (ok bool) {
		address, ok = endpoint.ParseAddress(text)
		return ok && !address.IsIP()
	}, `a hostname such as "shop.example.com", without a scheme, port or wildcard`)
	return address.String()
}

func (p parser) integer(argument string, value types.Int64, fallback, lowest, highest int) int {
	if !isSet(value) {
		return fallback
	}
	if number := value.ValueInt64(); number < int64(lowest) || number > int64(highest) {
		p.fail(argument, "must be from %d to %d, not %d", lowest, highest, number)
		return fallback
	}
	return int(value.ValueInt64())
}

func (p parser) duration(argument string, value types.String, fallback, shortest time.Duration) time.Duration {
	text, ok := p.text(argument, value)
	if !ok {
		return fallback
	}
	duration, err := time.ParseDuration(text)
	_, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case err != nil && notNumber == nil:
		p.fail(argument, `needs a unit: write "%ss" for seconds. The units are ms, s, m and h`, text)
	case err != nil:
		p.fail(argument, `must be a duration such as "90s", "10m" or "1h30m", not %q`, text)
	case duration < shortest:
		p.fail(argument, "must be at least %s, not %s", shortest, text)
	default:
		return duration
	}
	return fallback
}

// choice is one accepted word of an enumerated argument.
type choice[T any] struct {
	word  string
	value T
}

type choices[T any] []choice[T]

func choicesOf[T any](values ...T) choices[T] {
	var all choices[T]
	for _, value := range values {
		all = append(all, choice[T]{fmt.Sprint(value), value})
	}
	return all
}

// list writes the words for a description or an error.
func (c choices[T]) list(quote string) string {
	var words []string
	for _, one := range c {
		words = append(words, quote+one.word+quote)
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func choose[T any](p parser, argument string, value types.String, from choices[T], fallback T) T {
	if !isSet(value) {
		return fallback
	}
	if i := slices.IndexFunc(from, func(c choice[T]) bool { return strings.EqualFold(c.word, value.ValueString()) }); i >= 0 {
		return from[i].value
	}
	p.fail(argument, "must be %s, not %s", from.list(`"`), value)
	return fallback
}

// stringsOf reads null and unknown elements as empty.
func stringsOf(list types.List) []string {
	texts := make([]string, 0, len(list.Elements()))
	for _, element := range list.Elements() {
		text, _ := element.(types.String)
		texts = append(texts, text.ValueString())
	}
	return texts
}

// stringMapOf leaves out null and unknown elements.
func stringMapOf(values types.Map) map[string]string {
	texts := map[string]string{}
	for key, element := range values.Elements() {
		if text, ok := element.(types.String); ok && isSet(text) {
			texts[key] = text.ValueString()
		}
	}
	return texts
}
