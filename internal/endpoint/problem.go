package endpoint

import (
	"fmt"
	"time"
)

// Cause classifies a problem. Its value reads as a heading in a list of stragglers.
type Cause string

// Causes found in the API.
const (
	BadConnection  Cause = "provider settings unusable"
	APIUnavailable Cause = "API server unavailable"
	Unauthorized   Cause = "credentials refused"
	Forbidden      Cause = "forbidden by RBAC"
	KindMissing    Cause = "CRD not installed"
	ObjectMissing  Cause = "not found"
	Deleting       Cause = "being deleted"
	// NoSuchURL means that the object, as specified, has no URL that fits the query.
	NoSuchURL       Cause = "no URL fits the arguments"
	BalancerPending Cause = "load balancer pending"
	NoStatus        Cause = "no address published"
	NoNodes         Cause = "no usable node"
	NoUsableAddress Cause = "no usable address"
	WrongExposure   Cause = "wrong exposure"
	NotAccepted     Cause = "conditions not met"
	BackendMissing  Cause = "backend missing"
	NoBackends      Cause = "too few ready backends"
)

// Causes found on the network.
const (
	NameNotFound   Cause = "name does not resolve"
	NameElsewhere  Cause = "name resolves elsewhere"
	ProxyFailed    Cause = "probe proxy failed"
	Unroutable     Cause = "no route to the address"
	TimedOut       Cause = "connection timed out"
	Refused        Cause = "connection refused"
	Closed         Cause = "connection closed at once"
	NoReply        Cause = "no reply"
	WrongProtocol  Cause = "wrong protocol"
	TLSFailed      Cause = "TLS handshake failed"
	BadCertificate Cause = "certificate not valid"
	NoRoute        Cause = "controller has no route"
	Indistinct     Cause = "every host gets the same answer"
	WrongStatus    Cause = "wrong status"
	WrongBody      Cause = "wrong body"
	NotYetStable   Cause = "not yet stable"
	Unfinished     Cause = "still being checked"
)

// Problem is an observation that keeps an endpoint from its next stage.
type Problem struct {
	Cause Cause
	// Text is what was seen, as a clause without a full stop.
	Text string
	// Reason is the reason of the Kubernetes condition behind the problem, if there is one.
	Reason string
	// Service is the one that lacks backends, for the cause NoBackends.
	Service ObjectName
	// Advice is the next step, where the observer already knows it.
	Advice string
	// Final problems end the wait once they have lasted for Patience.
	Final    bool
	Patience time.Duration
}

// Pending returns a problem that waiting may mend.
func Pending(cause Cause, format string, args ...any) *Problem {
	return &Problem{Cause: cause, Text: fmt.Sprintf(format, args...)}
}

// Final returns a problem that waiting cannot mend.
func Final(cause Cause, format string, args ...any) *Problem {
	return Pending(cause, format, args...).GiveUpAfter(0)
}

// GiveUpAfter makes the problem final once it has lasted for patience.
func (p *Problem) GiveUpAfter(patience time.Duration) *Problem {
	p.Final, p.Patience = true, patience
	return p
}

// Advise adds the next step.
func (p *Problem) Advise(format string, args ...any) *Problem {
	p.Advice = fmt.Sprintf(format, args...)
	return p
}

// IsAccess reports a cause that says nothing about the object, only that it could not be read.
func (c Cause) IsAccess() bool {
	return c == BadConnection || c == APIUnavailable || c == Unauthorized || c == Forbidden
}
