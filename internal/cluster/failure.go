package cluster

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// failure is a failed request.
type failure struct {
	*kube.Error
	status     int
	retryAfter time.Duration
}

func (r request) fail(cause endpoint.Code, detail string) *failure {
	return &failure{Error: &kube.Error{Code: cause, Verb: r.verb, Ref: r.ref, Detail: message.Textf("%s", detail)}}
}

func (r request) unauthorized(detail, advice string) *failure {
	failed := r.fail(endpoint.Unauthorized, detail)
	failed.Advice = message.Textf("%s", advice)
	return failed
}

func (r request) broken(err error) *failure {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return r.unauthorized("the API server's certificate is not trusted: "+message.Printable(untrusted.Err.Error(), 200),
			"Check the provider's cluster_ca_certificate and tls_server_name. A kubeconfig from before the cluster was re-created has the old CA.")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "proxyconnect" {
		// Without the local port, the same fault reads the same each time.
		err = op.Err
	}
	return r.fail(endpoint.APIUnavailable, message.Printable(err.Error(), 200))
}

var forbiddenUser = regexp.MustCompile(`User ("[^"]*")`)

func (r request) refused(response *http.Response) *failure {
	status := readStatus(response)
	var failed *failure
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized:
		failed = r.unauthorized("the API server refused the credentials (401 Unauthorized)",
			"Check the provider's credentials. A token that was read during the plan may have expired since; an exec block fetches a fresh one.")
	case code == http.StatusForbidden:
		user := "this user"
		if match := forbiddenUser.FindStringSubmatch(status.Message); match != nil {
			user = "user " + message.Printable(match[1], 100)
		}
		failed = r.fail(endpoint.Forbidden, user)
	// A missing object's status names it. Without that, the type is missing; if it is built in, a proxy has lost the cluster.
	case code == http.StatusNotFound && status.Details != nil && status.Details.Name != "":
		failed = r.fail(endpoint.ObjectMissing, "")
	case code == http.StatusNotFound && !r.ref.Resource.IsBuiltIn():
		failed = r.fail(endpoint.KindMissing, "")
	default:
		detail := fmt.Sprintf("the API server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
		if status.Message != "" {
			detail += ": " + message.Printable(status.Message, 200)
		}
		failed = r.fail(endpoint.APIUnavailable, detail)
	}
	failed.status = response.StatusCode
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		failed.retryAfter = time.Duration(seconds) * time.Second
	}
	return failed
}

// readStatus returns what there is: a proxy's error page is no Status.
func readStatus(response *http.Response) metav1.Status {
	var status metav1.Status
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if isProtobuf(response) {
		_, _, _ = protobufCodec.Decode(body, nil, &status)
	} else {
		_ = json.Unmarshal(body, &status)
	}
	return status
}
