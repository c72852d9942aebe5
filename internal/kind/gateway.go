package kind

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/controller"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

var gateway = &Kind{
	Name: "Gateway", Aliases: []string{"gtw"}, Traits: Named | Addressed | Hosts | Listeners | Controller,
	Resource: kube.Gateways.Resource, Describe: describing(describeGateway), Install: installGatewayAPI,
}

var installGatewayAPI = controller.Hint{
	Cause: message.Textf("The Gateway API's CRDs are not installed, or are older than version 1.0."),
	Next:  message.Textf("Install the standard channel of the Gateway API, and a controller for it."),
}

// describeGateway keys its routes by listener, as a Service's are by port.
func describeGateway(reader kube.Reader, gateway *gatewayv1.Gateway) Description {
	listeners, err := listenersOfGateway(reader, gateway, nil, kube.Gateways.Kind)
	if err != nil {
		return Description{Problem: err.Problem()}
	}
	sortBy(listeners, listener.rank)
	var routes []Route
	for _, l := range listeners {
		route := l.route(l.host())
		route.Key = string(l.Name)
		route.Answer = FromListener
		routes = append(routes, route)
	}
	return Description{Routes: withPlainPorts(routes)}
}

// gatewayFrontend has no listeners yet.
func gatewayFrontend(reader kube.Reader, gateway *gatewayv1.Gateway) (*Frontend, *kube.Error) {
	className := string(gateway.Spec.GatewayClassName)
	frontend := &Frontend{
		Parent:   gateway,
		Subject:  message.Textf("Gateway %s", kube.NameOf(gateway)),
		Settings: controller.SettingsOf(gateway.Annotations, className),
		Profile:  controller.Guess(className, gateway.Annotations),
	}
	for key, value := range ptr.Deref(gateway.Spec.Infrastructure, gatewayv1.GatewayInfrastructure{}).Annotations {
		frontend.Settings[string(key)] = string(value)
	}
	for _, address := range gateway.Status.Addresses {
		addressType := ptr.Deref(address.Type, gatewayv1.IPAddressType)
		if addressType == gatewayv1.IPAddressType || addressType == gatewayv1.HostnameAddressType {
			frontend.Published = append(frontend.Published, address.Value)
		}
	}
	frontend.Requested = requestedBy(gateway, frontend.Settings)
	class, err := kube.GatewayClasses.Get(reader, "", className)
	if class != nil {
		frontend.Profile = controller.Named(string(class.Spec.ControllerName))
	}
	frontend.IsProfileNamed = class != nil || slices.Contains(frontend.Profile.Classes, className)
	frontend.FindService = func() controller.Search {
		own := ownService(reader, gateway, frontend.Profile)
		switch {
		case own.Service != nil || own.Err != nil || !own.Missing.IsZero():
			return own
		case class == nil:
			return controller.Search{Missing: message.Textf("there is no class to find it by"), Err: err}
		}
		return frontend.Profile.FindService(reader, class, frontend.Published)
	}
	return frontend, err.UnlessForbidden()
}

func requestedBy(gateway *gatewayv1.Gateway, settings controller.Settings) controller.AddressRequest {
	if len(gateway.Spec.Addresses) == 0 {
		return settings.RequestedAddresses()
	}
	var values []string
	for _, address := range gateway.Spec.Addresses {
		values = append(values, address.Value)
	}
	return controller.RequestFor("spec.addresses", values...)
}

// ownService finds the Service that was made for the Gateway. The search is zero if there is none.
func ownService(reader kube.Reader, gateway *gatewayv1.Gateway, profile *controller.Profile) controller.Search {
	// A longer name is no label value, and the API would refuse the selector.
	if len(gateway.Name) > 63 {
		return controller.Search{}
	}
	ref := kube.Ref{Namespace: gateway.Namespace, Labels: "gateway.networking.k8s.io/gateway-name=" + gateway.Name}
	if profile.GatewayService != nil {
		ref = cmp.Or(profile.GatewayService(kube.NameOf(gateway)), ref)
	}
	services, err := kube.Services.Select(reader, ref)
	return controller.Only(services, err, message.Text{})
}
