package kube

import (
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// refusalPatience gives new grants and new credentials time to take effect.
const refusalPatience = 15 * time.Second

// Error is a failed read.
type Error struct {
	// Code is one of BadConnection, APIUnavailable, Unauthorized, Forbidden and KindMissing.
	Code   endpoint.Code
	Verb   string
	Ref    Ref
	Detail message.Text
	// Advice is the next step for the cause Unauthorized, which has many sources.
	Advice message.Text
}

// Has reports whether there is an error with the given cause.
func (e *Error) Has(cause endpoint.Code) bool { return e != nil && e.Code == cause }

// Request names the refused request in RBAC's terms.
func (e *Error) Request() string {
	request := e.Verb + " " + e.Ref.Resource.String()
	switch {
	case e.Ref.Namespace != "":
		return request + " in namespace " + e.Ref.Namespace
	case e.Ref.Resource.Namespaced:
		return request + " in all namespaces"
	}
	return request
}

// Problem says what the error means for a wait.
func (e *Error) Problem() *endpoint.Problem {
	switch e.Code {
	case endpoint.Forbidden:
		return endpoint.Pending(e.Code, "RBAC does not allow %s to %s", e.Detail, e.Request()).
			GiveUpAfter(refusalPatience).
			Advise("Grant get, list and watch on %s to that user.", e.Ref.Resource)
	case endpoint.Unauthorized:
		return endpoint.Pending(e.Code, "%s", e.Detail).GiveUpAfter(refusalPatience).Advise("%s", e.Advice)
	case endpoint.KindMissing:
		return endpoint.Pending(e.Code, "the cluster does not serve %s/%s", e.Ref.Resource, e.Ref.Resource.Version)
	case endpoint.BadConnection:
		return endpoint.Final(e.Code, "%s", e.Detail)
	default:
		return endpoint.Pending(e.Code, "cannot %s: %s", e.Request(), e.Detail).
			Advise("Check that the cluster is up and that this machine can reach its API server.")
	}
}
