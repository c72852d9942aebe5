package endpoint

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
)

// elbZones has a row per region: the Route 53 zone of classic and application balancers, then of network balancers.
//
//go:embed elb-zones.csv
var elbZones string

// AWSLoadBalancer is what a Route 53 alias record needs to know about an ELB.
type AWSLoadBalancer struct {
	Name   string
	Region string
	// ZoneID is empty for a region that the table does not have.
	ZoneID string
}

const (
	elbLabel  = `(?:internal-)?([a-z0-9-]+)-[a-z0-9]+`
	awsRegion = `([a-z]+(?:-[a-z]+)+-[0-9]+)`
	awsSuffix = `\.amazonaws\.com(?:\.cn)?$`
)

// elbForms are in the order of the zone columns of elbZones.
var elbForms = []*regexp.Regexp{
	regexp.MustCompile(`^(?:dualstack\.)?` + elbLabel + `\.` + awsRegion + `\.elb` + awsSuffix),
	regexp.MustCompile(`^(?:[a-z0-9-]+\.)?` + elbLabel + `\.elb\.` + awsRegion + awsSuffix),
}

// AWSLoadBalancer parses the address as an ELB's hostname.
func (a Address) AWSLoadBalancer() (AWSLoadBalancer, bool) {
	for column, form := range elbForms {
		match := form.FindStringSubmatch(a.name)
		if match == nil {
			continue
		}
		balancer := AWSLoadBalancer{Name: match[1], Region: match[2]}
		for row := range strings.Lines(elbZones) {
			if zones, ok := strings.CutPrefix(strings.TrimSpace(row), balancer.Region+","); ok {
				balancer.ZoneID = strings.Split(zones, ",")[column]
			}
		}
		return balancer, true
	}
	return AWSLoadBalancer{}, false
}

// balancerDomains are where clouds other than AWS name their balancers.
var balancerDomains = []string{
	".cloudapp.azure.com", ".alb.azure.com", ".lb.appdomain.cloud",
	".alb.aliyuncs.com", ".nlb.aliyuncs.com", ".alb.aliyuncsslb.com", ".nlb.aliyuncsslb.com",
}

// IsCloudBalancerName reports whether a cloud publishes this name, often before it resolves.
func (a Address) IsCloudBalancerName() bool {
	_, isELB := a.AWSLoadBalancer()
	return isELB || slices.ContainsFunc(balancerDomains, func(domain string) bool {
		return strings.HasSuffix(a.name, domain)
	})
}
