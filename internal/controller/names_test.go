package controller

import (
	"testing"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func TestAWSLoadBalancer(t *testing.T) {
	for name, want := range map[string]AWSLoadBalancer{
		"a1b2c3-1234567890.us-east-1.elb.amazonaws.com":                     {"a1b2c3", "us-east-1", "Z35SXDOTRQ7X7K"},
		"dualstack.internal-k8s-shop-web-12-99.eu-west-1.elb.amazonaws.com": {"k8s-shop-web-12", "eu-west-1", "Z32O12XQLNTSW2"},
		"k8s-a-b-0123456789abcdef.elb.us-west-2.amazonaws.com":              {"k8s-a-b", "us-west-2", "Z18D5FSROUN65G"},
		"us-west-2a.web-0123456789abcdef.elb.us-west-2.amazonaws.com":       {"web", "us-west-2", "Z18D5FSROUN65G"},
		"web-1.cn-north-1.elb.amazonaws.com.cn":                             {"web", "cn-north-1", "Z1GDH35T77C1KE"},
		"web-0123456789abcdef.elb.us-gov-west-1.amazonaws.com":              {"web", "us-gov-west-1", "ZMG1MZ2THAWF1"},
		"internal-web-1.eusc-de-east-1.elb.amazonaws.eu":                    {"web", "eusc-de-east-1", ""},
		"web-1.eusc-de-east-1.elb.amazonaws.eu.cn":                          {},
		"web-1.xx-moon-9.elb.amazonaws.com":                                 {"web", "xx-moon-9", ""},
		"web-1.us-east-1.elb.amazonaws.com.example.org":                     {},
		"ec2-1-2-3-4.us-east-2.compute.amazonaws.com":                       {},
	} {
		if got, ok := ParseELB(endpoint.ParseAddresses(name)[0]); got != want || ok != (want.Name != "") {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, ok, want)
		}
	}
}
