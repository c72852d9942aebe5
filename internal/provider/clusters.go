package provider

import (
	"sync"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/cluster"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/waiter"
)

// clusters has one waiter for each kubeconfig context in use. They share no connection, cache or credential.
type clusters struct {
	settings  cluster.Settings
	network   spec.NetworkSettings
	userAgent string

	mu        sync.Mutex
	byContext map[string]*waiter.Waiter
}

// waiterFor touches no file and no socket, so one cluster cannot hold up another here.
func (c *clusters) waiterFor(configContext string) *waiter.Waiter {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byContext[configContext] == nil {
		settings := c.settings
		settings.WaitContext = configContext
		client := cluster.NewClient(settings, c.network.ClusterDomain, c.userAgent)
		c.byContext[configContext] = waiter.New(client, c.network)
	}
	return c.byContext[configContext]
}
