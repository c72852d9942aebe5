package endpoint

import "testing"

func TestWarningsAreBoundedForEachCode(t *testing.T) {
	var all Warnings
	for i := range 5000 {
		all = all.With(Warningf(AnotherRule, "rule %d", i))
	}
	all = all.With(Warningf(RolloutUnknown, "another"), Warningf(RolloutUnknown, "another"))
	if len(all) != maxWarningsOfACode+1 || all[len(all)-1].Code != RolloutUnknown {
		t.Errorf("got %v", all)
	}
}
