package kube

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// The types that are read only to explain a failure.
var (
	Claims = Define[corev1.PersistentVolumeClaim]("v1", "PersistentVolumeClaim", "persistentvolumeclaims", Namespaced)

	NetworkPolicies = Define[networkingv1.NetworkPolicy](networkingAPI, "NetworkPolicy", "networkpolicies", Namespaced)

	// ReplicaSetWorkloads reads a ReplicaSet as a workload, for one that no Deployment owns.
	ReplicaSetWorkloads = Define[Workload]("apps/v1", "ReplicaSet", "replicasets", Namespaced)
)
