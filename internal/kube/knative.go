package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// These structs hold the few Knative fields that are read, which keeps Knative's modules out of the binary.

// KnativeService is a serving.knative.dev Service.
type KnativeService struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Conditions         []metav1.Condition `json:"conditions"`
		URL                string             `json:"url"`
		Address            struct {
			URL string `json:"url"`
		} `json:"address"`
		LatestCreatedRevisionName string `json:"latestCreatedRevisionName"`
		LatestReadyRevisionName   string `json:"latestReadyRevisionName"`
	} `json:"status"`
}

// Revision is one version of a KnativeService.
type Revision struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              PodImages `json:"spec"`
	Status            struct {
		Conditions        []metav1.Condition `json:"conditions"`
		ContainerStatuses []struct {
			ImageDigest string `json:"imageDigest"`
		} `json:"containerStatuses"`
	} `json:"status"`
}

// PodAutoscaler scales the Revision of the same name.
type PodAutoscaler struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Reachability string `json:"reachability"`
	} `json:"spec"`
	Status struct {
		DesiredScale *int32 `json:"desiredScale"`
	} `json:"status"`
}
