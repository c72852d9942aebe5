package endpoint

import (
	"slices"
	"testing"
)

func address(t *testing.T, text string) Address {
	t.Helper()
	parsed, ok := ParseAddress(text)
	if !ok {
		t.Fatalf("%q is no address", text)
	}
	return parsed
}

func TestParseAddressesOrdersAndCleans(t *testing.T) {
	got := Strings(ParseAddresses(
		"LB.Example.com.", "localhost", "fd00::1", "10.0.0.1", "2001:DB8::1", "203.0.113.10", "::ffff:203.0.113.9", "203.0.113.9", "127.0.0.1",
		// None of these is an endpoint.
		"", "0.0.0.0", "::", "224.0.0.1", "255.255.255.255", "169.254.169.254", "::ffff:169.254.169.254", "fe80::1", "fd00:ec2::254", "2001:db8::1%eth0",
		"2852039166", "0xa9fea9fe", "010.0.0.1", "a b", "a/b", "user@host", "*.example.com", "a..b",
	))
	want := []string{"203.0.113.9", "203.0.113.10", "10.0.0.1", "127.0.0.1", "2001:db8::1", "fd00::1", "lb.example.com", "localhost"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestExposureOf(t *testing.T) {
	for _, c := range []struct {
		want  Exposure
		texts []string
	}{
		{Internal, []string{"10.1.1.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "100.127.255.255", "fd12::1", "127.0.0.1", "localhost"}},
		{Public, []string{"100.128.0.1"}},
		{Public, []string{"172.32.0.1"}},
		{Public, []string{"10.1.1.1", "2001:db8::1"}},
		{Public, []string{"lb.example.com", "203.0.113.1"}},
		{UnknownExposure, []string{"10.1.1.1", "internal-lb.example.com"}},
		{UnknownExposure, nil},
	} {
		if got := ExposureOf(ParseAddresses(c.texts...)); got != c.want {
			t.Errorf("%v is %s, want %s", c.texts, got, c.want)
		}
	}
}

func TestAWSLoadBalancer(t *testing.T) {
	for name, want := range map[string]AWSLoadBalancer{
		"a1b2c3-1234567890.us-east-1.elb.amazonaws.com":                     {"a1b2c3", "us-east-1", "Z35SXDOTRQ7X7K"},
		"dualstack.internal-k8s-shop-web-12-99.eu-west-1.elb.amazonaws.com": {"k8s-shop-web-12", "eu-west-1", "Z32O12XQLNTSW2"},
		"k8s-a-b-0123456789abcdef.elb.us-west-2.amazonaws.com":              {"k8s-a-b", "us-west-2", "Z18D5FSROUN65G"},
		"us-west-2a.web-0123456789abcdef.elb.us-west-2.amazonaws.com":       {"web", "us-west-2", "Z18D5FSROUN65G"},
		"web-1.cn-north-1.elb.amazonaws.com.cn":                             {"web", "cn-north-1", "Z1GDH35T77C1KE"},
		"web-0123456789abcdef.elb.us-gov-west-1.amazonaws.com":              {"web", "us-gov-west-1", "ZMG1MZ2THAWF1"},
		"web-1.xx-moon-9.elb.amazonaws.com":                                 {"web", "xx-moon-9", ""},
		"web-1.us-east-1.elb.amazonaws.com.example.org":                     {},
		"ec2-1-2-3-4.us-east-2.compute.amazonaws.com":                       {},
	} {
		if got, ok := address(t, name).AWSLoadBalancer(); got != want || ok != (want.Name != "") {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, ok, want)
		}
	}
}
