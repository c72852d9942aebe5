package endpoint

import "net/netip"

// Exposure says who can reach an address.
type Exposure string

// The exposures.
const (
	Public          Exposure = "public"
	Internal        Exposure = "internal"
	UnknownExposure Exposure = "unknown"
)

// sharedRange is RFC 6598's, which clouds use for private networks.
var sharedRange = netip.MustParsePrefix("100.64.0.0/10")

// Exposure judges an address without looking it up, so a hostname is unknown.
func (a Address) Exposure() Exposure {
	switch {
	case a.IsLoopback(), a.ip.IsPrivate(), a.ip.IsLinkLocalUnicast(), sharedRange.Contains(a.ip):
		return Internal
	case a.IsIP():
		return Public
	}
	return UnknownExposure
}

// ExposureOf judges a set of addresses: one public address makes it public,
// and it is internal only when all of them are known to be.
func ExposureOf(addresses []Address) Exposure {
	if len(addresses) == 0 {
		return UnknownExposure
	}
	exposure := Internal
	for _, address := range addresses {
		switch address.Exposure() {
		case Public:
			return Public
		case UnknownExposure:
			exposure = UnknownExposure
		case Internal:
		}
	}
	return exposure
}

// IsOppositeOf reports whether one exposure is public and the other internal.
func (e Exposure) IsOppositeOf(other Exposure) bool {
	isKnown := func(one Exposure) bool { return one == Public || one == Internal }
	return isKnown(e) && isKnown(other) && e != other
}
