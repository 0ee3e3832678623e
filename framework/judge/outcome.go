package judge

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// Outcome returns the verdict on what the judge has seen. A broken invariant
// stands even if the experiment failed later, since its evidence came first.
func (j *Judge) Outcome() Outcome {
	findings := slices.Clone(j.findings)
	if j.stuck != nil {
		stuck := *j.stuck
		stuck.Message = sentences(stuck.Message, j.remedyResult(), j.caveat)
		findings = append(findings, stuck)
	}
	switch {
	case len(findings) == 0:
		return j.blameless()
	case j.blamesEarlierRelease():
		reason := "The earlier release failed before the upgrade, so the case shows nothing of this one. " + findings[0].Message
		return Outcome{Verdict: Error, Reason: reason, Crowded: !j.idle}
	case !slices.Contains([]string{Deadline, Refused, Hung}, findings[0].Rule):
		return Outcome{Verdict: Unsafe, Reason: summarize(findings), Findings: findings, Signature: signatureOf(findings), Crowded: j.delayExplains(findings)}
	case findings[0].Rule == Deadline && j.present.noObservedGeneration() && !j.acknowledges && readsStatus(j.wait.expect):
		return noGenerationOutcome
	}
	return Outcome{Verdict: Stuck, Reason: findings[0].Message, Findings: findings, Signature: signatureOf(findings), Crowded: j.crowded, Idle: j.idle}
}

// delayExplains reports whether a sound controller that shares its queues with other cases could have caused a finding.
func (j *Judge) delayExplains(findings []Finding) bool {
	// An operator that is behind can acknowledge a change while its StatefulSet is still rolling out the one before, in order.
	outOfOrder := slices.ContainsFunc(findings, func(f Finding) bool { return f.Rule == string(scenario.Order) })
	return j.delayed || outOfOrder && j.pace.backlog() > 0
}

// blameless is the outcome of a case with no finding.
func (j *Judge) blameless() Outcome {
	switch {
	case j.abort != nil && j.abort.Unsupported:
		return Outcome{Verdict: Unsupported, Reason: j.abort.Reason}
	case j.abort != nil:
		return Outcome{Verdict: Error, Reason: j.abort.Reason, Crowded: j.crowded, Interference: j.disturbed}
	case !j.finished || j.abandoned || len(j.waits) == 0 || slices.ContainsFunc(j.waits, func(w *wait) bool { return w.state != Met }):
		return Outcome{Verdict: Error, Reason: "The timeline ends before the scenario does."}
	case j.present.noObservedGeneration():
		return noGenerationOutcome
	case j.clientUnproven():
		return Outcome{Verdict: Error, Reason: "The client never read a record back, so the case shows nothing of the application's data."}
	case j.present.minReadyUntested():
		return Outcome{Verdict: Error, Crowded: true, Reason: "The cluster or the controller was too slow to show whether minReadySeconds is waited for: " +
			"a controller that ignores it would have looked the same. If it polls, set the target's quiet to its interval or more."}
	}
	var slowest, deadline timeline.Time
	for _, w := range j.waits {
		if took := max(w.longest, w.took); took > slowest || deadline == 0 {
			slowest, deadline = took, w.deadline
		}
	}
	// A controller that other cases kept from this one looks as if it withheld the revision.
	return Outcome{Verdict: Pass, Crowded: j.withheld != "" || j.present.nearlyLooped(), Reason: sentences(
		fmt.Sprintf("Every expectation was met and no invariant broke. The slowest step took %s of the controller's %s.", slowest, deadline),
		when(j.withheld != "", "The controller gave no pod the faulty revision %s, so it had nothing to recover from.", j.withheld),
		when(j.rules.Client.Quorum > 0, "%s", j.world.traffic.summary()))}
}

var noGenerationOutcome = Outcome{Verdict: Error, Reason: "The workload never had a number at the target's workload.status.observedGeneration. " +
	"Correct that path, or set it to null if the API has no such field."}
