package message

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Printable makes foreign text safe for one line: no control characters, no line breaks, at most limit characters.
func Printable(text string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(strings.Map(spaceUnlessPrintable, text)), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}

func spaceUnlessPrintable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Rounded shortens a duration.
func Rounded(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Second)
}

var shellSafe = regexp.MustCompile(`^[\w./:=@,+-]+$`)

// Command writes a command for the user to paste into a POSIX shell. Every word stays one word, and stays text.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !shellSafe.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(strings.Map(spaceUnlessPrintable, word), "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
