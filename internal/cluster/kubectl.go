package cluster

import (
	"cmp"
	"io/fs"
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
	settings, err := asKubectl(flags)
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
	if isTrue(settings.InCluster) {
		own, _ := os.ReadFile(podNamespaceFile)
		return c, cmp.Or(os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(own))), err
	}
	return c, c.namespace, err
}

func asKubectl(s Settings) (Settings, error) {
	usual := usualKubeconfigs()
	if s.ConfigPaths == nil && slices.ContainsFunc(usual, hasContent) {
		s.ConfigPaths = usual
	}
	picksEntry := cmp.Or(s.Context, s.ContextCluster, s.ContextUser) != ""
	switch {
	case s.Host != nil && !picksEntry:
		return byServer(s)
	case s.ConfigPaths != nil:
	case !picksEntry && ownServer() != "":
		s.InCluster = new(true)
	default:
		return s, message.Errorf("there is no kubeconfig at %s; set {config_path} or KUBECONFIG", message.List(usual))
	}
	return s, nil
}

// byServer lets a server alone pick its context. As a mere override, it would be sent the credentials of another cluster.
func byServer(s Settings) (Settings, error) {
	if s.ConfigPaths != nil {
		config, _, err := loadKubeconfigs(s.ConfigPaths)
		if err != nil {
			return s, err
		}
		s.Context = contextWith(config, *s.Host)
	}
	switch own := ownServer(); {
	case s.Context != "":
		s.Host = nil
	case own != "" && isSameServer(*s.Host, own):
		s.InCluster, s.Host, s.ConfigPaths = new(true), nil, nil
	case s.hasCredentials() || strings.HasPrefix(*s.Host, "http://"):
		s.ConfigPaths = nil
	default:
		return s, message.Errorf("no kubeconfig context has the server that {host} names; " +
			"add {config_path} with one that does, or {token} and {cluster_ca_certificate}")
	}
	return s, nil
}

// ownServer is the API server of the pod that this runs in, if that has a service account.
func ownServer() string {
	if server := podAPIServer(os.Getenv); server != "" && hasContent(podTokenFile) {
		return server
	}
	return ""
}

func usualKubeconfigs() []string {
	paths := slices.DeleteFunc(filepath.SplitList(os.Getenv("KUBECONFIG")), func(path string) bool { return path == "" })
	if len(paths) == 0 {
		return []string{"~/.kube/config"}
	}
	return paths
}

// unusualKubeconfig returns the one file in use, unless it is kubectl's too. Several cannot be named, as its flag takes one.
func unusualKubeconfig(files []string) string {
	if len(files) != 1 {
		return ""
	}
	used, usual := absolute(files[0]), usualKubeconfigs()
	if first, _ := expandHome(usual[0]); absolute(first) == used {
		return ""
	}
	return used
}

func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}

func hasContent(path string) bool {
	path, _ = expandHome(path)
	file, err := os.Stat(path)
	return err == nil && (file.Size() > 0 || file.Mode()&fs.ModeNamedPipe != 0)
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
		paths = usualKubeconfigs()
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
		add("--kubeconfig", absolute(path))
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
