package resolve

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/kube"
)

// CheckWorkload judges the rollout of one Deployment, StatefulSet or DaemonSet.
// It reads other objects only where the workload's own status cannot tell, so the right to get it is mostly enough.
func CheckWorkload(reader kube.Reader, kind string, workload *kube.Workload) Gates {
	byStatus, _ := RolloutOf(noObjects{}, kind, workload)
	gates := byStatus.Check(noObjects{})
	progress := meta.FindStatusCondition(workload.Status.Conditions, "Progressing")
	mayHaveFailed := progress != nil && progress.Reason == "ProgressDeadlineExceeded" && byStatus.IsObserved()
	if !byStatus.isHeld() && (gates.NotReady == nil || !mayHaveFailed) {
		return gates
	}

	rollout, err := RolloutOf(reader, kind, workload)
	switch {
	case err == nil:
		return rollout.Check(reader)
	case gates.NotReady == nil && gates.Warnings == nil:
		return gates
	case err.Has(endpoint.Forbidden) && !byStatus.isHeld():
		return Gates{NotReady: endpoint.Problemf(endpoint.RolloutMayHaveFailed,
			"%s has passed its progress deadline: %s", byStatus, progress.Message)}
	}
	return Gates{NotReady: err.Problem()}
}

// RolloutOf returns the rollout of one Deployment, StatefulSet or DaemonSet.
func RolloutOf(reader kube.Reader, kind string, workload *kube.Workload) (Rollout, *kube.Error) {
	// The API server has checked the selector.
	selector, _ := metav1.LabelSelectorAsSelector(&workload.Spec.Selector)
	rollout := Rollout{Kind: kind, Workload: workload, selector: selector}
	for _, k := range workloadKinds {
		if k.Kind == kind {
			return k.read(reader, rollout)
		}
	}
	panic("the kind " + kind + " has no rollout")
}

// noObjects is a reader that sends no request.
type noObjects struct{}

func (noObjects) Read(kube.Ref) ([]kube.Object, *kube.Error) { return nil, nil }
func (noObjects) Prefetch(...kube.Ref)                       {}
