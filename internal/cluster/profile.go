package cluster

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/textfile"
)

// loadProfile combines arguments, variables and files, in that order of precedence.
func loadProfile(arguments Settings, getenv func(string) string) (profile, error) {
	variables, err := settingsFromEnvironment(getenv)
	if err != nil {
		return profile{}, err
	}
	s := arguments.over(variables)

	var p profile
	switch {
	case isTrue(s.InCluster) && s.namesCluster():
		err = message.Errorf("{in_cluster} conflicts with {host} and {config_path}: name the cluster in one way")
	case isTrue(s.InCluster):
		p, err = profileFromPod(getenv)
	case s.ConfigPaths != nil:
		p, err = profileFromKubeconfig(s)
	case s.Host == nil:
		err = errNoCluster
	case arguments.Context != "":
		err = message.Errorf("{config_context} needs {config_path} or {config_paths}")
	}
	if err != nil {
		return profile{}, err
	}
	err = p.overrideUser(s)
	if err != nil {
		return profile{}, err
	}
	issuer := p.server
	p.overrideServer(s)
	// A host that is empty explains whatever else is wrong with settings that come from a deleted cluster.
	server, err := p.serverURL()
	if err != nil {
		return profile{}, err
	}
	err = p.readPEMs(s)
	if err != nil {
		return profile{}, err
	}
	err = p.protectFileCredentials(s, issuer, server)
	return p, err
}

func (p *profile) overrideServer(s Settings) {
	if s.Host != nil {
		// As in client-go, the file's tls-server-name belongs to the file's server.
		p.server.Server, p.server.TLSServerName = *s.Host, ""
	}
	if s.CACertificate != "" {
		p.server.CertificateAuthorityData, p.server.InsecureSkipTLSVerify = []byte(s.CACertificate), false
	}
	if s.Insecure != nil {
		p.server.InsecureSkipTLSVerify = *s.Insecure
	}
	if p.server.InsecureSkipTLSVerify {
		p.server.CertificateAuthority, p.server.CertificateAuthorityData = "", nil
	}
	p.server.TLSServerName = cmp.Or(s.TLSServerName, p.server.TLSServerName)
	p.server.ProxyURL = cmp.Or(s.ProxyURL, p.server.ProxyURL)
}

func (p *profile) overrideUser(s Settings) error {
	if !s.hasCredentials() {
		return p.useAuthProviderToken()
	}
	file := p.user
	// As in client-go, other credentials still act as the file's "as" says.
	p.user = clientcmdapi.AuthInfo{
		Token: s.Token, Impersonate: file.Impersonate, ImpersonateUID: file.ImpersonateUID,
		ImpersonateGroups: file.ImpersonateGroups, ImpersonateUserExtra: file.ImpersonateUserExtra,
	}
	if s.hasBasicAuth() {
		p.user.Username, p.user.Password = cmp.Or(s.Username, file.Username), cmp.Or(s.Password, file.Password)
	}
	if s.hasClientCertificate() {
		p.user.ClientCertificate = file.ClientCertificate
		p.user.ClientCertificateData = given(s.ClientCertificate, file.ClientCertificateData)
		p.user.ClientKey, p.user.ClientKeyData = file.ClientKey, given(s.ClientKey, file.ClientKeyData)
	}
	if s.Exec == nil {
		return nil
	}
	command, err := expandHome(s.Exec.Command)
	p.user.Exec = &clientcmdapi.ExecConfig{APIVersion: s.Exec.APIVersion, Command: command, Args: s.Exec.Args}
	for _, name := range slices.Sorted(maps.Keys(s.Exec.Env)) {
		p.user.Exec.Env = append(p.user.Exec.Env, clientcmdapi.ExecEnvVar{Name: name, Value: s.Exec.Env[name]})
	}
	return err
}

// useAuthProviderToken takes the saved token of a legacy auth-provider.
// Refreshing it would mean rewriting the user's kubeconfig.
func (p *profile) useAuthProviderToken() error {
	provider := p.user.AuthProvider
	if provider == nil {
		return nil
	}
	p.user.Token = cmp.Or(p.user.Token, provider.Config["id-token"])
	if p.user.Token == "" {
		return message.Errorf("the kubeconfig's auth-provider %q is not supported; use its exec plugin instead", provider.Name)
	}
	return nil
}

// sendsSecret reports whether requests carry a secret in a header.
func (p *profile) sendsSecret() bool {
	return p.user.Token != "" || p.user.TokenFile != "" || p.user.Password != "" || p.user.Exec != nil
}

func given(setting string, fallback []byte) []byte {
	if setting != "" {
		return []byte(setting)
	}
	return fallback
}

// readPEMs loads and checks the certificates now, so that an error can name its source.
func (p *profile) readPEMs(s Settings) error {
	for _, item := range []struct {
		argument             message.Text
		field, setting, file string
		data                 *[]byte
		isKey                bool
	}{
		{
			message.Textf("{cluster_ca_certificate}"), "certificate-authority",
			s.CACertificate, p.server.CertificateAuthority, &p.server.CertificateAuthorityData, false,
		},
		{
			message.Textf("{client_certificate}"), "client-certificate",
			s.ClientCertificate, p.user.ClientCertificate, &p.user.ClientCertificateData, false,
		},
		{message.Textf("{client_key}"), "client-key", s.ClientKey, p.user.ClientKey, &p.user.ClientKeyData, true},
	} {
		source, data := message.Textf("the kubeconfig's %s-data", item.field), *item.data
		var err error
		switch {
		case len(data) > 0 && item.setting != "":
			source = item.argument
		case len(data) > 0:
		case item.file != "":
			source = message.Textf("%s %s", item.field, item.file)
			data, err = os.ReadFile(item.file)
		default:
			continue
		}
		if err == nil {
			*item.data, err = textfile.PEM(data)
		}
		if err == nil && !item.isKey {
			_, err = textfile.Certificates(data)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return kube.NoClusterf("%s is unusable: %s", source, err)
		}
		if err != nil {
			return message.Errorf("%s is unusable: %s", source, err)
		}
	}

	certificate, key := p.user.ClientCertificateData, p.user.ClientKeyData
	if (len(certificate) == 0) != (len(key) == 0) {
		return message.Errorf("{client_certificate} and {client_key} must be given together")
	}
	if _, err := tls.X509KeyPair(certificate, key); len(key) > 0 && err != nil {
		return message.Errorf("{client_certificate} and {client_key} are not a pair: %s", err)
	}
	return nil
}

// serverURL parses the host, which is HTTPS unless it says otherwise.
func (p *profile) serverURL() (*url.URL, error) {
	host := strings.TrimSpace(p.server.Server)
	if host == "" {
		return nil, kube.NoClusterf("the cluster's host is empty; if it comes from another resource, that cluster may not exist")
	}
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	server, err := url.Parse(host)
	if err != nil || server.Hostname() == "" || (server.Scheme != "https" && server.Scheme != "http") {
		return nil, errors.New("the cluster's host is not a URL such as https://api.example.com:6443")
	}
	if server.User != nil {
		return nil, message.Errorf("the cluster's host must not contain credentials; use {username} and {password}")
	}
	return server, nil
}
