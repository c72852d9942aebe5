package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	authv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/textfile"
)

// ExecVersions are the versions of the credential protocol that a command may speak.
var ExecVersions = []string{"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"}

// execPlugin runs a credential command. client-go's own runner is not used
// because it cannot be cancelled and does not report what the command printed.
type execPlugin struct {
	config clientcmdapi.ExecConfig
	server clientcmdapi.Cluster
	// turn is held while the command runs, so that parallel waits share one run.
	turn    chan struct{}
	current atomic.Pointer[credential]
}

type credential struct {
	token       string
	certificate *tls.Certificate
	expires     time.Time
	rejected    atomic.Bool
}

func newExecPlugin(config clientcmdapi.ExecConfig, server clientcmdapi.Cluster) (*execPlugin, error) {
	if !slices.Contains(ExecVersions, config.APIVersion) {
		return nil, fmt.Errorf("the exec apiVersion %q is not supported; use %s", config.APIVersion, strings.Join(ExecVersions, " or "))
	}
	if config.Command == "" {
		return nil, errors.New("the exec command is empty")
	}
	return &execPlugin{config: config, server: server, turn: make(chan struct{}, 1)}, nil
}

func (c *credential) usable() bool {
	return c != nil && !c.rejected.Load() && (c.expires.IsZero() || time.Now().Before(c.expires))
}

// credential returns a usable credential, running the command if needed.
func (p *execPlugin) credential(ctx context.Context) (*credential, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, p.unfinished()
	}
	if current := p.current.Load(); current.usable() {
		return current, nil
	}
	output, err := p.run(ctx)
	if err != nil {
		return nil, err
	}
	fresh, err := parseCredential(output)
	if err != nil {
		return nil, fmt.Errorf("the exec command %q printed %w", p.config.Command, err)
	}
	p.current.Store(fresh)
	return fresh, nil
}

func (p *execPlugin) unfinished() error {
	return fmt.Errorf("the exec command %q did not finish; it may be waiting for a login", p.config.Command)
}

func (p *execPlugin) run(ctx context.Context) ([]byte, error) {
	info, err := p.info()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, p.config.Command, p.config.Args...) //nolint:gosec // Running the configured command is the point.
	command.Env = append(os.Environ(), "KUBERNETES_EXEC_INFO="+string(info))
	for _, variable := range p.config.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	// A daemon that the command leaves behind must not keep us reading its output.
	command.WaitDelay = 100 * time.Millisecond
	killChildrenOnCancel(command)

	err = command.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, p.unfinished()
	case errors.Is(err, exec.ErrNotFound):
		stderr.WriteString(p.config.InstallHint)
	}
	if said := message.Printable(stderr.String(), 300); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return nil, fmt.Errorf("the exec command %q failed: %w", p.config.Command, err)
}

// info is the request that the command finds in its environment. It has the same form in v1 and v1beta1.
func (p *execPlugin) info() ([]byte, error) {
	request := authv1.ExecCredential{TypeMeta: metav1.TypeMeta{APIVersion: p.config.APIVersion, Kind: "ExecCredential"}}
	if p.config.ProvideClusterInfo {
		request.Spec.Cluster = &authv1.Cluster{
			Server: p.server.Server, TLSServerName: p.server.TLSServerName, ProxyURL: p.server.ProxyURL,
			InsecureSkipTLSVerify: p.server.InsecureSkipTLSVerify, CertificateAuthorityData: p.server.CertificateAuthorityData,
			Config: runtime.RawExtension{Object: p.server.Extensions["client.authentication.k8s.io/exec"]},
		}
	}
	return json.Marshal(request)
}

// parseCredential never quotes the output, which holds a secret.
func parseCredential(output []byte) (*credential, error) {
	var response authv1.ExecCredential
	if json.Unmarshal(textfile.Decode(output), &response) != nil || response.Status == nil {
		return nil, errors.New("no ExecCredential in JSON")
	}
	status := response.Status
	fresh := &credential{token: status.Token}
	if status.ExpirationTimestamp != nil {
		fresh.expires = status.ExpirationTimestamp.Time
	}
	if status.ClientCertificateData != "" {
		pair, err := tls.X509KeyPair([]byte(status.ClientCertificateData), []byte(status.ClientKeyData))
		if err != nil {
			return nil, fmt.Errorf("an unusable client certificate: %w", err)
		}
		fresh.certificate = &pair
	} else if status.Token == "" {
		return nil, errors.New("neither a token nor a client certificate")
	}
	return fresh, nil
}

func (p *execPlugin) clientCertificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	if current := p.current.Load(); current != nil && current.certificate != nil {
		return current.certificate, nil
	}
	return &tls.Certificate{}, nil
}
