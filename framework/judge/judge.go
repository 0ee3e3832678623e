// Package judge turns a timeline into a verdict. It has no client and no clock:
// the same timeline always gives the same outcome.
//
// It judges a change of a pod in three passes. attribution.go says who made it. views.go lists the states that a
// controller could really have seen by then. acts.go calls the act legal if the rules allow it in one of those states.
// wait.go judges progress, and docs/judge.md explains the whole.
package judge

import (
	"cmp"
	"fmt"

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

// The rules that are not invariants.
const (
	// Deadline is the rule of the finding that makes a case stuck.
	Deadline = "deadline"
	// Refused makes a case stuck too: the API would not take a change that the target has promised to.
	Refused = "refused"
	// Hung makes a case stuck too: the controller stopped reacting, and stayed so once the load had gone.
	Hung = "hung"
	// Crashed makes a case unsafe: the controller exited over it.
	Crashed = "crashed"
)

// Finding is one moment at which a rule broke.
type Finding struct {
	// Rule is an invariant's name, or Deadline, Refused, Hung or Crashed.
	Rule    string        `json:"rule"`
	At      timeline.Time `json:"at"`
	Pod     string        `json:"pod,omitempty"`
	Message string        `json:"message"`
	// Signature says what kind of failure this is, as RULE/POD-STATE/CHANGE. A missed deadline has its expectation for the rule.
	Signature string `json:"signature,omitempty"`
}

// Outcome is a verdict and its grounds.
type Outcome struct {
	Verdict  Verdict   `json:"verdict"`
	Reason   string    `json:"reason"`
	Findings []Finding `json:"findings,omitempty"`
	// Signature joins with "+" that of each rule's first finding, in alphabetical order. Only a failure has one.
	Signature string `json:"signature,omitempty"`
	// Crowded says that the outcome may be due to the cases that ran beside this one: the deadline ran
	// out on a controller that was still making moves, the cluster was stalled, or a delay can explain a finding.
	Crowded bool `json:"crowded,omitempty"`
	// Idle says that the deadline ran out on a controller that had nothing else to do, and was not backing off.
	Idle bool `json:"idle,omitempty"`
	// Interference says that the error came from outside the case, and may not come again if the case runs alone.
	Interference bool `json:"disturbed,omitempty"`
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
	// The entries change these, and the present reads them.
	clock   *clock
	world   *world
	intent  *intent
	history *history
	pace    *pace
	present *present
	checks  []namedCheck

	wait  *wait
	waits []*wait
	// remedy is what was done by hand, and remedied the wait that follows it.
	remedy   *timeline.Remedy
	remedied *wait

	findings []Finding

	// withheld is the last faulty revision that the controller gave to no pod.
	withheld string
	looping  bool
	// unattributed is the last pod whose removal may or may not have been the controller's, and unattributedAt the active clock then.
	unattributed   string
	unattributedAt timeline.Time
	// delayed says that a finding may be due to a write that other cases held up.
	delayed bool
	crowded bool
	idle    bool
	// unanswered says that the case ended while it waited for a canary.
	unanswered bool
	disturbed  bool
	// acknowledges says that a canary has shown the observedGeneration that the target names.
	acknowledges bool
	// abandoned says that the run gave up on a step which this judge takes as met, and so left out the steps after it.
	abandoned bool
	stuck     *Finding
	caveat    string
	abort     *timeline.Abort
	finished  bool
}

// New returns a judge that has seen nothing.
func New(rules timeline.Rules) *Judge {
	rules.Tolerances = cmp.Or(rules.Tolerances, timeline.DefaultTolerances())
	j := &Judge{
		rules:   rules,
		clock:   &clock{stalls: map[string]bool{}},
		world:   newWorld(),
		intent:  newIntent(),
		history: &history{recovered: map[string]timeline.Time{}},
		pace:    &pace{slowReaction: rules.Tolerances.SlowReaction},
		checks:  startChecks(rules),
	}
	j.present = &present{clock: j.clock, history: j.history, pace: j.pace, view: view{
		rules: &j.rules, shape: shapeOf(rules), world: j.world, intent: j.intent,
		spec: j.intent.latest(), nodes: map[string]timeline.Node{},
	}}
	return j
}

// Observe takes in the next entry.
func (j *Judge) Observe(entry timeline.Entry) {
	j.advance(entry.At)
	j.clock.entries++
	j.checkEntry(entry)
	switch {
	case entry.Step != nil:
		j.beginStep(entry.Step)
	case entry.Accepted != nil:
		j.accept(entry.Accepted)
	case entry.Swap != nil:
		j.observeSwap(entry.Swap)
	case entry.Workload != nil:
		j.observeWorkload(entry.Workload)
	case entry.Condition != nil:
		j.world.conditions[entry.Condition.Type] = entry.Condition.Status
	case entry.Revisions > 0:
		j.world.revisions = entry.Revisions
	case entry.Pod != nil:
		j.observePod(entry.Pod)
	case entry.Claim != nil:
		j.observeClaim(entry.Claim)
	case entry.Queue != nil:
		j.observeQueue(entry.Queue)
	case entry.Event != nil:
		j.observeEvent(entry.Event)
	case entry.Write != nil:
		j.observeWrite(entry.Write)
	case entry.Node != nil:
		j.observeNode(entry.Node)
	case entry.Eviction != nil:
		j.world.refusals[entry.Eviction.UID] = entry.Eviction.Refusal
	case entry.JobPod != nil:
		j.observeJobPod(entry.JobPod)
	case entry.Operation != nil:
		j.observeOperation(entry.Operation)
	case entry.ReadBack != nil:
		j.observeReadBack(entry.ReadBack)
	case entry.Stall != nil:
		j.clock.observeStall(entry.Stall)
	case entry.Canary != nil:
		j.observeCanary(entry.Canary)
	case entry.Remedy != nil:
		j.beginRemedy(entry.Remedy)
	case entry.Abort != nil:
		j.observeAbort(entry.Abort)
	case entry.Refusal != nil:
		j.observeRefusal(entry.Refusal)
	case entry.Crash != nil:
		j.observeCrash(entry.Crash)
	case entry.Hang != nil:
		j.observeHang(entry.Hang)
	case entry.Finished:
		j.finished = true
	}
	if entry.Step != nil || entry.Pod != nil || entry.Event != nil {
		j.noteMilestones()
	}
}

func (j *Judge) observeAbort(abort *timeline.Abort) {
	// A controller that leaves a canary unanswered may be hung, or only far behind with the other cases.
	j.unanswered = j.unanswered || j.Progress() == NeedsCanary
	j.crowded = j.crowded || j.unanswered
	j.end(*abort)
}

// observeHang has one signature, since a hang has nothing to do with how far the case had come.
func (j *Judge) observeHang(hang *timeline.Hang) {
	if j.unanswered {
		found := j.present.breach(nil, noPod, "%s", hang.Reason)
		found.change = anyChange
		j.stuck, j.crowded = new(found.finding(Hung)), false
	}
}

func (j *Judge) observeRefusal(refusal *timeline.Refusal) {
	if !j.decided() {
		j.stuck = new(j.stepFinding(Refused, nil, refusal.Reason))
		j.abort = &timeline.Abort{Unsupported: true, Reason: refusal.Reason}
	}
}

func (j *Judge) observeCrash(crash *timeline.Crash) {
	if crash.Alone {
		j.record(j.stepFinding(Crashed, nil, crash.Reason))
	}
	j.disturb("%s", crash.Reason)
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

// disturb is invalid, for a cause that may not come again.
func (j *Judge) disturb(format string, args ...any) {
	j.disturbed = j.disturbed || !j.decided()
	j.invalid(format, args...)
}
