package cluster

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster/pki"
)

const kubeconfig = `current-context: dev
contexts: [{name: dev, context: {cluster: dev, user: dev}}, {name: prod, context: {cluster: prod, user: prod}}]
clusters: [{name: dev, cluster: {server: "https://dev.test", certificate-authority: ca.pem}}, {name: prod, cluster: {server: "https://prod.test"}}]
users: [{name: dev, user: {token: dev-secret}}, {name: prod, user: {exec: {command: login}}}]
`

func TestProfiles(t *testing.T) {
	dir, ca := t.TempDir(), pki.NewCA("ca")
	file := func(name, content string) []string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return []string{path}
	}
	file("ca.pem", "\ufeff"+ca.CertificatePEM)
	paths, client := file("config", kubeconfig), ca.Issue("client")
	inFile := "KUBE_CONFIG_PATH=" + paths[0]
	for name, c := range map[string]struct {
		arguments       Settings
		variables, want string
	}{
		"nothing":                  {variables: "KUBECONFIG=" + paths[0] + " KUBERNETES_SERVICE_HOST=a KUBERNETES_SERVICE_PORT=1", want: "no cluster is configured"},
		"the file":                 {variables: inFile, want: "https://dev.test ca token=dev-secret"},
		"a list of files":          {variables: "KUBE_CONFIG_PATHS=" + file("first", "current-context: prod")[0] + string(os.PathListSeparator) + paths[0], want: "https://prod.test exec=login"},
		"variables beat the file":  {variables: inFile + " KUBE_HOST=other.test KUBE_TOKEN=env KUBE_INSECURE=true", want: "https://other.test insecure token=env"},
		"arguments beat variables": {arguments: Settings{Context: "dev", Token: "arg"}, variables: inFile + " KUBE_CTX=prod KUBE_TOKEN=env", want: "https://dev.test ca token=arg"},
		"another user and cluster": {variables: inFile + " KUBE_CTX_AUTH_INFO=prod KUBE_CTX_CLUSTER=prod", want: "https://prod.test exec=login"},
		"exec beats a token":       {arguments: Settings{Exec: &Exec{Command: "mine"}}, variables: inFile + " KUBE_TOKEN=env", want: "https://dev.test ca exec=mine"},
		"halves combine":           {arguments: Settings{Host: new("a.test"), Username: "me"}, variables: "KUBE_PASSWORD=pw KUBE_TOKEN=env", want: "https://a.test basic=me:pw"},
		"a host beats in_cluster":  {arguments: Settings{Host: new("a.test")}, variables: "KUBE_IN_CLUSTER=true", want: "https://a.test"},
		"two ways":                 {variables: inFile + " KUBE_IN_CLUSTER=1", want: "in_cluster conflicts"},
		"an empty host":            {arguments: Settings{Host: new("")}, variables: inFile + " KUBE_HOST=other.test", want: "host is empty"},
		"an empty list":            {arguments: Settings{ConfigPaths: []string{}}, variables: inFile, want: "config_paths is empty"},
		"a missing file in a list": {arguments: Settings{ConfigPaths: append([]string{filepath.Join(dir, "gone")}, paths...)}, want: "cannot read the kubeconfig"},
		"content for a path":       {arguments: Settings{ConfigPaths: []string{kubeconfig}}, want: "holds a kubeconfig's content"},
		"an empty file":            {arguments: Settings{ConfigPaths: file("empty", "")}, want: "has no clusters, users or contexts"},
		"no current context":       {arguments: Settings{ConfigPaths: file("undecided", kubeconfig[21:])}, want: "selects no cluster; set config_context to one of its contexts: dev, prod"},
		"a repeated user":          {arguments: Settings{ConfigPaths: file("twice", strings.ReplaceAll(kubeconfig, "name: prod, user", "name: dev, user"))}, want: `duplicate name "dev"`},
		"a bad flag":               {variables: "KUBE_INSECURE=maybe", want: "KUBE_INSECURE must be true or false"},
		"a password in the host":   {arguments: Settings{Host: new("https://me:dev-secret@a.test")}, want: "must not contain credentials"},
		"half a pair":              {arguments: Settings{Host: new("a.test"), ClientKey: client.KeyPEM}, want: "must be given together"},
		"a wrong pair":             {arguments: Settings{Host: new("a.test"), ClientKey: ca.KeyPEM, ClientCertificate: client.CertificatePEM}, want: "are not a pair"},
	} {
		variables, _ := url.ParseQuery(strings.ReplaceAll(c.variables, " ", "&"))
		got, err := describe(loadProfile(c.arguments, variables.Get))
		if (err == nil && got != c.want) || (err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "dev-secret"))) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func describe(p profile, err error) (string, error) {
	if err != nil {
		return "", err
	}
	server, err := p.serverURL()
	words := []string{fmt.Sprint(server)}
	add := func(present bool, word string) {
		if present {
			words = append(words, word)
		}
	}
	add(len(p.server.CertificateAuthorityData) > 0, "ca")
	add(p.server.InsecureSkipTLSVerify, "insecure")
	add(p.user.Token != "", "token="+p.user.Token)
	add(p.user.Username != "", "basic="+p.user.Username+":"+p.user.Password)
	if p.user.Exec != nil {
		words = append(words, "exec="+p.user.Exec.Command)
	}
	return strings.Join(words, " "), err
}

func TestNamesFromTheClusterStayInTheirPlace(t *testing.T) {
	server, _ := url.Parse("https://rancher.test/k8s/clusters/c-1")
	ref := kube.Ref{Resource: kube.Services.Resource, Namespace: "shop", Key: "../secrets/a,b"}
	for verb, want := range map[string]string{
		"get":  "/k8s/clusters/c-1/api/v1/namespaces/shop/services/%2E%2E%2Fsecrets%2Fa%2Cb",
		"list": "/k8s/clusters/c-1/api/v1/namespaces/shop/services?fieldSelector=metadata.name%3D..%2Fsecrets%2Fa%5C%2Cb",
	} {
		r := request{verb: verb, ref: ref}
		if verb == "list" {
			r.query = selectors(ref)
		}
		if got := r.url(server); got != "https://rancher.test"+want {
			t.Errorf("%s: got %s", verb, got)
		}
	}
}
