// Package report holds a run's results, decides its exit status, and renders it
// as JSON, JUnit XML, Markdown and HTML.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
)

// The exit codes.
const (
	ExitOK          = 0
	ExitFailed      = 1
	ExitBadInput    = 2
	ExitError       = 3
	ExitInterrupted = 130
)

// Report is the content of report.json.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Rollcall is the version that made the report.
	Rollcall string    `json:"rollcall"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	// Cluster is the provider. ClusterReason says why it was chosen, and Node what runs the pods.
	Cluster         string  `json:"cluster"`
	ClusterReason   string  `json:"clusterReason,omitempty"`
	Node            string  `json:"node,omitempty"`
	DeadlineSeconds float64 `json:"deadlineSeconds"`
	Strict          bool    `json:"strict,omitempty"`
	// Shard is the part of a selection that this holds, as I/N.
	Shard string `json:"shard,omitempty"`
	// Interrupted says that some selected cases have no result.
	Interrupted bool `json:"interrupted,omitempty"`
	// Notes are what a reader should know before the results.
	Notes    []string  `json:"notes,omitempty"`
	Targets  []Target  `json:"targets"`
	Profiles []Profile `json:"profiles"`
	Results  []Result  `json:"results"`
}

// Target is what was tested.
type Target struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Kubernetes  string `json:"kubernetes,omitempty"`
	Controller  string `json:"controller,omitempty"`
	// FeatureGates are spelt as a flag takes them.
	FeatureGates string `json:"featureGates,omitempty"`
}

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
	// Artifacts is the case's folder, relative to the report. It has timeline.json, and more after a failure.
	Artifacts string `json:"artifacts,omitempty"`
	// Rerun is the command that runs this case alone.
	Rerun string `json:"rerun,omitempty"`
}

// Gap explains a known gap.
type Gap struct {
	Reason string `json:"reason,omitempty"`
	Link   string `json:"link,omitempty"`
}

// New returns an empty report.
func New() *Report {
	return &Report{APIVersion: scenario.APIVersion, Kind: "Report", Targets: []Target{}, Profiles: []Profile{}, Results: []Result{}}
}

// Name identifies the case within a report.
func (r Result) Name() string { return fmt.Sprintf("%s %s (%s)", r.Target, r.Scenario, r.Mode) }

// Varies reports whether the rounds of a repeated run disagreed.
func (r Result) Varies() bool { return len(slices.Compact(slices.Clone(r.Verdicts))) > 1 }

// Known reports whether the case failed just as a known gap says.
func (r Result) Known() bool { return r.Verdict.Failed() && r.Verdict == r.Expected }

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

// ExitCode returns the run's exit status.
func (r *Report) ExitCode() int {
	tally := Count(r.Results)
	switch {
	case r.Interrupted:
		return ExitInterrupted
	case slices.ContainsFunc(r.Results, func(result Result) bool { return result.Objection(r.Strict) != "" }):
		return ExitFailed
	case tally.Error > 0, tally.Unsupported == len(r.Results):
		return ExitError
	}
	return ExitOK
}

// Tally counts results by verdict.
type Tally struct {
	Pass        int `json:"pass"`
	Stuck       int `json:"stuck"`
	Unsafe      int `json:"unsafe"`
	Unsupported int `json:"unsupported"`
	Error       int `json:"error"`
	// KnownGaps is how many of the stuck and unsafe cases were expected to be.
	KnownGaps int `json:"knownGaps"`
}

// Count tallies results.
func Count(results []Result) (t Tally) {
	counters := map[judge.Verdict]*int{
		judge.Pass: &t.Pass, judge.Stuck: &t.Stuck, judge.Unsafe: &t.Unsafe, judge.Unsupported: &t.Unsupported, judge.Error: &t.Error,
	}
	for _, result := range results {
		*cmp.Or(counters[result.Verdict], &t.Error)++
		if result.Known() {
			t.KnownGaps++
		}
	}
	return t
}

func (t Tally) String() string {
	return fmt.Sprintf("%d pass, %d stuck, %d unsafe (%d of these failures are known gaps), %d unsupported, %d error",
		t.Pass, t.Stuck, t.Unsafe, t.KnownGaps, t.Unsupported, t.Error)
}

// Profile is one target's result in one suite.
type Profile struct {
	Target string         `json:"target"`
	Suite  scenario.Suite `json:"suite"`
	// Result is fail if any case failed, and otherwise error, pass or unsupported, in that order.
	Result string `json:"result"`
	// BrokenPromises counts the failures of rules that upstream documents.
	BrokenPromises int `json:"brokenPromises"`
	Tally
}

// Summary is the profile in a few words.
func (p Profile) Summary() string {
	judged := p.Pass + p.Stuck + p.Unsafe
	if judged == 0 {
		return p.Result
	}
	text := fmt.Sprintf("%s: %d of %d pass", p.Result, p.Pass, judged)
	if p.BrokenPromises > 0 {
		text += fmt.Sprintf("; %d against documented rules", p.BrokenPromises)
	}
	return text
}

// Complete sorts the results, and derives the profiles from them.
func (r *Report) Complete() {
	for _, result := range r.Results {
		if r.targetIndex(result.Target) < 0 {
			r.Targets = append(r.Targets, Target{Name: result.Target})
		}
	}
	slices.SortStableFunc(r.Results, func(a, b Result) int {
		return cmp.Or(r.targetIndex(a.Target)-r.targetIndex(b.Target), compareRows(a, b))
	})
	r.Profiles = []Profile{}
	for _, target := range r.Targets {
		for _, suite := range scenario.Suites() {
			results := r.Select(func(result Result) bool { return result.Target == target.Name && result.Suite == suite })
			if len(results) > 0 {
				r.Profiles = append(r.Profiles, profileOf(results))
			}
		}
	}
}

func (r *Report) targetIndex(name string) int {
	return slices.IndexFunc(r.Targets, func(target Target) bool { return target.Name == name })
}

// Select returns the results that match.
func (r *Report) Select(match func(Result) bool) (results []Result) {
	for _, result := range r.Results {
		if match(result) {
			results = append(results, result)
		}
	}
	return results
}

func compareRows(a, b Result) int {
	suites, modes := scenario.Suites(), scenario.StandardModes()
	return cmp.Or(
		slices.Index(suites, a.Suite)-slices.Index(suites, b.Suite), cmp.Compare(a.Scenario, b.Scenario),
		cmp.Compare(uint(slices.Index(modes, a.Mode)), uint(slices.Index(modes, b.Mode))), cmp.Compare(a.Mode, b.Mode))
}

func profileOf(results []Result) Profile {
	p := Profile{Target: results[0].Target, Suite: results[0].Suite, Tally: Count(results), Result: string(judge.Unsupported)}
	for _, result := range results {
		if result.Verdict.Failed() && result.Basis == scenario.Documented {
			p.BrokenPromises++
		}
	}
	switch {
	case p.Stuck+p.Unsafe > 0:
		p.Result = "fail"
	case p.Error > 0:
		p.Result = string(judge.Error)
	case p.Pass > 0:
		p.Result = string(judge.Pass)
	}
	return p
}

// Row is one scenario in one mode across the targets.
type Row struct {
	// First is any one of the row's results.
	First Result
	// Cells has a place for each target, which is nil if the target has no such case.
	Cells []*Result
}

// Rows returns the matrix.
func (r *Report) Rows() (rows []Row) {
	results := slices.SortedStableFunc(slices.Values(r.Results), compareRows)
	for i, result := range results {
		if i == 0 || compareRows(results[i-1], result) != 0 {
			rows = append(rows, Row{First: result, Cells: make([]*Result, len(r.Targets))})
		}
		rows[len(rows)-1].Cells[r.targetIndex(result.Target)] = &results[i]
	}
	return rows
}

// ProfileOf returns the summary of one target's result in one suite, or "" if it had no case there.
func (r *Report) ProfileOf(target string, suite scenario.Suite) string {
	if i := slices.IndexFunc(r.Profiles, func(p Profile) bool { return p.Target == target && p.Suite == suite }); i >= 0 {
		return r.Profiles[i].Summary()
	}
	return ""
}

// Setting says in a sentence where and how the run was made.
func (r *Report) Setting() string {
	text := fmt.Sprintf("Rollcall %s, %s, on the %s provider", r.Rollcall, r.Started.UTC().Format(time.DateOnly), r.Cluster)
	if r.ClusterReason != "" {
		text += " (" + r.ClusterReason + ")"
	}
	text += fmt.Sprintf(". Node: %s. Deadline: %gs of the controller's time.", r.Node, r.DeadlineSeconds)
	if r.Shard != "" {
		text += " This is only shard " + r.Shard + " of the selection."
	}
	if r.Interrupted {
		text += " The run was interrupted, and has only the cases that finished."
	}
	return text
}
