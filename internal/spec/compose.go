package spec

import (
	"slices"
	"strings"
)

// embedded returns a table for a type that has the table's own as a part.
func embedded[Whole, Part any](table Table[Part], partOf func(*Whole) *Part) Table[Whole] {
	var whole Table[Whole]
	for _, argument := range table.Arguments {
		whole.Arguments = append(whole.Arguments, Argument[Whole]{
			Name:        argument.Name,
			Description: argument.Description,
			InTerraform: argument.InTerraform,
			Default:     argument.Default,
			Required:    argument.Required,
			Sensitive:   argument.Sensitive,
			WriteOnly:   argument.WriteOnly,
			OnChange:    argument.OnChange,
			Field: Field[Whole]{
				Type:    argument.Field.Type,
				Choices: argument.Field.Choices,
				read:    func(value Value, target *Whole) error { return argument.Field.read(value, partOf(target)) },
			},
		})
	}
	for _, rule := range table.Rules {
		whole.Rules = append(whole.Rules, func(p *Parser, target *Whole) { rule(p, partOf(target)) })
	}
	return whole
}

// without returns the table less some arguments. To its rules they are absent.
func (t Table[T]) without(names ...string) Table[T] {
	t.Arguments = slices.DeleteFunc(slices.Clone(t.Arguments), func(a Argument[T]) bool {
		return slices.Contains(names, a.Name)
	})
	return t
}

// describing returns the table with another description for one argument.
func (t Table[T]) describing(name, description string) Table[T] {
	t.Arguments = slices.Clone(t.Arguments)
	i := slices.IndexFunc(t.Arguments, func(a Argument[T]) bool { return a.Name == name })
	t.Arguments[i].Description = description
	t.Arguments[i].InTerraform = ""
	return t
}

// effectBetween returns the strongest OnChange of the arguments that differ. A default that is written out is no change.
func (t Table[T]) effectBetween(stored, planned Values) Effect {
	effect := NoWait
	for _, argument := range t.Arguments {
		if !argument.valueIn(stored).Equal(argument.valueIn(planned)) {
			effect = min(effect, t.effectOf(argument))
		}
	}
	return effect
}

// effectOf gives the arguments of a block the effect of the block.
func (t Table[T]) effectOf(argument Argument[T]) Effect {
	block, _, _ := strings.Cut(argument.Name, ".")
	i := slices.IndexFunc(t.Arguments, func(a Argument[T]) bool { return a.Name == block })
	return t.Arguments[i].OnChange
}

// valueIn returns the value with the default in place of none. A block is absent, since its arguments stand for it.
func (a Argument[T]) valueIn(values Values) Value {
	value := values.Get(a.Name)
	isEmptyMap := value.Type == Map && len(value.Map) == 0
	switch {
	case a.Field.Type == Block && !value.Unknown, isEmptyMap:
		return Value{}
	case value.IsAbsent() && a.Default != "":
		return Value{Type: a.Field.Type, Text: a.Default}
	}
	return value
}
