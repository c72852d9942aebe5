package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/textfile"
)

// profile is the server and the user to connect with.
type profile struct {
	context string
	server  clientcmdapi.Cluster
	user    clientcmdapi.AuthInfo
}

// profileFromKubeconfig picks the profile that the settings name from their files.
func profileFromKubeconfig(s Settings) (profile, error) {
	config, err := loadKubeconfigs(s.ConfigPaths)
	if err != nil {
		return profile{}, err
	}
	files := strings.Join(s.ConfigPaths, ", ")
	chosen := profile{context: cmp.Or(s.Context, config.CurrentContext)}
	context := &clientcmdapi.Context{}
	if chosen.context != "" {
		if context, err = entry(files, "context", chosen.context, config.Contexts); err != nil {
			return profile{}, err
		}
	}

	if name := cmp.Or(s.ContextCluster, context.Cluster); name != "" {
		server, err := entry(files, "cluster", name, config.Clusters)
		if err != nil {
			return profile{}, err
		}
		chosen.server = *server
	} else if s.Host == nil {
		return profile{}, fmt.Errorf("kubeconfig %s selects no cluster; set config_context to one of its contexts: %s", files, names(config.Contexts))
	}
	if name := cmp.Or(s.ContextUser, context.AuthInfo); name != "" {
		user, err := entry(files, "user", name, config.AuthInfos)
		if err == nil {
			chosen.user = *user
		} else if !s.hasCredentials() {
			return profile{}, err
		}
	}
	return chosen, nil
}

func entry[T any](files, kind, name string, entries map[string]*T) (*T, error) {
	if found := entries[name]; found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("kubeconfig %s has no %s %q; it has: %s", files, kind, name, names(entries))
}

func names[T any](entries map[string]*T) string {
	return cmp.Or(message.Printable(endpoint.Enumerate(slices.Sorted(maps.Keys(entries))), 1000), "none")
}

// loadKubeconfigs merges files as kubectl does: the first to define a name wins.
func loadKubeconfigs(paths []string) (*clientcmdapi.Config, error) {
	if len(paths) == 0 {
		return nil, errors.New("config_paths is empty")
	}
	merged := clientcmdapi.NewConfig()
	for _, path := range slices.Backward(paths) {
		config, err := loadKubeconfig(path)
		if err != nil {
			return nil, err
		}
		maps.Copy(merged.Clusters, config.Clusters)
		maps.Copy(merged.AuthInfos, config.AuthInfos)
		maps.Copy(merged.Contexts, config.Contexts)
		merged.CurrentContext = cmp.Or(config.CurrentContext, merged.CurrentContext)
	}
	return merged, nil
}

func loadKubeconfig(path string) (*clientcmdapi.Config, error) {
	if strings.TrimSpace(path) == "" {
		return nil, errors.New("the kubeconfig path is empty")
	}
	if strings.Contains(path, "\n") || strings.HasPrefix(path, "{") {
		return nil, errors.New("config_path holds a kubeconfig's content; it must be the path of a file")
	}
	path, err := expandHome(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	config, err := clientcmd.Load(textfile.Decode(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid kubeconfig: %s", path, parseFault(err))
	}
	if len(config.Clusters)+len(config.AuthInfos)+len(config.Contexts) == 0 && config.CurrentContext == "" {
		return nil, fmt.Errorf("kubeconfig %s has no clusters, users or contexts", path)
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
var quotableFault = regexp.MustCompile(`yaml: line \d+: [^\n]*|yaml: [a-z -]+|duplicate name "[^"]*"|illegal base64 data|cannot unmarshal \w+ into Go struct field [\w.-]+|no kind "[^"]*" is registered for version "[^"]*"`)

func parseFault(err error) string {
	return cmp.Or(quotableFault.FindString(err.Error()), "it is not a YAML or JSON document with clusters, users and contexts")
}

func expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, `~\`) {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot expand %s: %w", path, err)
	}
	return filepath.Join(home, path[1:]), nil
}
