# A typo in the class.
query: {kind: Gateway}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: shop, name: web, uid: gateway-web, generation: 1}
spec: {gatewayClassName: envoy, listeners: [{name: web, protocol: HTTP, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: envoy-gateway, uid: gatewayclass-envoy-gateway}
spec: {controllerName: example.com/controller}
status: {conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}
