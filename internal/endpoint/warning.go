package endpoint

import (
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// WarningCode classifies a warning, as Code does a problem.
type WarningCode string

// Codes of warnings that say that the answer may not be the application's own, or not that of its new release.
const (
	SameForEveryHost   WarningCode = "every host gets this answer"
	UnknownNotFound    WarningCode = "a 404 that may be the controller's"
	OnlyPublishedReady WarningCode = "endpoints only published as ready"
	RolloutUnknown     WarningCode = "rollout unknown"
	LacksRights        WarningCode = "not checked for want of rights"
)

// Codes of warnings that go with a right result.
const (
	CertificatePending  WarningCode = "certificate waits for DNS"
	NotProbeable        WarningCode = "cannot be probed"
	SchemeObserved      WarningCode = "HTTPS chosen by the answers"
	AddressLeftOut      WarningCode = "address left out of the record"
	MixedExposure       WarningCode = "public and internal addresses"
	VerifiedElsewhere   WarningCode = "verified at another address"
	NothingToVerify     WarningCode = "no certificate to verify"
	RuleChosenByOrder   WarningCode = "rule chosen by its order"
	ControllerUnchecked WarningCode = "controller's Service not checked"
	SentInCleartext     WarningCode = "cluster credentials sent unencrypted"
)

// Warning goes with a result that has passed.
type Warning struct {
	Code WarningCode
	// Text is one or more whole sentences.
	Text message.Text
}

// Warningf returns a warning. The format may have message.Text's markup.
func Warningf(code WarningCode, format string, values ...any) Warning {
	return Warning{Code: code, Text: message.Textf(format, values...)}
}

func (w Warning) String() string { return w.Text.String() }

// Warnings is a list without repeats.
type Warnings []Warning

// maxWarningsOfACode keeps an object with thousands of rules from giving a warning for each.
const maxWarningsOfACode = 20

// With returns a new list that also has those of the warnings that it lacks, up to a limit for each code.
func (w Warnings) With(more ...Warning) Warnings {
	all := slices.Clone(w)
	for _, warning := range more {
		if all.count(warning.Code) >= maxWarningsOfACode {
			continue
		}
		isRepeat := slices.ContainsFunc(all, func(known Warning) bool { return known.Text.Same(warning.Text) })
		if !isRepeat {
			all = append(all, warning)
		}
	}
	return all
}

func (w Warnings) count(code WarningCode) int {
	count := 0
	for _, warning := range w {
		if warning.Code == code {
			count++
		}
	}
	return count
}
