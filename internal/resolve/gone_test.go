package resolve

import (
	"fmt"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube/kubetest"
)

func TestLeftovers(t *testing.T) {
	const networking = "networking.k8s.io/v1"
	objects := kubetest.New(
		service("inside, labels: {app: web}", "type: ClusterIP"),
		service("nlb, labels: {app: web}", "type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb"),
		service("other/edge-proxy, "+ownedBy("Gateway", "edge"), "type: LoadBalancer"),
		object("gateway.networking.k8s.io/v1", "Gateway", `other/edge, deletionTimestamp: "2026-01-01T00:00:00Z"`, "spec: {gatewayClassName: alb}"),
		object(networking, "Ingress", "annotated, annotations: {kubernetes.io/ingress.class: alb}", "spec: {}"),
		object(networking, "Ingress", "classless", "spec: {}"),
		object(networking, "Ingress", "named", "spec: {ingressClassName: nginx}"),
		object(networking, "IngressClass", `/nginx, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}`, "spec: {}"),
	)
	for scope, want := range map[Scope]string{
		{Namespace: "shop"}:                  "not being deleted [Service shop/nlb Ingress shop/annotated Ingress shop/classless Ingress shop/named]",
		{Namespace: "other"}:                 "being deleted [Service other/edge-proxy Gateway other/edge]",
		{Selector: "app=web"}:                "not being deleted [Service shop/nlb]",
		{Class: "service.k8s.aws/nlb"}:       "not being deleted [Service shop/nlb]",
		{Class: "alb"}:                       "not being deleted [Ingress shop/annotated Gateway other/edge]",
		{Class: "nginx"}:                     "not being deleted [Ingress shop/classless Ingress shop/named]",
		{Namespace: "other", Class: "nginx"}: "[]",
	} {
		left, problem := Leftovers(objects, scope)
		got := fmt.Sprint(left)
		if problem != nil {
			got = string(problem.Code) + " " + got
		}
		if got != want {
			t.Errorf("%+v:\n got %s\nwant %s", scope, got, want)
		}
	}
}
