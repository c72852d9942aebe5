//go:build linux

package testcluster

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"

	"github.com/vishvananda/netlink"
)

// The sandbox's addresses. All lead to this machine or to nowhere.
const (
	ResolverIP = "127.0.0.53"
	// NodeIP is the address of the node "node-1". The eight after it can be other nodes'.
	NodeIP    = "192.168.77.1"
	TraefikIP = "198.51.100.80"
	// IPv6 is a public IPv6 address to listen on.
	IPv6 = "2001:db8::7"
	// Packets to these are dropped without an answer.
	SilentPublicIP  = "192.0.2.1"
	SilentPrivateIP = "10.99.0.1"

	nodeRange    = "192.168.77.0/24"
	serviceRange = "10.96.0.0/16"
	publicRange  = "198.18.0.0/16"
	privateRange = "10.77.0.0/16"
)

var allocated atomic.Uint32

// PublicIP returns an unused address that counts as public.
func PublicIP() string { return nextIn(publicRange) }

// PrivateIP returns an unused private address.
func PrivateIP() string { return nextIn(privateRange) }

func nextIn(prefix string) string {
	n, ip := allocated.Add(1), netip.MustParsePrefix(prefix).Addr().As4()
	ip[2], ip[3] = byte(n/250), byte(n%250+1)
	return netip.AddrFrom4(ip).String()
}

func buildNetwork() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	wire := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "wire"}, PeerName: "nowhere"}
	if err := netlink.LinkAdd(wire); err != nil {
		return err
	}
	errs := []error{netlink.LinkSetUp(loopback), netlink.LinkSetUp(wire), netlink.LinkSetUp(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: wire.PeerName}})}
	for host := 1; host <= 9; host++ {
		errs = append(errs, netlink.AddrAdd(wire, &netlink.Addr{IPNet: cidr(fmt.Sprintf("192.168.77.%d/24", host))}))
	}
	// Without IPv6 in the kernel, only the tests that need it fail.
	_ = netlink.AddrAdd(loopback, &netlink.Addr{IPNet: cidr(IPv6 + "/128")})
	for _, ours := range []string{publicRange, privateRange, TraefikIP + "/32"} {
		errs = append(errs, netlink.RouteAdd(&netlink.Route{
			Dst: cidr(ours), LinkIndex: loopback.Attrs().Index, Type: syscall.RTN_LOCAL, Table: syscall.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
		}))
	}

	// Nothing has the gateway's hardware address, so what kube-proxy does not redirect is lost.
	gateway := net.ParseIP("192.168.77.254")
	errs = append(errs, netlink.NeighAdd(&netlink.Neigh{
		LinkIndex: wire.Index, IP: gateway, HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1}, State: netlink.NUD_PERMANENT,
	}))
	for _, lost := range []string{serviceRange, "192.0.2.0/24", "10.99.0.0/16"} {
		errs = append(errs, netlink.RouteAdd(&netlink.Route{Dst: cidr(lost), LinkIndex: wire.Index, Gw: gateway}))
	}
	return errors.Join(errs...)
}

func cidr(text string) *net.IPNet {
	prefix := netip.MustParsePrefix(text)
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

// RouteTo makes an address whose packets were dropped lead to this machine, as when a firewall opens.
func RouteTo(ip string) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{
		Dst: cidr(ip + "/32"), LinkIndex: loopback.Attrs().Index, Type: syscall.RTN_LOCAL, Table: syscall.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
	})
}
