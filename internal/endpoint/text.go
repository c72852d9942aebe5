package endpoint

import (
	"fmt"
	"strings"
)

// Enumerate joins the first few items and counts the rest.
func Enumerate(items []string) string {
	const shown = 8
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
