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
		"100.100.100.200", "::ffff:100.100.100.200", "168.63.129.16", "fd20:ce::254",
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
