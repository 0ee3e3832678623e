// Package judge turns a timeline into a verdict. It has no client and no clock:
// the same timeline always gives the same outcome.
package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/timeline"
)

// Verdict is the result of a case.
type Verdict string

// The verdicts. docs/verdicts.md states each one.
const (
	Pass        Verdict = "pass"
	Stuck       Verdict = "stuck"
	Unsafe      Verdict = "unsafe"
	Unsupported Verdict = "unsupported"
	Error       Verdict = "error"
)

// Verdicts lists the verdicts.
func Verdicts() []Verdict { return []Verdict{Pass, Stuck, Unsafe, Unsupported, Error} }

// Failed reports whether the verdict blames the controller.
func (v Verdict) Failed() bool { return v == Stuck || v == Unsafe }

// Deadline is the rule of the finding that makes a case stuck.
const Deadline = "deadline"

// Finding is one moment at which a rule broke.
type Finding struct {
	// Rule is an invariant's name, or Deadline.
	Rule    string        `json:"rule"`
	At      timeline.Time `json:"at"`
	Pod     string        `json:"pod,omitempty"`
	Message string        `json:"message"`
	// Signature says what kind of failure this is, as RULE/POD-STATE/CHANGE. A missed deadline has its expectation for the rule.
	Signature string `json:"signature,omitempty"`
	// Provisional says that the rule is newer than the edition that the case is held to.
	Provisional bool `json:"provisional,omitempty"`
}

// Outcome is a verdict and its grounds.
type Outcome struct {
	Verdict  Verdict   `json:"verdict"`
	Reason   string    `json:"reason"`
	Findings []Finding `json:"findings,omitempty"`
	// Signature joins with "+" that of each rule's first finding, in alphabetical order. Only a failure has one.
	Signature string `json:"signature,omitempty"`
	// Established is the outcome without the provisional findings, if there are any.
	Established *Outcome `json:"established,omitempty"`
	// Crowded says that the outcome may be due to the cases that ran beside this one: the
	// deadline ran out on a controller that was still making moves, or the cluster was stalled.
	Crowded bool `json:"crowded,omitempty"`
}

// Timeline judges a whole timeline.
func Timeline(t *timeline.Timeline) Outcome {
	j := New(t.Rules)
	for _, entry := range t.Entries {
		j.Observe(entry)
	}
	return j.Outcome()
}

// Judge follows a case entry by entry. The driver asks it when a step is over.
type Judge struct {
	rules timeline.Rules
	now   timeline.Time
	world
	intent
	pace

	wait  *wait
	waits []*wait
	// remedy is the operator's intervention, and remedied the wait that follows it.
	remedy   *timeline.Remedy
	remedied *wait

	findings []Finding
	// falseDone is how long the status has called an unfinished rollout complete.
	falseDone timeline.Time
	looping   bool
	crowded   bool
	stuck     *Finding
	caveat    string
	abort     *timeline.Abort
	finished  bool
}

// New returns a judge that has seen nothing.
func New(rules timeline.Rules) *Judge {
	rules.GroupSize = max(rules.GroupSize, 1)
	return &Judge{rules: rules, world: newWorld(), intent: newIntent()}
}

// Observe takes in the next entry.
func (j *Judge) Observe(entry timeline.Entry) {
	j.advance(entry.At)
	switch {
	case entry.Step != nil:
		j.beginStep(entry.Step)
	case entry.Accepted != nil:
		j.accept(entry.Accepted)
	case entry.Workload != nil:
		j.observeWorkload(entry.Workload)
	case entry.Pod != nil:
		j.observePod(entry.Pod)
	case entry.Claim != nil:
		j.observeClaim(entry.Claim)
	case entry.Queue != nil:
		j.observeQueue(entry.Queue)
	case entry.Event != nil:
		j.observeEvent(entry.Event)
	case entry.Stall != nil:
		j.observeStall(entry.Stall)
	case entry.Canary != nil:
		j.observeCanary(entry.Canary)
	case entry.Remedy != nil:
		j.beginRemedy(entry.Remedy)
	case entry.Abort != nil:
		j.end(*entry.Abort)
	case entry.Finished:
		j.finished = true
	}
}

// decided reports whether nothing that follows can change the verdict.
func (j *Judge) decided() bool { return j.stuck != nil || j.abort != nil || j.finished }

func (j *Judge) end(abort timeline.Abort) {
	if !j.decided() {
		j.abort = &abort
	}
}

func (j *Judge) invalid(format string, args ...any) {
	j.end(timeline.Abort{Reason: fmt.Sprintf(format, args...)})
}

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
	case len(j.findings) > 0:
		return Outcome{Verdict: Unsafe, Reason: summarize(findings), Findings: findings}
	case j.stuck != nil && j.blind() && readsStatus(j.wait.expect):
		return blindOutcome
	case j.stuck != nil:
		return Outcome{Verdict: Stuck, Reason: findings[0].Message, Findings: findings, Crowded: j.crowded}
	case j.abort != nil && j.abort.Unsupported:
		return Outcome{Verdict: Unsupported, Reason: j.abort.Reason}
	case j.abort != nil:
		return Outcome{Verdict: Error, Reason: j.abort.Reason, Crowded: j.crowded}
	case !j.finished || len(j.waits) == 0 || slices.ContainsFunc(j.waits, func(w *wait) bool { return w.state != Met }):
		return Outcome{Verdict: Error, Reason: "The timeline ends before the scenario does."}
	case j.blind():
		return blindOutcome
	case j.untempted():
		return Outcome{Verdict: Error, Crowded: true, Reason: "The cluster or the controller was too slow to show whether minReadySeconds is waited for: " +
			"a controller that ignores it would have looked the same."}
	}
	slowest := slices.MaxFunc(j.waits, func(a, b *wait) int { return cmp.Compare(a.controller, b.controller) })
	return Outcome{Verdict: Pass, Reason: fmt.Sprintf(
		"Every expectation was met and no invariant broke. The slowest step took %s of the controller's %s.",
		slowest.controller, slowest.deadline)}
}

var blindOutcome = Outcome{Verdict: Error, Reason: "The workload never had a number at the target's workload.status.observedGeneration. " +
	"Correct that path, or set it to null if the API has no such field."}

// summarize quotes the first finding of each rule.
func summarize(findings []Finding) string {
	var rules, parts []string
	for _, finding := range findings {
		if !slices.Contains(rules, finding.Rule) {
			rules = append(rules, finding.Rule)
			parts = append(parts, finding.Rule+": "+finding.Message)
		}
	}
	if more := len(findings) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("(%d more like this.)", more))
	}
	return sentences(parts...)
}

func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
