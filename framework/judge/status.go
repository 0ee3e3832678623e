package judge

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func (j *Judge) observeWorkload(workload *timeline.Workload) {
	if workload.ObservedGeneration != j.workload.ObservedGeneration || workload.Done != j.workload.Done || workload.Ready != j.workload.Ready {
		j.moved()
	}
	if workload.Done {
		j.completions = append(j.completions, *workload)
	}
	j.workload = *workload
	j.markSeen()
}

func (j *Judge) claimsDone() bool {
	s := j.latest()
	return s.accepted && j.workload.Done && j.workload.Generation >= s.generation
}

// checkPremature takes in a move that the rollout still needed. A status that had called it complete by then
// was false, however briefly: `kubectl rollout status` believes the first such reading.
func (j *Judge) checkPremature(p *timeline.Pod, move string) {
	s := j.latest()
	earlier := func(w timeline.Workload) bool { return w.Generation >= s.generation && w.Version < p.Version }
	if s.generation > 0 && !s.finished && !s.reached && slices.ContainsFunc(j.completions, earlier) {
		s.finished = true
		j.record(j.breach(scenario.Status, p.Name, outdated, fmt.Sprintf("The status called %s complete before the controller %s.", s.change, move))...)
	}
}

// awaitsProof reports whether the status calls the rollout complete, and the pods have yet to bear that out.
func (j *Judge) awaitsProof() bool {
	return !j.latest().finished && j.rules.Checks(scenario.Status) && j.claimsDone()
}

// falseDoneLeft returns how much longer the pods have to bear the status out, or 0 if it claims nothing.
func (j *Judge) falseDoneLeft() timeline.Time {
	if !j.awaitsProof() {
		return 0
	}
	return notice - j.falseDone
}

// checkStatus covers the next span. The status gets a moment, since it and the pods arrive on separate watches.
func (j *Judge) checkStatus(span timeline.Time) {
	s := j.latest()
	if !j.awaitsProof() {
		j.falseDone = 0
		return
	}
	if j.wholeReplicas(s, func(p *pod) bool { return j.available(p, s) && s.wants(&p.Pod) }) >= s.Replicas {
		// What happens to a pod afterwards does not make the status a lie.
		s.finished = true
		return
	}
	// A pod's own stamp says when it will be available, however far a watch trails.
	if p := j.find(func(p *pod) bool { return p.Serving() && s.wants(&p.Pod) && p.availableAt(s) > j.now+timeline.Second }); p != nil {
		s.finished = true
		j.record(j.finding(string(scenario.Status), p.Name, warmingUp,
			fmt.Sprintf("The status called %s complete %s before %s had been Ready for minReadySeconds.", s.change, p.availableAt(s)-j.now, p.Name)))
		return
	}
	if len(j.stalls) > 0 {
		return
	}
	if j.falseDone += span; j.falseDone >= notice {
		s.finished = true
		blocker, why := j.obstacle()
		lie := j.finding(string(scenario.Status), blocker.name(), outdated, fmt.Sprintf("The status called %s complete, and %s later %s.", s.change, notice, why))
		lie.At = j.now + span - j.falseDone
		j.record(lie)
	}
}
