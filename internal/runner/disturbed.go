package runner

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/internal/files/atomicfile"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/runner/disturb"
	"github.com/rollcall/rollcall/internal/text/names"
)

// origin is the case that a disturbed one comes from. Its methods take a nil origin for a case that was not derived.
type origin struct {
	scenario string
	// signature is how it failed, if it did.
	signature string
}

// failedAlike reports whether a disturbed case only repeats a failure that needs no disturbance.
func (o *origin) failedAlike(result report.Result) bool {
	return o != nil && result.Verdict.Failed() && result.Signature == o.signature
}

// withGaps returns a case as it is set against known gaps. A disturbed case may fail as its origin does, but need not.
func (o *origin) withGaps(c plan.Case) plan.Case {
	if o == nil {
		return c
	}
	gaps := slices.Clone(c.Target.KnownGaps)
	for _, gap := range c.Target.KnownGaps {
		if gap.Scenario == o.scenario {
			gap.Scenario, gap.Intermittent = c.Scenario.Name, true
			gaps = append(gaps, gap)
		}
	}
	c.Target = new(*c.Target)
	c.Target.KnownGaps = gaps
	return c
}

// disturbances returns the tasks that disturb one which has run, if the run asks for any.
func (t *task) disturbances(record lab.Record) (tasks []*task) {
	if verdict := record.Outcome.Verdict; verdict != judge.Pass && !verdict.Failed() {
		return nil
	}
	r := t.lab.runner
	from := &origin{scenario: t.Scenario.Name, signature: record.Outcome.Signature}
	source := disturb.Source{Case: t.Case, Timeline: record.Evidence.Timeline, AcceptsOlder: t.lab.lab.AcceptsOlder}
	for _, kind := range r.options.Disturb {
		for _, derived := range source.Cases(disturb.Kind(kind)) {
			tasks = append(tasks, r.newTask(t.lab, derived, from))
		}
	}
	return tasks
}

// saveScenario saves a disturbed case that has failed in a new way as a scenario file, which its result then reruns.
func (t *task) saveScenario(result *report.Result) {
	r := t.lab.runner
	result.Disturbs, result.Rerun = t.origin.scenario, ""
	isNew := result.Verdict.Failed() && !result.Known() && !t.origin.failedAlike(*result)
	if !isNew || r.options.Out == "" {
		return
	}
	s := new(*t.Scenario)
	file := fmt.Sprintf("%s.%s.yaml", s.Name, names.Slug(string(t.Mode), 30))
	s.File = filepath.Join(r.options.Out, report.FindingsFolder, names.Slug(t.Target.Name, 60), file)
	// As a file it needs a name that the other modes' files do not have.
	s.Name = names.Clip(s.Name+"."+string(t.Mode), 96)
	comment := fmt.Sprintf("On %s this was %s, with the signature %s.\n%s", t.Target.Name, result.Verdict, result.Signature, result.Reason)
	text, err := s.YAML(names.Printable(comment))
	if err == nil {
		err = atomicfile.Write(s.File, text)
	}
	if err != nil {
		r.say("Could not save the scenario of %s: %v", result.Name(), err)
	}
	result.Rerun = r.options.rerun(plan.Case{Target: t.Target, Scenario: s, Mode: t.Mode}, result.Cluster)
}
