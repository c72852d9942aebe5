package endpoint

import (
	"strings"
	"testing"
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
	for text, want := range map[string]Exposure{
		"unrelated=true":                                                   "",
		"~/aws-load-balancer-internal=0.0.0.0/0":                           Internal,
		"~/aws-load-balancer-internal=False":                               Internal,
		"~/aws-load-balancer-internal=false":                               Public,
		"class=service.k8s.aws/nlb ~/aws-load-balancer-internal=0.0.0.0/0": UnknownExposure,
		"class=service.k8s.aws/nlb ~/aws-load-balancer-internal=False":     Public,
		"class=service.k8s.aws/nlb ~/aws-load-balancer-internal=true ~/aws-load-balancer-scheme=internet-facing": Public,
		"class=eks.amazonaws.com/nlb ~/aws-load-balancer-internal=true":                                          "",
		"class=eks.amazonaws.com/nlb ~/aws-load-balancer-scheme=internal":                                        Internal,
		"alb.ingress.kubernetes.io/scheme=internal":                                                              Internal,
		"class=networking.gke.io/l4-regional-internal-legacy":                                                    Internal,
		"class=networking.gke.io/l4-regional-external cloud.google.com/load-balancer-type=Internal":              Public,
		"networking.gke.io/load-balancer-type=External cloud.google.com/load-balancer-type=Internal":             Public,
		"cloud.google.com/load-balancer-type=internal":                                                           Internal,
		"class=gce-internal":                              Internal,
		"class=gke-l7-rilb-mc":                            Internal,
		"class=gke-l7-cross-regional-internal-managed-mc": Internal,
		"class=gke-l7-gxlb":                               Public,
		"~/azure-load-balancer-internal=true":             Internal,
		"~/azure-load-balancer-internal=True":             Public,
		"appgw.ingress.kubernetes.io/use-private-ip=true": Internal,
		"~/oci-load-balancer-internal=1":                  Internal,
		"oci.oraclecloud.com/load-balancer-type=NLB ~/oci-load-balancer-internal=true":                       "",
		"oci.oraclecloud.com/load-balancer-type=nlb oci-network-load-balancer.oraclecloud.com/internal=true": Internal,
		"~/alicloud-loadbalancer-address-type=intranet":                                                      Internal,
		"~/alibaba-cloud-loadbalancer-address-type=Intranet":                                                 UnknownExposure,
		"class=alibabacloud.com/nlb ~/alibaba-cloud-loadbalancer-address-type=Intranet":                      Internal,
		"~/alibaba-cloud-loadbalancer-address-type=internet ~/alicloud-loadbalancer-address-type=intranet":   Public,
		"alb.ingress.kubernetes.io/address-type=intranet":                                                    Internal,
		"~/do-loadbalancer-network=INTERNAL":                                                                 Internal,
		"load-balancer.hetzner.cloud/disable-public-network=true":                                            Internal,
		"~/openstack-internal-load-balancer=true":                                                            Internal,
		"service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type=private":                             Internal,
		"service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type=public":                              Public,
		"~/scw-loadbalancer-private=true":                                                                    Internal,
		"~/aws-load-balancer-scheme=internet-facing ~/azure-load-balancer-internal=true":                     Internal,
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
		if got := strings.Join(settings(text).Remarks(), " "); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
