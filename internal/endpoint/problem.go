package endpoint

import (
	"fmt"
	"time"
)

// Code classifies a problem. Its value reads as a heading in a list of stragglers.
type Code string

// Causes found in the API.
const (
	BadConnection  Code = "provider settings unusable"
	APIUnavailable Code = "API server unavailable"
	Unauthorized   Code = "credentials refused"
	Forbidden      Code = "forbidden by RBAC"
	KindMissing    Code = "CRD not installed"
	ObjectMissing  Code = "not found"
	Deleting       Code = "being deleted"
	// NoSuchURL means that the object, as specified, has no URL that fits the query.
	NoSuchURL       Code = "no URL fits the arguments"
	BalancerPending Code = "load balancer pending"
	NoStatus        Code = "no address published"
	NoNodes         Code = "no usable node"
	NoUsableAddress Code = "no usable address"
	WrongExposure   Code = "wrong exposure"
	NotAccepted     Code = "conditions not met"
	BackendMissing  Code = "backend missing"
	NoBackends      Code = "too few ready backends"
)

// Causes found on the network.
const (
	NameNotFound   Code = "name does not resolve"
	NameElsewhere  Code = "name resolves elsewhere"
	ProxyFailed    Code = "probe proxy failed"
	Unroutable     Code = "no route to the address"
	TimedOut       Code = "connection timed out"
	Refused        Code = "connection refused"
	Closed         Code = "connection closed at once"
	NoReply        Code = "no reply"
	WrongProtocol  Code = "wrong protocol"
	TLSFailed      Code = "TLS handshake failed"
	BadCertificate Code = "certificate not valid"
	NoRoute        Code = "controller has no route"
	Indistinct     Code = "every host gets the same answer"
	WrongStatus    Code = "wrong status"
	WrongBody      Code = "wrong body"
	NotYetStable   Code = "not yet stable"
	Unfinished     Code = "still being checked"
)

// Problem is an observation that keeps an endpoint from its next stage.
type Problem struct {
	Code Code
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
func Pending(cause Code, format string, args ...any) *Problem {
	return &Problem{Code: cause, Text: fmt.Sprintf(format, args...)}
}

// Final returns a problem that waiting cannot mend.
func Final(cause Code, format string, args ...any) *Problem {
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
func (c Code) IsAccess() bool {
	return c == BadConnection || c == APIUnavailable || c == Unauthorized || c == Forbidden
}
