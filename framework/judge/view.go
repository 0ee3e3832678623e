package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// view is one state of the workload, as a controller may have seen it. It has no history and no clock, and its methods change nothing.
type view struct {
	rules  *timeline.Rules
	shape  shape
	world  *world
	intent *intent

	spec *spec
	// pods holds the pods that exist, highest ordinal first.
	pods []*pod
	// nodes holds the case's own.
	nodes map[string]timeline.Node
	// at is the time up to which minReadySeconds has run.
	at timeline.Time
}

// present is the state as it really is, and how it came about. Its methods change nothing.
type present struct {
	view
	clock   *clock
	history *history
	pace    *pace
}

// under returns the same state with another spec.
func (v *view) under(s *spec) *view {
	other := *v
	other.spec = s
	return &other
}

func (v *view) earlierSpecs() []*spec { return v.intent.specs[:v.spec.index] }

// find returns the matching pod with the highest ordinal, or nil.
func (v *view) find(match func(*pod) bool) *pod {
	if i := slices.IndexFunc(v.pods, match); i >= 0 {
		return v.pods[i]
	}
	return nil
}

// pod returns the pod with this UID, or nil.
func (v *view) pod(uid string) *pod { return v.find(func(p *pod) bool { return p.UID == uid }) }

func (v *view) count(match func(*pod) bool) int {
	n := 0
	for _, p := range v.pods {
		if match(p) {
			n++
		}
	}
	return n
}

// withPod adds a pod to a list in which the highest ordinal comes first.
func withPod(pods []*pod, p *pod) []*pod {
	at := slices.IndexFunc(pods, func(other *pod) bool { return other.Ordinal < p.Ordinal })
	if at < 0 {
		at = len(pods)
	}
	return slices.Insert(pods, at, p)
}

func withoutPod(pods []*pod, uid string) []*pod {
	return slices.DeleteFunc(pods, func(p *pod) bool { return p.UID == uid })
}

// availableAt is upstream's formula: Ready for minReadySeconds, counted from the condition's own timestamp.
func (p *pod) availableAt(s *spec) timeline.Time {
	if s.MinReadySeconds == 0 {
		return p.servingSince
	}
	return p.ReadySince + timeline.Time(s.MinReadySeconds)*timeline.Second
}

func (v *view) available(p *pod) bool {
	return p.Serving() && (v.spec.MinReadySeconds == 0 || p.availableAt(v.spec) <= v.at)
}

// faulty reports whether the pod carries a fault that the scenario has not cured.
func (v *view) faulty(p *pod) bool { return v.uncured(p.Fault) }

func (v *view) uncured(fault scenario.Fault) bool {
	missing, curable := fault.Missing()
	return fault != "" && (!curable || !v.intent.created[missing])
}

// knownFaulty reports whether a pod has shown the revision to be faulty, so that a controller may give it up.
func (v *view) knownFaulty(revision string) bool { return v.uncured(v.world.faults[revision]) }

// wholeReplicas returns how many replicas have a full set of pods that match.
func (v *view) wholeReplicas(match func(*pod) bool) int {
	members, size := make([]int, len(v.world.replicas)), v.shape.groupSize()
	return v.count(func(p *pod) bool {
		if !v.counts(p) || !match(p) {
			return false
		}
		members[p.replica]++
		return members[p.replica] == size
	})
}

// leftover reports whether nobody has to remove the pod: it has ended, is given up on a lost node, or outstays a taint.
// Without ordinals, its name does not stand in a successor's way.
func (v *view) leftover(p *pod) bool {
	if v.outstaysTaint(p) {
		return true
	}
	if v.onLostNode(p) {
		return !v.shape.hasIdentity() && p.Deleting
	}
	return !v.shape.reusesNames() && p.Terminal && !p.Deleting && len(p.Finalizers) == 0
}

// converged reads from the pods, never from the status, whether the spec is rolled out.
func (v *view) converged() bool {
	done := func(p *pod) bool { return v.belongs(p) && v.available(p) && !v.outdated(p) && !v.nodeOf(p).deleted }
	inTheWay := func(p *pod) bool { return !done(p) && !v.leftover(p) && (!v.keptSurge(p) || !v.available(p)) }
	return v.find(inTheWay) == nil && v.count(done) == v.allPods() && v.wholeReplicas(done) == v.allReplicas()
}

// inService says of each replica, by its number, whether it is available.
func (v *view) inService() []bool {
	members, replicas := make([]int, len(v.world.replicas)), make([]bool, len(v.world.replicas))
	for _, p := range v.pods {
		if (v.counts(p) || v.inSurgeRange(p)) && v.available(p) {
			members[p.replica]++
			replicas[p.replica] = members[p.replica] >= v.shape.groupSize()
		}
	}
	return replicas
}

// healthy reports whether the pod keeps its replica in service.
func (v *view) healthy(p *pod) bool { return v.shape.serves(v, p) }

// outOfService returns how many of the replicas that share a budget with the pod are out of service without it.
func (v *view) outOfService(without *pod) int {
	out := v.budgeted() - v.shape.excludedReplicas(v)
	for replica, serves := range v.inService() {
		if serves && replica != without.replica && v.shape.sharesBudget(without.Set, v.world.sets[replica]) {
			out--
		}
	}
	return out
}

// mostOutOfService returns how many replicas are out of service under the budget that has most.
func (v *view) mostOutOfService() (most int) {
	sets := []string{""}
	if v.shape.sets() > 1 {
		sets = slices.Compact(slices.Sorted(slices.Values(v.world.sets)))
	}
	for _, set := range sets {
		up := v.wholeReplicas(func(p *pod) bool { return v.available(p) && v.shape.sharesBudget(set, p.Set) })
		most = max(most, v.budgeted()-up)
	}
	return most
}

// surplus reports whether there are more anonymous pods than the spec asks for.
func (v *view) surplus() bool {
	return !v.shape.hasIdentity() && v.count(func(p *pod) bool { return p.Live() }) > v.allPods()
}

func (v *view) claimsDone() bool {
	return v.spec.accepted && v.world.workload.Done && v.world.workload.Generation >= v.spec.generation
}
