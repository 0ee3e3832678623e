package report

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
)

// Result is the outcome of one case.
type Result struct {
	Target   string        `json:"target"`
	Scenario string        `json:"scenario"`
	Mode     scenario.Mode `json:"mode"`
	Cluster  string        `json:"cluster"`
	Verdict  judge.Verdict `json:"verdict"`
	// Expected is pass unless a known gap applies.
	Expected judge.Verdict `json:"expected"`
	Reason   string        `json:"reason"`
	Seconds  float64       `json:"seconds"`

	Suite      scenario.Suite  `json:"suite,omitempty"`
	Rule       string          `json:"rule,omitempty"`
	Basis      scenario.Basis  `json:"basis,omitempty"`
	References []string        `json:"references,omitempty"`
	Findings   []judge.Finding `json:"findings,omitempty"`
	KnownGap   *Gap            `json:"knownGap,omitempty"`
	// Verdicts holds each round's verdict, in a repeated run.
	Verdicts []judge.Verdict `json:"verdicts,omitempty"`
	// SetAside is an earlier attempt that did not count, because the cases beside it may have spoilt it.
	SetAside *Attempt `json:"setAside,omitempty"`
	// Artifacts is the case's folder, relative to the report. It has timeline.json, and more after a failure.
	Artifacts string `json:"artifacts,omitempty"`
	// Rerun is the command that runs this case alone.
	Rerun string `json:"rerun,omitempty"`
}

// Attempt is how an attempt at a case ended.
type Attempt struct {
	Verdict judge.Verdict `json:"verdict"`
	Reason  string        `json:"reason"`
}

// Gap explains a known gap.
type Gap struct {
	Reason string `json:"reason,omitempty"`
	Link   string `json:"link,omitempty"`
}

// Name identifies the case within a report.
func (r Result) Name() string { return fmt.Sprintf("%s %s (%s)", r.Target, r.Scenario, r.Mode) }

// Varies reports whether the rounds of a repeated run disagreed.
func (r Result) Varies() bool { return len(slices.Compact(slices.Clone(r.Verdicts))) > 1 }

// Known reports whether the case failed just as a known gap says.
func (r Result) Known() bool { return r.Verdict.Failed() && r.Verdict == r.Expected }

// Doubt tells of a failure that was set aside before this pass, or returns "".
// The load may have caused it, but so may a race in the controller.
func (r Result) Doubt() string {
	if r.SetAside == nil || !r.SetAside.Verdict.Failed() || r.Verdict != judge.Pass {
		return ""
	}
	return fmt.Sprintf("An attempt beside many other cases was %s, and did not count: %s", r.SetAside.Verdict, r.SetAside.Reason)
}

// Objection says why the result fails a run with exit status 1, or returns "".
func (r Result) Objection(strict bool) string {
	switch {
	case r.Varies():
		return fmt.Sprintf("the verdict varies between rounds: %v", r.Verdicts)
	case r.Verdict == judge.Pass && r.Expected.Failed():
		return fmt.Sprintf("it passes, but is listed as a known gap (%s); remove the gap from the target", r.Expected)
	case r.Verdict.Failed() && r.Expected.Failed() && !r.Known():
		return fmt.Sprintf("it is %s, but its known gap says %s", r.Verdict, r.Expected)
	case r.Verdict.Failed() && (strict || !r.Known()):
		return "it is " + string(r.Verdict)
	}
	return ""
}

// Label is the verdict as a matrix shows it. A known gap is starred, and is a failure all the same.
func (r Result) Label() string {
	switch {
	case r.Varies():
		return "varies"
	case r.Known():
		return string(r.Verdict) + "*"
	}
	return string(r.Verdict)
}

// Severity ranks verdicts, the worst highest.
func Severity(verdict judge.Verdict) int {
	return slices.Index([]judge.Verdict{judge.Unsupported, judge.Pass, judge.Error, judge.Stuck, judge.Unsafe}, verdict)
}

// Complaint is the reason, led by the objection where the verdict alone does not explain a failed run.
func (r Result) Complaint(strict bool) string {
	if objection := r.Objection(strict); objection != "" && objection != "it is "+string(r.Verdict) {
		return fmt.Sprintf("The run fails because %s. %s", objection, r.Reason)
	}
	return r.Reason
}

// Details says on several lines all that is known about a result.
func (r Result) Details() string {
	text := fmt.Sprintf("%s: %s\nRule (%s): %s\n", r.Verdict, r.Reason, r.Basis, r.Rule)
	if len(r.Findings) > 1 {
		for _, finding := range r.Findings {
			text += fmt.Sprintf("At %s, %s: %s\n", finding.At, finding.Rule, finding.Message)
		}
	}
	if r.KnownGap != nil {
		text += fmt.Sprintf("Known gap: %s %s\n", r.KnownGap.Reason, r.KnownGap.Link)
	}
	if doubt := r.Doubt(); doubt != "" {
		text += doubt + "\n"
	}
	if r.Artifacts != "" {
		text += "Artifacts: " + r.Artifacts + "\n"
	}
	if r.Rerun != "" {
		text += "Rerun: " + r.Rerun + "\n"
	}
	return text
}
