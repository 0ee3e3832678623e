package judge

import (
	"cmp"
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// shape is how a workload's pods make up its replicas. The rest of the judge asks it, and never reads those flags of the rules.
type shape interface {
	// groupSize is the number of pods in a replica, and sets the number of sets that each have a spec's replicas.
	groupSize() int
	sets() int
	// sharesBudget reports whether two sets have one budget, and setsPerBudget how many do.
	sharesBudget(set, other string) bool
	setsPerBudget() int

	// hasIdentity reports whether each pod has a place that only one may hold.
	hasIdentity() bool
	// reusesNames reports whether a successor takes its predecessor's name, and boundToNode whether it takes its node.
	reusesNames() bool
	boundToNode() bool

	// hasPlace reports whether the spec has a place for the pod.
	hasPlace(p *pod, s *spec) bool
	// inSurgeRange reports whether the pod has one of the ordinals that surge replicas get. A scale-down can leave it there.
	inSurgeRange(p *pod, s *spec) bool
	// needs reports whether a pod that has just appeared fills a place that was open.
	needs(v *view, p *pod) bool
	// excessSurge reports whether the pod is surge that an earlier spec had room for, and this one has not.
	excessSurge(v *view, p *pod) bool
	// serves reports whether the pod's replica is in service, and would not be without it.
	serves(v *view, p *pod) bool
	// excludedReplicas counts the replicas that cannot have a pod, and that the budget may leave out.
	excludedReplicas(v *view) int
}

func shapeOf(rules timeline.Rules) shape {
	base := anonymous{podsPerReplica: max(rules.GroupSize, 1), setCount: max(rules.Sets, 1), oneBudget: rules.SharedBudget}
	switch {
	case rules.PerNode:
		return perNode{base}
	case rules.Ordinals:
		return numbered{base}
	}
	return base
}

// anonymous is the shape of a Deployment: any pod can stand for any other. The other shapes build on it.
type anonymous struct {
	podsPerReplica, setCount int
	oneBudget                bool
}

func (a anonymous) groupSize() int                      { return a.podsPerReplica }
func (a anonymous) sets() int                           { return a.setCount }
func (a anonymous) sharesBudget(set, other string) bool { return a.oneBudget || set == other }

func (a anonymous) setsPerBudget() int {
	if a.oneBudget {
		return a.setCount
	}
	return 1
}

func (a anonymous) hasIdentity() bool                 { return false }
func (a anonymous) reusesNames() bool                 { return false }
func (a anonymous) boundToNode() bool                 { return false }
func (a anonymous) hasPlace(p *pod, s *spec) bool     { return true }
func (a anonymous) inSurgeRange(p *pod, s *spec) bool { return false }
func (a anonymous) excludedReplicas(v *view) int      { return 0 }

func (a anonymous) needs(v *view, p *pod) bool {
	return v.count(func(other *pod) bool { return other.Live() && other.Revision == p.Revision }) <= v.allPods()
}

func (a anonymous) excessSurge(v *view, p *pod) bool {
	s := v.spec
	hadMore := func(earlier *spec) bool { return earlier.MaxSurge != nil && *earlier.MaxSurge > *s.MaxSurge }
	if s.MaxSurge == nil || !slices.ContainsFunc(v.earlierSpecs(), hadMore) {
		return false
	}
	older := func(other *pod) bool {
		return other.Live() && other.scalableFrom < s.index && a.sharesBudget(p.Set, other.Set)
	}
	return v.count(older) > v.mostPods()
}

func (a anonymous) serves(v *view, p *pod) bool {
	return v.wholeReplicas(func(member *pod) bool { return member.replica == p.replica && v.available(member) }) > 0
}

// numbered is the shape of a StatefulSet.
type numbered struct{ anonymous }

func (n numbered) hasIdentity() bool             { return true }
func (n numbered) reusesNames() bool             { return true }
func (n numbered) hasPlace(p *pod, s *spec) bool { return s.covers(p.Ordinal) }

func (n numbered) inSurgeRange(p *pod, s *spec) bool {
	above := p.Ordinal - s.StartOrdinal - s.Replicas
	return s.MaxSurge != nil && above >= 0 && above < *s.MaxSurge
}

func (n numbered) needs(v *view, p *pod) bool {
	// With no replicas, a surge pod would stand in for none.
	return v.counts(p) || v.spec.Replicas > 0 && v.inSurgeRange(p)
}

func (n numbered) excessSurge(v *view, p *pod) bool {
	hadRoom := func(earlier *spec) bool { return n.inSurgeRange(p, earlier) }
	return v.spec.MaxSurge != nil && !v.belongs(p) && !v.inSurgeRange(p) && slices.ContainsFunc(v.earlierSpecs(), hadRoom)
}

// perNode is the shape of a DaemonSet: a replica is a node, which any one of its pods serves.
type perNode struct{ anonymous }

func (n perNode) hasIdentity() bool                { return true }
func (n perNode) boundToNode() bool                { return true }
func (n perNode) excessSurge(v *view, p *pod) bool { return false }

// hasPlace goes by the replica's name, which is its node's, while the pod has yet to be bound.
func (n perNode) hasPlace(p *pod, s *spec) bool { return !s.closedNodes[cmp.Or(p.Node, p.Replica)] }

func (n perNode) serves(v *view, p *pod) bool {
	servesToo := func(other *pod) bool { return other != p && other.replica == p.replica && v.available(other) }
	return v.available(p) && v.find(servesToo) == nil
}

func (n perNode) excludedReplicas(v *view) int {
	excluded := 0
	for name, node := range v.nodes {
		if node.Unready && !v.spec.closedNodes[name] && v.find(func(p *pod) bool { return p.Node == name && !p.Terminal }) == nil {
			excluded++
		}
	}
	// A node that is joining may not be in the spec yet.
	joining := max(len(v.nodes)-len(v.spec.closedNodes)-v.spec.Replicas, 0)
	return max(excluded-joining, 0)
}
