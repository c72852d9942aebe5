//go:build linux

package testcluster

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	corev1 "k8s.io/api/core/v1"
)

// PrivatePod is a pod with a network namespace of its own, which only the kubelet enters. Packets to its IP are dropped.
type PrivatePod struct {
	Name, IP string

	in      *Namespace
	handle  netns.NsHandle
	network podNetwork

	mu      sync.Mutex
	stopped bool
	owned   map[io.Closer]bool
}

// PrivatePod runs a pod of an app, which is not ready until Ready is called. It takes a pod that a controller has made,
// and otherwise makes one whose container names the ports "web" (8080) and "sql" (5432).
func (n *Namespace) PrivatePod(name, app string) *PrivatePod {
	p := &PrivatePod{Name: name, IP: nextIn("10.99.0.0/16"), in: n, owned: map[io.Closer]bool{}}
	p.network.dial = p.dial
	n.Check(n.StartKubelet())
	n.Check(onOwnThread(func() (err error) {
		p.handle, err = netns.New()
		if err != nil {
			return err
		}
		return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}})
	}))

	kubelet.mu.Lock()
	if kubelet.private == nil {
		kubelet.private = map[string]*PrivatePod{}
	}
	kubelet.private[n.Name+"/"+name] = p
	kubelet.mu.Unlock()

	const running = `{phase: Running, podIP: %s, podIPs: [{ip: %[1]s}], conditions: [{type: Ready, status: "False"}]}`
	var made corev1.Pod
	path := Path("v1", "Pod", n.Name, name)
	if n.Do(http.MethodGet, path, "", "", &made) != nil {
		n.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %s}}, spec: {nodeName: node-1,
  containers: [{name: app, image: app, ports: [{name: web, containerPort: 8080}, {name: sql, containerPort: 5432}]}]}}`, name, app)
	} else if made.Spec.NodeName == "" {
		n.Check(n.Do(http.MethodPost, path+"/binding", "", fmt.Sprintf(`{"metadata": {"name": %q}, "target": {"name": "node-1"}}`, name), nil))
	}
	n.Check(n.SetStatus(path, fmt.Sprintf(running, p.IP)))
	return p
}

// onOwnThread lets run change its thread's network. The thread lives on, since its end would kill the processes that it started.
func onOwnThread(run func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := netns.Get()
	if err != nil {
		return err
	}
	defer home.Close()
	return errors.Join(run(), netns.Set(home))
}

// Ready marks the pod as ready.
func (p *PrivatePod) Ready() *PrivatePod {
	p.in.Check(p.in.SetStatus(Path("v1", "Pod", p.in.Name, p.Name), `{conditions: [{type: Ready, status: "True"}]}`))
	return p
}

// Inside calls run in the pod's network. The sockets that it opens and the processes that it starts stay there.
func (p *PrivatePod) Inside(run func() error) error {
	return onOwnThread(func() error {
		if err := netns.Set(p.handle); err != nil {
			return err
		}
		return run()
	})
}

// Listen opens a port of the pod until the pod stops.
func (p *PrivatePod) Listen(port int) net.Listener {
	var listener net.Listener
	p.in.Check(p.Inside(func() (err error) {
		listener, err = net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
		return err
	}))
	p.Own(listener)
	return listener
}

// Serve answers HTTP on a port of the pod.
func (p *PrivatePod) Serve(port int, handler http.Handler) *PrivatePod {
	listener, server := p.Listen(port), &http.Server{Handler: handler}
	p.Own(server)
	go func() { _ = server.Serve(listener) }()
	return p
}

// Handle gives each connection to a port of the pod to handle, and then closes it.
func (p *PrivatePod) Handle(port int, handle func(net.Conn)) *PrivatePod {
	listener := p.Listen(port)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				p.Own(conn)
				handle(conn)
				_ = conn.Close()
				p.mu.Lock()
				defer p.mu.Unlock()
				delete(p.owned, conn)
			}()
		}
	}()
	return p
}

// Own closes something when the pod stops.
func (p *PrivatePod) Own(closer io.Closer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owned[closer] = true
}

// Forwards counts the open port-forwards to the pod, and the connections in them.
func (p *PrivatePod) Forwards() int { return int(p.network.open.Load()) }

// Stop ends what runs in the pod, and tells the API server nothing.
func (p *PrivatePod) Stop() {
	p.mu.Lock()
	owned := p.owned
	p.stopped, p.owned = true, map[io.Closer]bool{}
	p.mu.Unlock()
	for closer := range owned {
		_ = closer.Close()
	}
}

// Delete stops and deletes the pod.
func (p *PrivatePod) Delete() {
	p.Stop()
	p.in.Delete("v1", "Pod", p.Name)
}

func (p *PrivatePod) dial(port int) (conn net.Conn, err error) {
	p.mu.Lock()
	stopped := p.stopped
	p.mu.Unlock()
	if stopped {
		return nil, fmt.Errorf("network namespace for sandbox %q is closed", p.Name)
	}
	err = p.Inside(func() error {
		conn, err = dialPort("127.0.0.1", port)
		return err
	})
	return conn, err
}
