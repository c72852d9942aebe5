package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// finding is a rule's conclusion.
type finding struct {
	// cause is a sentence. It says "probably" or "may" wherever the evidence does not settle it.
	cause string
	// next replaces the problem's own advice, unless it is empty.
	next string
	// command is for the user to run; the provider never does.
	command string
}

// rules are tried in order, and the first finding stands. Each returns nil where it does not apply.
var rules = []func(*inquiry) *finding{
	missingKind, missingObject, beingDeleted,
	wrongExposure, pendingBalancer,
	ingressWithoutController, missingBackend,
	knativeRevision, gatewayWithoutController, rejectedRoute, conditionalRule,
	unreadyBackends,
	silentNetwork, plainCause,
}

// inquiry is one diagnosis in progress.
type inquiry struct {
	Evidence
	reader kube.Reader
	// hidden lists the reads that RBAC refused.
	hidden []string
	// involved are the objects besides the main ones whose Warning events are shown.
	involved []kube.Object
}

// Read implements kube.Reader, noting what could not be checked.
func (q *inquiry) Read(ref kube.Ref) ([]kube.Object, *kube.Error) {
	objects, err := q.reader.Read(ref)
	if err.Has(endpoint.Forbidden) {
		if request := err.Verb + " " + ref.Resource.String(); !slices.Contains(q.hidden, request) {
			q.hidden = append(q.hidden, request)
		}
	}
	return objects, err
}

func (q *inquiry) Prefetch(refs ...kube.Ref) { q.reader.Prefetch(refs...) }

func (q *inquiry) is(causes ...endpoint.Code) bool { return slices.Contains(causes, q.Problem.Code) }

func (q *inquiry) conclude() finding {
	var found finding
	for _, rule := range rules {
		if f := rule(q); f != nil {
			found = *f
			break
		}
	}
	found.next = cmp.Or(found.next, q.Problem.Advice)
	return found
}

// LikelyCause returns the cause alone, or "" if the observation says it all.
func LikelyCause(reader kube.Reader, evidence Evidence) string {
	return (&inquiry{Evidence: evidence, reader: reader}).conclude().cause
}

var shellSafe = regexp.MustCompile(`^[\w./:=@,+-]+$`)

// kubectl writes a command for this cluster. Arguments are quoted, since they come from the cluster or a kubeconfig.
func (q *inquiry) kubectl(namespace string, args ...string) string {
	if namespace != "" {
		args = append([]string{"-n", namespace}, args...)
	}
	if q.Site.Context != "" {
		args = append([]string{"--context", q.Site.Context}, args...)
	}
	for i, arg := range args {
		if !shellSafe.MatchString(arg) {
			args[i] = "'" + strings.ReplaceAll(message.Printable(arg, 300), "'", `'\''`) + "'"
		}
	}
	return "kubectl " + strings.Join(args, " ")
}

// quote makes a controller's words part of a sentence.
func quote(text string) string { return `"` + message.Printable(text, 300) + `"` }

func nameOf(object kube.Object) string {
	return fmt.Sprintf("%s/%s", object.GetNamespace(), object.GetName())
}
