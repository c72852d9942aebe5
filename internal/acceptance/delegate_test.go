//go:build acceptance

package acceptance

import (
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/testcluster"
)

func TestASetOfVirtualServicesFindsADelegateWithoutItsLabel(t *testing.T) {
	w := newWorld(t)
	w.Apply(`{apiVersion: v1, kind: Service, metadata: {name: gateway, labels: {istio: %s}},
  spec: {type: LoadBalancer, selector: {istio: %[1]s}, ports: [{name: http2, port: 80}]}}
---
{apiVersion: networking.istio.io/v1, kind: Gateway, metadata: {name: edge},
  spec: {selector: {istio: %[1]s}, servers: [{port: {number: 80, name: http, protocol: HTTP}, hosts: [%[2]s]}]}}
---
{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: api}, spec: {http: [{route: [{destination: {host: web}}]}]}}
---
{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: root, labels: {app: shop}},
  spec: {hosts: [%[2]s], gateways: [edge], http: [{match: [{uri: {prefix: /api}}], delegate: {name: api}}]}}`, w.Name, w.host("shop"))
	w.backend("web", "ClusterIP")
	w.Publish("gateway", testcluster.PublicIP())
	c := w.cli(w.provider() + w.block(`data "k8sreach_endpoint_set" "all"`,
		`kind = "VirtualService"; selector = "app=shop"; until = "backends"; timeout = "0s"`))
	c.apply()
	c.has("all", values{"endpoints.%": "1", "endpoints.root.url": "http://" + w.host("shop") + "/api"})
}
