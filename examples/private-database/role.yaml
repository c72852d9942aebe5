apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: k8sreach-tunnel
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
    resourceNames: [postgres-0] # leave this out where pods have generated names
