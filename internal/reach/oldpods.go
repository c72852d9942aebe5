package reach

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/resolve"
)

// OldPodRunning is the code of a finished rollout whose old pod could still answer a probe.
const OldPodRunning endpoint.Code = "old pod still running"

// usedUntil returns when proxies have stopped using an old pod, by this machine's clock. It counts from when the pod
// left if the API server's clock is known, and at the latest from when the pod was first seen here.
func usedUntil(pod resolve.OldPod, firstSeen time.Time, site endpoint.Site) time.Time {
	latestStart, isKnown := site.LocalTime(pod.LeftAt.Time)
	if isKnown && !pod.LeftAt.IsZero() && latestStart.Before(firstSeen) {
		return latestStart.Add(endpoint.ProxyLag)
	}
	return firstSeen.Add(endpoint.ProxyLag)
}

// OldPodLog has when each old pod was first seen.
// Waits share it, so that a repeated wait does not start the time again.
type OldPodLog struct {
	mu        sync.Mutex
	firstSeen map[oldPodKey]time.Time
}

type oldPodKey struct {
	uid    types.UID
	leftAt int64
}

// check returns a problem while one of the pods may still answer, and the time at which that problem ends by itself.
func (l *OldPodLog) check(pods []resolve.OldPod, site endpoint.Site, now time.Time) (*endpoint.Problem, time.Time) {
	var last resolve.OldPod
	var until time.Time
	for _, pod := range pods {
		if end := usedUntil(pod, l.see(pod, now), site); end.After(until) {
			last = pod
			until = end
		}
	}
	if !until.After(now) {
		return nil, time.Time{}
	}
	return stillInUse(last), until
}

func stillInUse(pod resolve.OldPod) *endpoint.Problem {
	problem := endpoint.Problemf(OldPodRunning,
		"the old pod %s has not stopped yet, and a proxy may still send it requests", pod.ObjectName)
	if pod.Edited != "" {
		problem = endpoint.Problemf(OldPodRunning,
			"%s has just been edited, and a proxy may still send its requests to pod %s, which runs the same application",
			pod.Edited, pod.ObjectName)
	}
	return problem.Advise("Raise {timeout}. The wait goes on when the pod has stopped, or after %s. "+
		"With {wait_for_rollout=false}, an old pod's answer counts.", endpoint.ProxyLag)
}

// see returns when the pod was first seen in its present state.
func (l *OldPodLog) see(pod resolve.OldPod, now time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.firstSeen == nil {
		l.firstSeen = map[oldPodKey]time.Time{}
	}
	key := oldPodKey{uid: pod.UID, leftAt: pod.LeftAt.Unix()}
	if _, seen := l.firstSeen[key]; !seen {
		l.firstSeen[key] = now
	}
	return l.firstSeen[key]
}
