package cluster

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// NewKubectlClient finds the cluster as kubectl does: by the flags, KUBECONFIG, ~/.kube/config, or the pod that it runs in.
// It also returns the namespace that goes with it, if any.
func NewKubectlClient(flags Settings, clusterDomain, userAgent string) (_ *Client, namespace string, _ error) {
	settings, namespace, err := asKubectl(flags, os.Getenv)
	if err != nil {
		return nil, "", err
	}
	c := NewClient(settings, clusterDomain, userAgent)
	// The provider's variables would lead to another cluster than kubectl's, unseen.
	c.getenv = func(name string) string {
		if strings.HasPrefix(name, "KUBE_") {
			return ""
		}
		return os.Getenv(name)
	}
	_, err = c.connect()
	return c, namespace, err
}

func asKubectl(s Settings, getenv func(string) string) (_ Settings, namespace string, err error) {
	usual := usualKubeconfigs(getenv)
	if s.ConfigPaths == nil && slices.ContainsFunc(usual, hasContent) {
		s.ConfigPaths = usual
	}
	config := clientcmdapi.NewConfig()
	if s.ConfigPaths != nil {
		config, _, err = loadKubeconfigs(s.ConfigPaths)
		if err != nil {
			return s, "", err
		}
	}

	picksEntry := cmp.Or(s.Context, s.ContextCluster, s.ContextUser) != ""
	podServer := podAPIServer(getenv)
	inPod := podServer != "" && hasContent(podTokenFile)
	switch {
	case s.ConfigPaths != nil && (picksEntry || s.Host == nil):
	case picksEntry || (s.Host == nil && !inPod):
		return s, "", message.Errorf("there is no kubeconfig at %s; set {config_path} or KUBECONFIG", message.List(usual))
	// A server alone picks its context. As an override, it would be sent the credentials of another cluster.
	case s.Host != nil && contextWith(config, *s.Host) != "":
		s.Context, s.Host = contextWith(config, *s.Host), nil
	case s.Host == nil || (inPod && isSameServer(*s.Host, podServer)):
		s.InCluster, s.Host, s.ConfigPaths = new(true), nil, nil
		own, _ := os.ReadFile(podNamespaceFile)
		return s, cmp.Or(getenv("POD_NAMESPACE"), strings.TrimSpace(string(own))), nil
	case s.hasCredentials() || strings.HasPrefix(*s.Host, "http://"):
		s.ConfigPaths = nil
		return s, "", nil
	default:
		return s, "", message.Errorf("no kubeconfig context has the server that {host} names; " +
			"add {config_path} with one that does, or {token} and {cluster_ca_certificate}")
	}
	if context := config.Contexts[cmp.Or(s.Context, config.CurrentContext)]; context != nil {
		namespace = context.Namespace
	}
	return s, namespace, nil
}

func usualKubeconfigs(getenv func(string) string) []string {
	paths := slices.DeleteFunc(filepath.SplitList(getenv("KUBECONFIG")), func(path string) bool { return path == "" })
	if len(paths) == 0 {
		return []string{"~/.kube/config"}
	}
	return paths
}

func hasContent(path string) bool {
	path, _ = expandHome(path)
	file, err := os.Stat(path)
	return err == nil && file.Size() > 0
}

// contextWith returns a context whose cluster is at server, the current one for choice.
func contextWith(config *clientcmdapi.Config, server string) string {
	for _, name := range append([]string{config.CurrentContext}, slices.Sorted(maps.Keys(config.Contexts))...) {
		context := config.Contexts[name]
		if context != nil && config.Clusters[context.Cluster] != nil && isSameServer(config.Clusters[context.Cluster].Server, server) {
			return name
		}
	}
	return ""
}

func isSameServer(a, b string) bool {
	bare := func(server string) string {
		return strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(strings.ToLower(server), "https://"), "/"), ":443")
	}
	return bare(a) == bare(b)
}

// KubectlContexts returns the names of the contexts that the flags can choose from.
func KubectlContexts(paths []string) []string {
	if paths == nil {
		paths = usualKubeconfigs(os.Getenv)
	}
	config, _, err := loadKubeconfigs(paths)
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(config.Contexts))
}

// Flags lead the command line to this client's cluster and no other, from any folder. They hold no secret.
func (c *Client) Flags() []string {
	site, err := c.Site()
	if err != nil {
		return nil
	}
	variables, _ := settingsFromEnvironment(c.getenv)
	s := c.settings.over(variables)
	var flags []string
	add := func(flag, value string) {
		if value != "" {
			flags = append(flags, flag, value)
		}
	}
	for _, path := range site.Kubeconfigs {
		absolute, _ := filepath.Abs(path)
		add("--kubeconfig", cmp.Or(absolute, path))
	}
	// With its own server and credentials the provider takes nothing from the context, whose credentials are for another cluster.
	if len(site.Kubeconfigs) > 0 && (s.Host == nil || !s.hasCredentials()) {
		add("--context", site.Context)
		add("--cluster", s.ContextCluster)
		add("--user", s.ContextUser)
	}
	if s.Host != nil || len(site.Kubeconfigs) == 0 {
		add("--server", site.Server)
	}
	return flags
}
