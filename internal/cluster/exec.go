package cluster

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// ExecVersions are the versions of the credential protocol that a command may speak.
var ExecVersions = []string{"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"}

// The pause between runs doubles from the first of these to the second, until the API server accepts what one printed.
const (
	firstRerun = time.Second
	lastRerun  = 16 * time.Second
)

// execPlugin gets credentials from a command, one run at a time for all requests. client-go's own
// runner is not used because it cannot be cancelled, has no backoff, and does not report what the command printed.
type execPlugin struct {
	command execCommand

	mu sync.Mutex
	// running is nil between runs, and last before the first has ended.
	running, last *execRun
	// fruitless counts the runs since the API server last accepted a credential.
	fruitless int
	notBefore time.Time
}

type execRun struct {
	kill    context.CancelFunc
	waiters int
	stderr  output
	// done is closed once credential or err is set.
	done       chan struct{}
	credential *credential
	err        error
}

type credential struct {
	token       string
	certificate *tls.Certificate
	expires     time.Time
	// rejected is guarded by execPlugin.mu.
	rejected bool
}

func newExecPlugin(config clientcmdapi.ExecConfig, server clientcmdapi.Cluster) (*execPlugin, error) {
	if !slices.Contains(ExecVersions, config.APIVersion) {
		return nil, message.Errorf("the exec apiVersion %q is not supported; use %s", config.APIVersion, strings.Join(ExecVersions, " or "))
	}
	if config.Command == "" {
		return nil, message.Errorf("the exec command is empty")
	}
	return &execPlugin{command: execCommand{config, server}}, nil
}

func (c *credential) usable() bool {
	return c != nil && !c.rejected && (c.expires.IsZero() || time.Now().Before(c.expires))
}

// credential runs the command if that is needed and due. A run is killed when nobody waits for it any more.
func (p *execPlugin) credential(ctx context.Context) (*credential, error) {
	run := p.join(ctx)
	defer p.leave(run)
	if run != nil {
		select {
		case <-run.done:
			return run.credential, run.err
		case <-ctx.Done():
		}
	}
	return nil, p.unfinished()
}

// join returns the run whose result is to be used, or nil if ctx has ended.
func (p *execPlugin) join(ctx context.Context) *execRun {
	if ctx.Err() != nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil && p.last != nil && (p.last.credential.usable() || time.Now().Before(p.notBefore)) {
		return p.last
	}
	if p.running == nil {
		ctx, kill := context.WithCancel(context.WithoutCancel(ctx))
		p.running = &execRun{kill: kill, done: make(chan struct{})}
		go p.finish(ctx, p.running)
	}
	p.running.waiters++
	return p.running
}

func (p *execPlugin) leave(run *execRun) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if run == nil || run != p.running {
		return
	}
	run.waiters--
	if run.waiters == 0 {
		run.kill()
		p.running = nil
	}
}

func (p *execPlugin) finish(ctx context.Context, run *execRun) {
	defer run.kill()
	run.credential, run.err = p.command.run(ctx, &run.stderr)
	p.mu.Lock()
	defer p.mu.Unlock()
	if run == p.running {
		p.running, p.last = nil, run
		p.notBefore = time.Now().Add(min(firstRerun<<min(p.fruitless, 10), lastRerun))
		p.fruitless++
	}
	close(run.done)
}

func (p *execPlugin) unfinished() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var said message.Text
	if p.running != nil {
		said = p.running.stderr.quoted()
	}
	if said.IsZero() {
		return p.command.errorf("did not finish; it may be waiting for a login")
	}
	return p.command.errorf(`did not finish; it may be waiting for a login. It said "%s"`, said)
}

// record notes the API server's verdict on a credential. The first rejection is worth a new run at once.
func (p *execPlugin) record(used *credential, rejected bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case used != p.last.credential:
	case !rejected:
		p.fruitless = 0
	case p.fruitless <= 1:
		p.notBefore = time.Time{}
	}
	used.rejected = used.rejected || rejected
}

func (p *execPlugin) clientCertificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last != nil && p.last.credential != nil && p.last.credential.certificate != nil {
		return p.last.credential.certificate, nil
	}
	return &tls.Certificate{}, nil
}

// wrap adds the command's credentials to each request.
func (p *execPlugin) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		used, err := p.credential(request.Context())
		if err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		if used.token != "" {
			request.Header.Set("Authorization", "Bearer "+used.token)
		}
		// A client certificate belongs to its connection, which must not outlive a rejection.
		request.Close = used.certificate != nil && request.Header.Get("Upgrade") == ""
		response, err := next.RoundTrip(request)
		if err == nil {
			p.record(used, response.StatusCode == http.StatusUnauthorized)
		}
		return response, err
	})
}
