package controller

import (
	"slices"
	"strings"
)

// IsSuccessEvent reports the reasons by which balancer controllers take back their earlier warnings.
func IsSuccessEvent(reason string) bool {
	return slices.Contains([]string{
		"EnsuredLoadBalancer", "SuccessfullyReconciled", "IPChanged", "IPAllocated", "nodeAssigned",
	}, reason)
}

// IsReminderEvent reports warnings that keep nothing from working, such as MetalLB's of a deprecated annotation.
func IsReminderEvent(reason string) bool { return reason == "deprecatedAnnotation" }

// IsBalancerFinalizer reports the finalizers by which a controller takes a Service on.
func IsBalancerFinalizer(name string) bool {
	parts := []string{
		"load-balancer", "service.k8s.aws/", "eks.amazonaws.com/", "gke.networking.io/", "service.k8s.alibaba/",
	}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}
