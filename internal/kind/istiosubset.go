package kind

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

var destinationRules = kube.Define[destinationRule](istioAPI, "DestinationRule", "destinationrules", kube.Namespaced).
	Or("v1beta1", "v1alpha3")

// destinationRule names the subsets of a Service's pods that a VirtualService can send requests to.
type destinationRule struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Host    string        `json:"host"`
		Subsets []istioSubset `json:"subsets"`
	} `json:"spec"`
}

type istioSubset struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// subsetUse is a rule's destination that names a subset.
type subsetUse struct {
	service endpoint.ObjectName
	name    string
}

// istioService returns the Service that a host in an object of a namespace names, if it names one.
func istioService(host, namespace string) (endpoint.ObjectName, bool) {
	parts := strings.Split(host, ".")
	if len(parts) == 1 {
		return endpoint.ObjectName{Namespace: namespace, Name: host}, true
	}
	return endpoint.ObjectName{Namespace: parts[1], Name: parts[0]}, len(parts) >= 3 && parts[2] == "svc"
}

// mayBeFor counts every wildcard, so that a subset is never called missing by mistake.
func (d *destinationRule) mayBeFor(service endpoint.ObjectName) bool {
	named, isService := istioService(d.Spec.Host, d.Namespace)
	return IsWildcard(d.Spec.Host) || (isService && named == service)
}

// whySubsetsFail makes a Route.WhyUnavailable. Istio answers 503 for a subset that is undefined or has no pods.
func whySubsetsFail(uses []subsetUse) func(kube.Reader) *controller.Hint {
	return func(reader kube.Reader) *controller.Hint {
		// The rule may be in the namespace of the Service, of the gateway or of Istio itself.
		rules, err := destinationRules.List(reader, "", "")
		if err != nil {
			return nil
		}
		for _, use := range uses {
			if hint := use.fault(reader, rules); hint != nil {
				return hint
			}
		}
		return nil
	}
}

func (u subsetUse) fault(reader kube.Reader, rules []*destinationRule) *controller.Hint {
	var defined []istioSubset
	for _, rule := range rules {
		if rule.mayBeFor(u.service) {
			defined = append(defined, kube.Filter(rule.Spec.Subsets, func(s istioSubset) bool { return s.Name == u.name })...)
		}
	}
	if len(defined) == 0 {
		return &controller.Hint{
			Cause: message.Textf("No DestinationRule defines the subset %s of Service %s.", u.name, u.service),
			Next:  message.Textf("Add that subset to a DestinationRule for the Service, or remove it from the route."),
		}
	}
	if slices.ContainsFunc(defined, func(subset istioSubset) bool { return subset.mayHavePods(reader, u.service) }) {
		return nil
	}
	return &controller.Hint{
		Cause: message.Textf("No pod behind Service %s has the labels %s, which the subset %s asks for.",
			u.service, labels.Set(defined[0].Labels).String(), u.name),
		Next: message.Textf("Correct the subset's labels in the DestinationRule, or put them on the pods."),
	}
}

// mayHavePods is false only if the Service selects pods, and none of them is in the subset.
func (s istioSubset) mayHavePods(reader kube.Reader, name endpoint.ObjectName) bool {
	service, _ := kube.Services.Get(reader, name.Namespace, name.Name)
	if service == nil || len(service.Spec.Selector) == 0 {
		return true
	}
	selector := labels.Set(service.Spec.Selector).String()
	if len(s.Labels) > 0 {
		selector += "," + labels.Set(s.Labels).String()
	}
	pods, err := kube.Pods.Select(reader, kube.Ref{Namespace: name.Namespace, Labels: selector, Sample: true})
	return err != nil || len(pods) > 0
}
