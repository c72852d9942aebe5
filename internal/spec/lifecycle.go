package spec

// lifecycle holds the arguments that only the resource has. Its plan compares their values; a wait never sees them.
var lifecycle = Table[Config]{Arguments: []Argument[Config]{{
	Name:        "triggers",
	Description: "Any values; when one changes, the resource waits again. Defaults to none.",
	Field:       Store(AnyMap, func(*Config, map[string]string) {}),
}}}
