//go:build linux

package testcluster

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// traefikFlags have Traefik read a set of CRDs.
var traefikFlags = map[string][]string{
	"traefik": {"--providers.kubernetescrd.allowemptyservices=true"},
	// A TCPRoute takes a whole port.
	"gateway-api-experimental": {
		"--providers.kubernetesgateway.experimentalchannel=true", "--entrypoints.tcp-0.address=" + TraefikIP + ":9000",
		"--entrypoints.tcp-1.address=" + TraefikIP + ":9001", "--entrypoints.tcp-2.address=" + TraefikIP + ":9002",
		"--entrypoints.tcp-3.address=" + TraefikIP + ":9003",
	},
}

// crdManifests returns a set of CRDs. The Gateway API's are the real ones, which "make tools" copies from its module
// into .tools/crds. The others are stand-ins without a schema.
func crdManifests(name string) ([]string, error) {
	switch name {
	case "traefik":
		// Traefik waits until it can list them all.
		return schemaless("traefik.io", "v1alpha1", "IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP",
			"ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService"), nil
	case "istio":
		return schemaless("networking.istio.io", "v1", "Gateway", "VirtualService", "DestinationRule"), nil
	case "knative":
		return append(schemaless("serving.knative.dev", "v1", "Service", "Revision"),
			schemaless("autoscaling.internal.knative.dev", "v1alpha1", "PodAutoscaler")...), nil
	case "openshift":
		return schemaless("route.openshift.io", "v1", "Route"), nil
	}
	files, _ := filepath.Glob(InRepository(".tools", "crds", name, "*.yaml"))
	if len(files) == 0 {
		return nil, fmt.Errorf("the CRDs of %s are missing (run make tools)", name)
	}
	var manifests []string
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, string(manifest))
	}
	return manifests, nil
}

func schemaless(group, version string, kinds ...string) (manifests []string) {
	for _, kind := range kinds {
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
  spec: {group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s}, versions: [{name: %[4]s, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			kube.Plural(kind), group, kind, version))
	}
	return manifests
}
