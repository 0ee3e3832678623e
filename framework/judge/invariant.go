package judge

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// invariant is how one invariant is checked. Each is defined in a file named invariant_*.go.
type invariant struct {
	name scenario.Invariant
	// start returns the check for one case, which may keep notes of its own.
	start func() check
}

// check holds the questions that an invariant answers. It sets those that it cares about.
type check struct {
	// These are rules: each says what one view has against one act, or returns "". It knows nothing of lag,
	// since the judge asks it about every view that the act's author may have had.
	takedown  func(*view, takedown) string
	placement func(*view, placement) string
	eviction  func(*view, *pod) string
	// bindsScaleDowns says that the rule on takedowns holds of those that a scale-down asks for too.
	bindsScaleDowns bool

	// The rest watch what really happens, for harm that no stale view can excuse.

	// replacement sees each takedown that replaces a pod, other than a restart or a scale-down. A breach here ends the case.
	replacement func(*present, takedown) *breach
	// pod sees each change of a pod, once the present has it.
	pod func(*present, podChange) *breach
	// entry sees each entry, before the present has it.
	entry func(*present, timeline.Entry) *breach
	// elapse sees each span of time as it begins. No span runs past what due returns, unless that is 0.
	elapse func(*present, timeline.Time) *breach
	due    func(*present) timeline.Time
}

// podChange is a pod's new state.
type podChange struct {
	*pod
	// created says that the pod is new, and updated that its revision has changed in place.
	created, updated bool
	// by names the controller, if the change is one's.
	by string
	// needed words the controller's move, as in "deleted web-2", if the rollout still needed it.
	needed string
}

// breach is a finding without its rule. Its state and its change end the signature.
type breach struct {
	at           timeline.Time
	pod, message string
	state        podState
	change       change
	// mayBeDelay says that a sound controller could have caused it, if other cases held up one of its writes, or slowed the application.
	mayBeDelay bool
}

// breach is about a pod, or about none if that is nil.
func (v *view) breach(p *pod, state podState, format string, args ...any) *breach {
	return &breach{at: v.at, pod: p.name(), message: fmt.Sprintf(format, args...), state: state, change: v.changeBehind(p, state)}
}

// objection is the breach with this message, or nil if there is none.
func (v *view) objection(p *pod, state podState, message string) *breach {
	if message == "" {
		return nil
	}
	return v.breach(p, state, "%s", message)
}

// applies reports whether the entry sets a new spec.
func applies(entry timeline.Entry) bool { return entry.Step != nil && entry.Step.Spec != nil }

var invariants = map[scenario.Invariant]invariant{}

//nolint:unparam // It has a result so that a declaration can call it.
func define(i invariant) invariant {
	invariants[i.name] = i
	return i
}

// namedCheck is the check of an invariant that the case is held to.
type namedCheck struct {
	check
	name scenario.Invariant
}

func startChecks(rules timeline.Rules) (checks []namedCheck) {
	for _, name := range scenario.Invariants() {
		if rules.Checks(name) {
			checks = append(checks, namedCheck{invariants[name].start(), name})
		}
	}
	return checks
}

// ask puts one question to each check, and returns what they find.
func (j *Judge) ask(question func(namedCheck) *breach) (findings []Finding) {
	for _, c := range j.checks {
		if found := question(c); found != nil {
			findings = append(findings, found.finding(string(c.name)))
		}
	}
	return findings
}

// tell passes news to a check that has asked for it.
func tell[News any](hook func(*present, News) *breach, v *present, news News) *breach {
	if hook == nil {
		return nil
	}
	return hook(v, news)
}

func (j *Judge) checkPod(p podChange) {
	j.record(j.ask(func(c namedCheck) *breach { return j.noteLoop(tell(c.pod, j.present, p)) })...)
}

// noteLoop ends the case at a loop, which would only go on loading the cluster.
func (j *Judge) noteLoop(found *breach) *breach {
	j.looping = j.looping || found != nil && found.state == looping
	return found
}

// bindsScaleDowns reports whether a finding stands though a scale-down asked for the deletion.
func (j *Judge) bindsScaleDowns(found Finding) bool {
	return slices.ContainsFunc(j.checks, func(c namedCheck) bool { return c.bindsScaleDowns && string(c.name) == found.Rule })
}

func (j *Judge) checkEntry(entry timeline.Entry) {
	j.record(j.ask(func(c namedCheck) *breach { return j.noteDelay(tell(c.entry, j.present, entry)) })...)
}

func (j *Judge) checkSpan(span timeline.Time) {
	j.record(j.ask(func(c namedCheck) *breach { return j.noteDelay(tell(c.elapse, j.present, span)) })...)
}

func (j *Judge) noteDelay(found *breach) *breach {
	j.delayed = j.delayed || found != nil && found.mayBeDelay && !j.decided()
	return found
}
