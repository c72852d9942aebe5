package probe

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

// IsThisMachine reports whether a host leads to this machine's loopback or to an address of one of its interfaces.
func (p *Prober) IsThisMachine(ctx context.Context, host endpoint.Address) bool {
	ips := []endpoint.Address{host}
	if !host.IsIP() {
		ips, _ = p.Lookup(ctx, host, "")
	}
	return slices.ContainsFunc(ips, endpoint.Address.IsLoopback) || endpoint.Overlap(ips, interfaceAddresses())
}

// interfaceAddresses leaves the loopback interface out.
// A further address there is a virtual one that many machines share.
func interfaceAddresses() []endpoint.Address {
	var addresses []endpoint.Address
	interfaces, _ := net.Interfaces()
	for _, one := range interfaces {
		assigned, _ := one.Addrs()
		for _, address := range assigned {
			prefix, err := netip.ParsePrefix(address.String())
			if err == nil && one.Flags&net.FlagLoopback == 0 {
				addresses = append(addresses, endpoint.AddressOf(prefix.Addr()))
			}
		}
	}
	return addresses
}
