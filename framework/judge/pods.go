package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// availableAt is upstream's formula: Ready for minReadySeconds, counted from the condition's own timestamp.
func (p *pod) availableAt(s *spec) timeline.Time {
	if s.MinReadySeconds == 0 {
		return p.servingSince
	}
	return p.ReadySince + timeline.Time(s.MinReadySeconds)*timeline.Second
}

func (j *Judge) available(p *pod, s *spec) bool {
	return p.Serving() && p.availableAt(s) <= j.now
}

// faulty reports whether the pod carries a fault that the scenario has not cured.
func (j *Judge) faulty(p *pod) bool {
	missing, curable := p.Fault.Missing()
	return p.Fault != "" && (!curable || !j.created[missing])
}

// belongs reports whether the spec has a place for the pod.
func (j *Judge) belongs(p *pod, s *spec) bool {
	return !j.rules.Ordinals || s.covers(p.Ordinal)
}

// counts reports whether the pod's service counts for the spec: it has a place, or stands in for one that does.
func (j *Judge) counts(p *pod, s *spec) bool { return j.belongs(p, s) || p.extra }

// wholeReplicas returns how many replicas have a full set of pods that match.
func (j *Judge) wholeReplicas(s *spec, match func(*pod) bool) int {
	members := make([]int32, len(j.replicas))
	return j.count(func(p *pod) bool {
		if !j.counts(p, s) || !match(p) {
			return false
		}
		members[p.replica]++
		return int(members[p.replica]) == j.rules.GroupSize
	})
}

// find returns the matching pod with the highest ordinal, or nil.
func (j *Judge) find(match func(*pod) bool) *pod {
	if i := slices.IndexFunc(j.pods, match); i >= 0 {
		return j.pods[i]
	}
	return nil
}

func (j *Judge) count(match func(*pod) bool) int {
	n := 0
	for _, p := range j.pods {
		if match(p) {
			n++
		}
	}
	return n
}

// spent reports whether the pod is one that has ended and that nobody has to
// remove: without ordinals, its name does not stand in a successor's way.
func (j *Judge) spent(p *pod) bool {
	return !j.rules.Ordinals && p.Terminal && !p.Deleting && len(p.Finalizers) == 0
}

// converged reads from the pods, never from the status, whether the latest spec is rolled out.
func (j *Judge) converged() bool {
	s := j.latest()
	done := func(p *pod) bool { return j.belongs(p, s) && j.available(p, s) && s.wants(&p.Pod) }
	if slices.ContainsFunc(j.pods, func(p *pod) bool { return !done(p) && !j.spent(p) }) {
		return false
	}
	return j.count(done) == s.Replicas*j.rules.GroupSize && j.wholeReplicas(s, done) == s.Replicas
}
