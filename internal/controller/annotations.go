package controller

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasKeyWithPrefix(annotations map[string]string, prefixes ...string) bool {
	for key := range annotations {
		if hasAnyPrefix(key, prefixes) {
			return true
		}
	}
	return false
}

func hasAny(annotations map[string]string, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return annotations[key] != "" })
}

// firstOf reads an annotation that a controller accepts under several prefixes.
func firstOf(annotations map[string]string, name string, prefixes ...string) string {
	value := ""
	for _, prefix := range prefixes {
		value = cmp.Or(value, annotations[prefix+name])
	}
	return value
}

func isTrue(value string) bool {
	on, _ := strconv.ParseBool(value)
	return on
}

func isFalse(value string) bool {
	on, err := strconv.ParseBool(value)
	return err == nil && !on
}

// portNumber is 0 for anything but a port.
func portNumber(text string) int {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
