package judge

import (
	"slices"
	"strings"
)

// Users keep signatures in their known gaps, so these words never change. They are coarse on purpose:
// a pod that goes from ErrImagePull to ImagePullBackOff has not failed in a new way.

// podState is the middle part of a signature.
type podState string

const (
	noPod      podState = "no-pod"
	newPod     podState = "new"
	updated    podState = "updated"
	outdated   podState = "outdated"
	broken     podState = "broken"
	unready    podState = "unready"
	gated      podState = "gated"
	withdrawn  podState = "readiness-gate"
	noClaim    podState = "no-claim"
	surplus    podState = "surplus"
	running    podState = "running"
	ended      podState = "ended"
	finalizing podState = "finalizer"
	looping    podState = "looping"
	warmingUp  podState = "not-yet-available"
	unplaced   podState = "no-node"
)

// change is the last part of a signature: what the scenario did last to the workload or its pods.
type change string

const (
	creation    change = "creation"
	update      change = "update"
	rollback    change = "rollback"
	scaling     change = "scaling"
	newSettings change = "settings"
	podLoss     change = "pod-loss"
	drain       change = "drain"
	nodeLoss    change = "node-loss"
	nodeChange  change = "node-change"
)

// stateOf describes a pod that a rollout is waiting for, or that the controller has just taken down.
func (v *view) stateOf(p *pod, s *spec) podState {
	switch {
	case p == nil:
		return noPod
	case !p.Live() && len(p.Finalizers) > 0:
		return finalizing
	case !p.Live():
		return ended
	case len(p.SchedulingGates) > 0:
		return gated
	case !p.Scheduled && !v.faulty(p) && v.missingClaim(p) != "":
		return noClaim
	case v.faulty(p):
		return broken
	case v.hasNowhereToGo(p):
		return unplaced
	case !v.belongs(p, s) && !v.keptSurge(p, s):
		return surplus
	case len(p.ReadinessGates) > 0:
		return withdrawn
	case !p.Serving():
		return unready
	case v.outdated(p, s):
		return outdated
	}
	return updated
}

func signatureOf(findings []Finding) string {
	var parts []string
	for _, finding := range firstOfEachRule(findings) {
		parts = append(parts, finding.Signature)
	}
	slices.Sort(parts)
	return strings.Join(parts, "+")
}
