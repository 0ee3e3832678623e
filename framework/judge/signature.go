package judge

import (
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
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
	claimInUse podState = "claim-in-use"
	unplaced   podState = "no-node"
)

// change is the last part of a signature: what the scenario did that led to the failure.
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
	upgrade     change = "upgrade"
	downgrade   change = "downgrade"
	// anyChange is for harm that is found too late to tell which change led to it.
	anyChange change = "any"
)

// stateOf describes a pod that a rollout is waiting for, or that the controller has just taken down.
func (v *view) stateOf(p *pod) podState {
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
	case v.claimHolder(p) != nil:
		return claimInUse
	case v.fitsNoNode(p):
		return unplaced
	case !v.belongs(p) && !v.keptSurge(p):
		return surplus
	case len(p.ReadinessGates) > 0:
		return withdrawn
	case !p.Serving():
		return unready
	case v.outdated(p):
		return outdated
	}
	return updated
}

// changeBehind names what led to a breach of an invariant. It goes by cause, not by which step happened to be the latest:
// what took the pod or its predecessor away, or else the spec.
func (v *view) changeBehind(p *pod, state podState) change {
	if p != nil && state == newPod {
		p = v.world.predecessors[p.Name]
	}
	switch {
	case p == nil:
	case v.intent.removedBy[p.UID] != "":
		return v.intent.removedBy[p.UID]
	case state == newPod && v.onLostNode(p):
		return nodeLoss
	}
	return v.spec.kind
}

// Covers reports whether a known signature describes all of a failure with another signature.
//
// The failure may lack some of the known parts. For a broken invariant the change is left out, since
// one bug breaks the same rule on the same kind of pod after whichever change calls for that act.
func Covers(known, signature string) bool {
	knownParts := strings.Split(known, "+")
	for part := range strings.SplitSeq(signature, "+") {
		if !slices.ContainsFunc(knownParts, func(other string) bool { return withoutChange(other) == withoutChange(part) }) {
			return false
		}
	}
	return true
}

func withoutChange(part string) string {
	rule, rest, _ := strings.Cut(part, "/")
	if _, isInvariant := invariants[scenario.Invariant(rule)]; !isInvariant {
		return part
	}
	state, _, _ := strings.Cut(rest, "/")
	return rule + "/" + state
}

func signatureOf(findings []Finding) string {
	var parts []string
	for _, finding := range firstOfEachRule(findings) {
		parts = append(parts, finding.Signature)
	}
	slices.Sort(parts)
	return strings.Join(parts, "+")
}
