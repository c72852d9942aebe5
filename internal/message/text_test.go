package message

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestRendering(t *testing.T) {
	type phase string
	for want, text := range map[string]Text{
		`Set until = "backends", or the provider's dns_lookup.`: Textf(`Set {until="backends"}, or {provider.dns_lookup}.`),
		`rule_host = "{until}%s"`:                               Textf("{rule_host=%q}", "{until}%s"),
		`[{"HTTP":80}] 7`:                                       Textf(`[{"HTTP":80}] %d`, int32(7)),
		"a [31m Error: forged, b c, d e":                        Textf("%s, %s, %s", "a\x1b[31m\nError:\u202e forged", phase("b\nc"), errors.New("d\re")),
		"outer inner timeout":                                   Textf("outer %s", Errorf("inner {timeout}")),
		"1, 2, 3, 4, 5, 6, 7, 8 and 2 more":                     List([]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}),
		"a; b":                                                  Join("; ", Textf("a"), Text{}, Textf("b")),
		strings.Repeat("x", valueWidth) + "...":                 Textf("%s", strings.Repeat("x", 5000)),
	} {
		if got := text.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSameIgnoresDurations(t *testing.T) {
	silent := func(host string, took time.Duration) Text {
		return Textf("%s", Textf("%s was silent for %s", host, took))
	}
	if !silent("a", time.Second).Same(silent("a", time.Minute)) || silent("5s.test", 0).Same(silent("6s.test", 0)) {
		t.Error("only durations may differ")
	}
}

func TestCommandKeepsWordsApart(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no POSIX shell")
	}
	words := []string{"", "a b", "it's", "$(echo no)", "`echo no`", "*", "~", "a;b", `\`}
	got, err := exec.Command(shell, "-c", Command(append([]string{"printf", "[%s]"}, words...)...)).Output()
	if want := "[" + strings.Join(words, "][") + "]"; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
