package spec

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kind"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// Table defines the arguments that make up a T.
type Table[T any] struct {
	// Arguments are read in this order.
	Arguments []Argument[T]
	// Rules concern several arguments, and run after all are read.
	Rules []func(*Parser, *T)
}

// Argument is everything there is to know about one argument.
type Argument[T any] struct {
	// Name is as in Terraform; that of a block's argument is "block.name".
	Name        string
	Description string
	// Default is read like a user's value when there is none. Without one, the description says what happens.
	Default   string
	Required  bool
	Sensitive bool
	// Needs is what a kind must have for the argument to apply.
	Needs kind.Traits
	Field Field[T]
}

// Help returns the description with the default, in Markdown.
func (a Argument[T]) Help() string {
	if a.Default == "" {
		return a.Description
	}
	return a.Description + " Defaults to `" + a.Default + "`."
}

// Field says how an argument is read, and where in a T its value goes.
type Field[T any] struct {
	Type Type
	// Choices are the accepted words, if they can be listed.
	Choices []string
	read    func(Value, *T) error
}

// Store returns the field that reads a format and hands a valid value to set.
func Store[T, V any](format Format[V], set func(*T, V)) Field[T] {
	return Field[T]{Type: format.Type, Choices: format.Choices, read: func(value Value, target *T) error {
		parsed, err := format.Parse(value)
		if err == nil {
			set(target, parsed)
		}
		return err
	}}
}

// Group returns the field of a block that does nothing but hold arguments.
func Group[T any]() Field[T] { return Store(block, func(*T, bool) {}) }

// With returns a table that also has the arguments and rules of another.
func (t Table[T]) With(more Table[T]) Table[T] {
	return Table[T]{slices.Concat(t.Arguments, more.Arguments), slices.Concat(t.Rules, more.Rules)}
}

// Parse checks values and makes a T of them. An argument that is unknown or invalid leaves its field zero,
// so the same call serves validation; the T is fit to act on only if all were known and no fault is an error.
func (t Table[T]) Parse(values Values) (T, []Fault) {
	var target T
	p := &Parser{values: values}
	for _, argument := range t.Arguments {
		value := values.Get(argument.Name)
		if value.IsAbsent() {
			value = TextOrAbsent(argument.Default)
		}
		if !value.IsKnown() {
			continue
		}
		err := argument.Field.read(value, &target)
		if err != nil {
			p.Fail(argument.Name, "%s", err)
			p.invalid = append(p.invalid, argument.Name)
		} else if argument.Needs != 0 && p.asksForSomething(argument.Name, argument.Field.Type) {
			p.needs = append(p.needs, need{argument.Name, argument.Needs})
		}
	}
	for _, rule := range t.Rules {
		rule(p, &target)
	}
	return target, p.faults
}

// Fault is an error in an argument, or a warning that it has no effect.
type Fault struct {
	Argument string
	Warning  bool
	// Text is a sentence that starts with the argument's name.
	Text message.Text
}

// Parser tells rules how each argument was given, and collects their faults.
type Parser struct {
	values  Values
	invalid []string
	needs   []need
	faults  []Fault
}

// need is an argument that was given, and applies only to kinds with these traits.
type need struct {
	argument string
	traits   kind.Traits
}

// Absent reports whether the user has left the argument out.
func (p *Parser) Absent(name string) bool { return p.values.Get(name).IsAbsent() }

// Given reports whether the user has set the argument to a known and valid value.
func (p *Parser) Given(name string) bool { return p.values.Get(name).IsKnown() && p.Settled(name) }

// Settled reports whether none of the arguments is unknown or invalid, so that their fields can be relied on.
func (p *Parser) Settled(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return p.values.Get(name).Unknown || slices.Contains(p.invalid, name) })
}

// asksForSomething is false for 0, false and no block, which a module may pass whatever the kind.
func (p *Parser) asksForSomething(name string, shape Type) bool {
	value := p.values.Get(name)
	off := (shape == Number && value.Text == "0") || (shape == Flag && value.Text == "false") || (shape == Block && len(value.List) == 0)
	return value.IsKnown() && !off
}

// Fail reports an error. The format continues the argument's name, and marks other arguments as message.Textf's does.
func (p *Parser) Fail(name, format string, values ...any) {
	p.faults = append(p.faults, Fault{Argument: name, Text: sentence(name, message.Textf(format, values...))})
}

// Warn reports an argument that has no effect, in the manner of Fail.
func (p *Parser) Warn(name, format string, values ...any) {
	p.faults = append(p.faults, Fault{Argument: name, Warning: true, Text: sentence(name, message.Textf(format, values...))})
}

func sentence(name string, predicate message.Text) message.Text {
	return message.Textf("{"+name+"} %s.", predicate)
}
