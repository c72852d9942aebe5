package resolve

import (
	"cmp"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

func (r *resolver) gateway(gateway *gatewayv1.Gateway) (ways, *endpoint.Problem) {
	listeners, problem := r.orderListeners(gatewayListeners(gateway))
	if problem != nil {
		return ways{}, problem
	}
	var rules []rule
	for _, l := range listeners {
		rules = append(rules, r.listenerRule(l, l.host()))
	}
	chosen, entrance, problem := r.pickRule(withPlainPorts(rules))
	if problem != nil {
		return ways{}, problem
	}
	// A Gateway has ports rather than paths, so its URLs are keyed as a Service's are.
	clear(entrance.URLs)
	for _, u := range filter(rules, rule.usable) {
		entrance.URLs[string(u.listener.Name)] = u.url
	}
	return r.behindGateway(chosen.listener, entrance)
}

// behindGateway returns the ways to rules that one listener serves.
func (r *resolver) behindGateway(l *listener, rules endpoint.Entrance) (ways, *endpoint.Problem) {
	gateway := l.gateway
	r.Settings = settingsOf(gateway.Annotations, string(gateway.Spec.GatewayClassName))
	if infrastructure := gateway.Spec.Infrastructure; infrastructure != nil {
		for key, value := range infrastructure.Annotations {
			r.Settings[string(key)] = string(value)
		}
	}
	r.NotReady = cmp.Or(l.notReady(), r.NotReady)
	if l.lacksCertificate() {
		r.Certificate = CertificateMissing
	}
	if l.Protocol == gatewayv1.UDPProtocolType {
		r.Unprobeable = "UDP"
	}

	var status []string
	for _, address := range gateway.Status.Addresses {
		if kind := ptr.Deref(address.Type, gatewayv1.IPAddressType); kind == gatewayv1.IPAddressType || kind == gatewayv1.HostnameAddressType {
			status = append(status, address.Value)
		}
	}
	if problem := r.findFront(func() *kube.Error { return r.frontOfGateway(gateway, status) }); problem != nil {
		return ways{}, problem
	}
	return r.behindFront(rules, "Gateway "+gateway.Namespace+"/"+gateway.Name, status), nil
}

// frontOfGateway finds the Service that was made for the Gateway, or else that of its class's shared controller.
func (r *resolver) frontOfGateway(gateway *gatewayv1.Gateway, status []string) *kube.Error {
	class, err := kube.GatewayClasses.Get(r.reader, "", string(gateway.Spec.GatewayClassName))
	if err != nil && !err.Has(endpoint.Forbidden) {
		return err
	}
	own := kube.Ref{Namespace: gateway.Namespace, Labels: "gateway.networking.k8s.io/gateway-name=" + gateway.Name}
	var controller controllerClass
	if class != nil {
		controller = controllerClass{class, string(class.Spec.ControllerName)}
		if controller.controller == "gateway.envoyproxy.io/gatewayclass-controller" {
			const owning = "gateway.envoyproxy.io/owning-gateway-"
			own = kube.Ref{Labels: owning + "name=" + gateway.Name + "," + owning + "namespace=" + gateway.Namespace}
		}
	}
	// A longer name is no label value, and the API would refuse the selector.
	if len(gateway.Name) <= 63 {
		services, err := kube.Services.Select(r.reader, own)
		if err != nil || len(services) > 0 {
			r.takeOnlyFront(services, "")
			return err
		}
	}
	return cmp.Or(err, r.frontOfClass(controller, status))
}
