package controller

import (
	"strings"
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// settings reads "key=value" pairs, where "~/" abbreviates the usual prefix.
func settings(text string) Settings {
	all := Settings{}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(text, "~/", beta)) {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

func TestRequestedExposure(t *testing.T) {
	for text, want := range map[string]endpoint.Exposure{
		"unrelated=true":                                                   "",
		"~/aws-load-balancer-internal=0.0.0.0/0":                           endpoint.Internal,
		"~/aws-load-balancer-internal=False":                               endpoint.Internal,
		"~/aws-load-balancer-internal=false":                               endpoint.Public,
		"class=service.k8s.aws/nlb ~/aws-load-balancer-internal=0.0.0.0/0": endpoint.UnknownExposure,
		"class=service.k8s.aws/nlb ~/aws-load-balancer-internal=False":     endpoint.Public,
		"class=service.k8s.aws/nlb ~/aws-load-balancer-internal=true ~/aws-load-balancer-scheme=internet-facing": endpoint.Public,
		"class=eks.amazonaws.com/nlb ~/aws-load-balancer-internal=true":                                          "",
		"class=eks.amazonaws.com/nlb ~/aws-load-balancer-scheme=internal":                                        endpoint.Internal,
		"alb.ingress.kubernetes.io/scheme=internal":                                                              endpoint.Internal,
		"class=networking.gke.io/l4-regional-internal-legacy":                                                    endpoint.Internal,
		"class=networking.gke.io/l4-regional-external cloud.google.com/load-balancer-type=Internal":              endpoint.Public,
		"networking.gke.io/load-balancer-type=External cloud.google.com/load-balancer-type=Internal":             endpoint.Public,
		"cloud.google.com/load-balancer-type=internal":                                                           endpoint.Internal,
		"class=gce-internal":                              endpoint.Internal,
		"class=gke-l7-rilb-mc":                            endpoint.Internal,
		"class=gke-l7-cross-regional-internal-managed-mc": endpoint.Internal,
		"class=gke-l7-gxlb":                               endpoint.Public,
		"~/azure-load-balancer-internal=true":             endpoint.Internal,
		"~/azure-load-balancer-internal=True":             endpoint.Public,
		"appgw.ingress.kubernetes.io/use-private-ip=true": endpoint.Internal,
		"~/oci-load-balancer-internal=1":                  endpoint.Internal,
		"oci.oraclecloud.com/load-balancer-type=NLB ~/oci-load-balancer-internal=true":                       "",
		"oci.oraclecloud.com/load-balancer-type=nlb oci-network-load-balancer.oraclecloud.com/internal=true": endpoint.Internal,
		"~/alicloud-loadbalancer-address-type=intranet":                                                      endpoint.Internal,
		"~/alibaba-cloud-loadbalancer-address-type=Intranet":                                                 endpoint.UnknownExposure,
		"class=alibabacloud.com/nlb ~/alibaba-cloud-loadbalancer-address-type=Intranet":                      endpoint.Internal,
		"~/alibaba-cloud-loadbalancer-address-type=internet ~/alicloud-loadbalancer-address-type=intranet":   endpoint.Public,
		"alb.ingress.kubernetes.io/address-type=intranet":                                                    endpoint.Internal,
		"~/do-loadbalancer-network=INTERNAL":                                                                 endpoint.Internal,
		"load-balancer.hetzner.cloud/disable-public-network=true":                                            endpoint.Internal,
		"~/openstack-internal-load-balancer=true":                                                            endpoint.Internal,
		"service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type=private":                             endpoint.Internal,
		"service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type=public":                              endpoint.Public,
		"~/scw-loadbalancer-private=true":                                                                    endpoint.Internal,
		"~/aws-load-balancer-scheme=internet-facing ~/azure-load-balancer-internal=true":                     endpoint.Internal,
	} {
		if got, _ := settings(text).Requested(); got.Asks != want {
			t.Errorf("%s asks for %q, want %q", text, got.Asks, want)
		}
	}
}

func TestRemarks(t *testing.T) {
	for text, want := range map[string]string{
		"class=service.k8s.aws/nlb ~/aws-load-balancer-scheme=internal": "",
		"class=service.k8s.aws/nlb ~/aws-load-balancer-scheme=private":  "is not a value that its controller accepts",
		"~/aws-load-balancer-scheme=internal":                           "in-tree controller handles the Service",
		"~/aws-load-balancer-internal=0.0.0.0/0":                        "is deprecated",
		"~/aws-load-balancer-type=nlb-ip":                               "is deprecated",
		"~/azure-load-balancer-internal=True":                           `must be exactly "true"`,
	} {
		if got := message.Join(" ", settings(text).Remarks()...).String(); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
