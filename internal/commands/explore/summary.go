package explore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/text/plural"
)

// Status is how an exploration stands.
type Status struct {
	// Cases are those of the search that have ended, and Candidates the failures that are being shrunk or confirmed.
	Cases, States, Findings, Candidates int
	// Left says what remains of the search.
	Left string
}

func (s Status) String() string {
	return fmt.Sprintf("%s, %s, %s, %d to confirm; %s", plural.Of(s.Cases, "case"), plural.Of(s.States, "state"), plural.Of(s.Findings, "finding"), s.Candidates, s.Left)
}

// reportStatus reports the status until stop is called.
func (s *search) reportStatus(began time.Time) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var reporting sync.WaitGroup
	if s.options.Status != nil {
		reporting.Go(func() { wait.Until(func() { s.options.Status(s.status(began)) }, time.Second, ctx.Done()) })
	}
	return func() { cancel(); reporting.Wait() }
}

func (s *search) status(began time.Time) Status {
	status := Status{Cases: s.total().Cases(), Findings: s.findings.count(), Candidates: len(s.tracker.open()), Left: "finishing"}
	status.States, _ = s.steering.seen()
	if left := (s.options.For - time.Since(began)).Round(time.Second); left > 0 {
		status.Left = fmt.Sprint(left, " left")
	} else if left := s.options.Cases - status.Cases; left > 0 {
		status.Left = plural.Of(left, "case") + " left"
	}
	return status
}

// searchCase stands in the report for all of a mode's generated cases.
func (x *Explorer) searchCase(mode scenario.Mode) plan.Case {
	return plan.Case{Target: x.target, Mode: mode, Scenario: &scenario.Scenario{
		Name: "search-" + x.label(), Suite: scenario.Recovery, Basis: scenario.Stricter,
		Rule: "Generated scenarios can be run and judged. Each kind of failure among them is a result of its own, if it is confirmed.",
	}}
}

// addToReport puts the search into the report.
func (s *search) addToReport(took time.Duration) {
	for _, mode := range s.modes {
		t := s.tallies[mode]
		outcome := judge.Outcome{Verdict: judge.Pass, Reason: fmt.Sprintf("Of %s, %d passed, %d failed under the short deadline, and %d had no verdict.",
			plural.Of(t.Cases(), "generated case"), t.Pass, t.Stuck+t.Unsafe, t.Error+t.Unsupported)}
		if len(t.unjudged) > 0 {
			outcome.Reason += " " + t.unjudged.String()
		}
		// A search that judged few of its cases has shown little.
		switch judged := t.Pass + t.Stuck + t.Unsafe; {
		case t.Cases() == 0:
			continue
		case t.Error > judged && !s.findings.crashes():
			outcome.Verdict = judge.Error
		case judged == 0:
			outcome.Verdict = judge.Unsupported
		}
		s.runner.Add(s.runner.Grade(s.searchCase(mode), lab.Record{Outcome: outcome, Took: took}))
	}
	states, transitions := s.steering.seen()
	s.runner.AddExploration(report.Exploration{
		Target: s.target.Name, Seed: s.options.Seed, Shard: s.options.Shard.String(), Seconds: took.Round(time.Second).Seconds(),
		Cases: s.total().Cases(), Retries: int(s.retries.Load()), States: states, Transitions: transitions,
		Findings: s.findings.files(), Dropped: int(s.dropped.Load()),
	})
}
