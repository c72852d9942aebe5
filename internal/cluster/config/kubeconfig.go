package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/textfile"
)

// readKubeconfigs takes the cluster and the user that the settings name from their files.
func (p *Profile) readKubeconfigs(s Settings) error {
	config, found, err := loadKubeconfigs(s.ConfigPaths)
	if err != nil {
		return err
	}
	files := strings.Join(found, ", ")
	p.files = found
	p.context = cmp.Or(s.Context, config.CurrentContext)
	context := &clientcmdapi.Context{}
	if p.context != "" {
		context, err = lookUp(files, "context", p.context, config.Contexts)
		if err != nil {
			return err
		}
	}

	p.Namespace = context.Namespace
	if name := cmp.Or(s.ContextCluster, context.Cluster); name != "" {
		server, err := lookUp(files, "cluster", name, config.Clusters)
		if err != nil {
			return err
		}
		p.Cluster = *server
	} else if s.Host == nil {
		return kube.NoClusterf("kubeconfig %s selects no cluster; "+
			"set {config_context} to one of its contexts: %s",
			files, names(config.Contexts))
	}
	if name := cmp.Or(s.ContextUser, context.AuthInfo); name != "" {
		user, err := lookUp(files, "user", name, config.AuthInfos)
		if err == nil {
			p.User = *user
		} else if !s.hasCredentials() {
			return err
		}
	}
	return nil
}

func lookUp[T any](files, kind, name string, entries map[string]*T) (*T, error) {
	if found := entries[name]; found != nil {
		return found, nil
	}
	return nil, kube.NoClusterf("kubeconfig %s has no %s %q; it has: %s", files, kind, name, names(entries))
}

func names[T any](entries map[string]*T) message.Text {
	return message.Or(message.List(slices.Sorted(maps.Keys(entries))), message.Textf("none"))
}

// loadKubeconfigs merges files as kubectl does: absent ones are passed over, and the first to define a name wins.
// clientcmd's own loader cannot read what Windows tools write, and its errors quote secrets.
func loadKubeconfigs(paths []string) (_ *clientcmdapi.Config, found []string, _ error) {
	merged := clientcmdapi.NewConfig()
	var absent []string
	for _, path := range slices.Backward(paths) {
		path, err := kubeconfigPath(path)
		if err != nil {
			return nil, nil, err
		}
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			absent = slices.Insert(absent, 0, path)
			continue
		}
		if err != nil {
			return nil, nil, message.Errorf("cannot read the kubeconfig: %s", err)
		}
		config, err := parseKubeconfig(path, data)
		if err != nil {
			return nil, nil, err
		}
		maps.Copy(merged.Clusters, config.Clusters)
		maps.Copy(merged.AuthInfos, config.AuthInfos)
		maps.Copy(merged.Contexts, config.Contexts)
		merged.CurrentContext = cmp.Or(config.CurrentContext, merged.CurrentContext)
		found = slices.Insert(found, 0, path)
	}
	switch {
	case len(paths) == 0:
		return nil, nil, kube.NoClusterf("{config_paths} is empty")
	case len(found) == 0:
		return nil, nil, kube.NoClusterf("cannot read the kubeconfig: no such file: %s", message.List(absent))
	case len(merged.Clusters)+len(merged.AuthInfos)+len(merged.Contexts) == 0:
		return nil, nil, kube.NoClusterf("kubeconfig %s has no clusters, users or contexts", message.List(found))
	}
	return merged, found, nil
}

func kubeconfigPath(path string) (string, error) {
	if strings.TrimSpace(path) == "" {
		return "", kube.NoClusterf("the kubeconfig path is empty")
	}
	if strings.Contains(path, "\n") || strings.HasPrefix(path, "{") {
		return "", message.Errorf("{config_path} holds a kubeconfig's content; it must be the path of a file")
	}
	return expandHome(path)
}

func parseKubeconfig(path string, data []byte) (*clientcmdapi.Config, error) {
	config, err := clientcmd.Load(textfile.Decode(data))
	if err != nil {
		return nil, message.Errorf("%s is not a valid kubeconfig: %s", path, parseFault(err))
	}
	for _, server := range config.Clusters {
		server.LocationOfOrigin = path
	}
	for _, user := range config.AuthInfos {
		user.LocationOfOrigin = path
	}
	return config, clientcmd.ResolveLocalPaths(config)
}

// quotableFault matches the parts of client-go's errors that cannot hold the
// file's content. For a repeated name, it would print every user's secrets.
var quotableFault = regexp.MustCompile(`yaml: line \d+: [^\n]*|yaml: [a-z -]+|duplicate name "[^"]*"|illegal base64 data|` +
	`cannot unmarshal \w+ into Go struct field [\w.-]+|no kind "[^"]*" is registered for version "[^"]*"`)

func parseFault(err error) string {
	return cmp.Or(quotableFault.FindString(err.Error()), "it is not a YAML or JSON document with clusters, users and contexts")
}

func expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, `~\`) {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", message.Errorf("cannot expand %s: %s", path, err)
	}
	return filepath.Join(home, path[1:]), nil
}
