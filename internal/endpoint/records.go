package endpoint

import "slices"

// Records is what to put into DNS for an endpoint.
type Records struct {
	// Type and Values make one valid record set. RData is Values in zone-file form.
	Type   string
	Values []string
	RData  []string

	A, AAAA []string
	CNAME   string
}

// Records returns the endpoint's DNS records, or false when its address means nothing in a zone.
func (e Endpoint) Records() (Records, bool) {
	if e.Via == ViaCluster || e.Address.IsLoopback() {
		return Records{}, false
	}

	var records Records
	scope := e.recordScope()
	for _, address := range e.Addresses {
		switch {
		// A record that pointed one of the object's hosts at itself would be a loop.
		case address.IsLoopback(), slices.Contains(e.Names, address.String()):
		case slices.Contains(e.LeftOut, address):
		case !address.IsIP():
			if records.CNAME == "" || address == e.Address {
				records.CNAME = address.String()
			}
		case address.Exposure() != scope:
		case address.IP().Is4():
			records.A = append(records.A, address.String())
		default:
			records.AAAA = append(records.AAAA, address.String())
		}
	}

	switch {
	case len(records.A) > 0:
		records.Type = "A"
		records.Values = records.A
		records.RData = records.A
	case len(records.AAAA) > 0:
		records.Type = "AAAA"
		records.Values = records.AAAA
		records.RData = records.AAAA
	case records.CNAME != "":
		records.Type = "CNAME"
		records.Values = []string{records.CNAME}
		records.RData = []string{records.CNAME + "."}
	}
	return records, records.Type != ""
}

// Missing returns the IP addresses that a record could hold, and that are not among its values.
func (e Endpoint) Missing(values []string) []Address {
	e.LeftOut = nil
	complete, _ := e.Records()
	return ParseAddresses(slices.DeleteFunc(slices.Concat(complete.A, complete.AAAA), func(value string) bool {
		return slices.Contains(values, value)
	})...)
}

// recordScope keeps the records on the same side of the firewall as the address that answered.
func (e Endpoint) recordScope() Exposure {
	if e.Address.IsIP() {
		return e.Address.Exposure()
	}
	if e.Exposure == Public || ExposureOf(e.Addresses) == Public {
		return Public
	}
	return Internal
}
