package endpoint

import (
	"reflect"
	"testing"
)

func TestURLText(t *testing.T) {
	for want, url := range map[string]URL{
		"https://shop.example.com/api":   {"https", "shop.example.com", 443, "/api"},
		"http://shop.example.com:443":    {"http", "shop.example.com", 443, ""},
		"http://[2001:db8::80]":          {"http", "2001:db8::80", 80, ""},
		"postgres://[2001:db8::1]:5432":  {"postgres", "2001:db8::1", 5432, ""},
		"http://a/$(id)%20%3F%23":        {"http", "a", 80, EncodePath("/$(id) ?#")},
		"http://a/caf%C3%A9/a%20b/10%25": {"http", "a", 80, EncodePath("/café/a%20b/10%")},
	} {
		if got := url.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if back := ParseURL(want); back != url {
			t.Errorf("%s parses to %#v", want, back)
		}
	}
}

func TestRecords(t *testing.T) {
	one := func(text string) []string { return []string{text} }
	all := []string{"203.0.113.1", "10.0.0.1", "2001:db8::1", "lb.example.com"}
	for name, c := range map[string]struct {
		chosen string
		all    []string
		via    Via
		want   Records
	}{
		"public":  {"203.0.113.1", all, ViaLoadBalancer, Records{"A", one("203.0.113.1"), one("203.0.113.1"), one("203.0.113.1"), one("2001:db8::1"), "lb.example.com"}},
		"private": {"10.0.0.1", all, ViaLoadBalancer, Records{"A", one("10.0.0.1"), one("10.0.0.1"), one("10.0.0.1"), nil, "lb.example.com"}},
		"public IPv6 beside private IPv4": {
			"2001:db8::1", all[1:3], ViaLoadBalancer, Records{"AAAA", one("2001:db8::1"), one("2001:db8::1"), nil, one("2001:db8::1"), ""},
		},
		"one of two names": {"b.test", []string{"a.test", "b.test"}, ViaLoadBalancer, Records{"CNAME", one("b.test"), one("b.test."), nil, nil, "b.test"}},
		"loopback":         {"localhost", one("localhost"), ViaLoadBalancer, Records{}},
		"in-cluster":       {"10.96.0.9", one("10.96.0.9"), ViaCluster, Records{}},
		"its own host":     {"shop.test", one("shop.test"), ViaLoadBalancer, Records{}},
	} {
		got, ok := Endpoint{Via: c.via, Address: address(t, c.chosen), Addresses: ParseAddresses(c.all...), Names: one("shop.test")}.Records()
		if !reflect.DeepEqual(got, c.want) || ok != (c.want.Type != "") {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, ok, c.want)
		}
	}
}
