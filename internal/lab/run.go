package lab

import (
	"context"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab/driver"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
)

// Record is what became of a case.
type Record struct {
	Outcome judge.Outcome
	// Evidence has no timeline if the case could not begin.
	Evidence driver.Record
	Took     time.Duration
	// Kubernetes is the cluster's version.
	Kubernetes string
	logs       []clusters.Log
}

// NotRun returns the record of a case that err kept from beginning.
func NotRun(err error) Record {
	outcome := judge.Outcome{Verdict: judge.Error, Reason: abort.Reason(err)}
	if abort.IsUnsupported(err) {
		outcome.Verdict = judge.Unsupported
	}
	return Record{Outcome: outcome}
}

// Log returns what the controllers have logged since the case began. The lab must still be open.
func (r Record) Log(ctx context.Context) (all []byte) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, log := range r.logs {
		text, err := log(ctx)
		if all = append(all, text...); err != nil {
			all = fmt.Appendf(all, "The log could not be read: %v\n", err)
		}
	}
	return all
}

// WithLog returns the record with its log read, so that it no longer needs the lab.
func (r Record) WithLog(ctx context.Context) Record {
	text := r.Log(ctx)
	r.logs = []clusters.Log{func(context.Context) ([]byte, error) { return text, nil }}
	return r
}

// Session is one attempt at a case, which its caller takes through step by step.
type Session interface {
	// Namespace returns the namespace that the case has to itself.
	Namespace() string
	// Next takes the scenario's next step, and reports whether there is another to take.
	Next() bool
	// Append adds a step to the scenario and takes it. It reports whether the case can take another.
	Append(step scenario.Step, last bool) bool
	// Abort makes the verdict an error, unless the case is over already.
	Abort(cause error)
	// End judges the case, and clears it away.
	End() Record
}

// session adds to the driver's the checks, the logs and the verdict.
type session struct {
	*driver.Session
	lab   *Lab
	began time.Time
	logs  []clusters.Log
}

// Begin starts a case beside whatever else is under way, and takes none of its steps. The caller must End the session.
func (l *Lab) Begin(ctx context.Context, c plan.Case, options driver.CaseOptions) (Session, error) {
	if err := l.Admit(ctx, c); err != nil {
		if options.Barrier != nil {
			options.Barrier.Skip()
		}
		return nil, err
	}
	l.secrets.Learn(c.Scenario)
	s := &session{lab: l, began: time.Now()}
	if manager := l.cluster.ControllerManager(); manager != nil {
		s.logs = append(s.logs, l.follow(manager))
	}
	if l.installation != nil && l.installation.Program != nil {
		s.logs = append(s.logs, l.follow(l.installation.Program))
	}
	s.Session = l.driver.Begin(ctx, c, options)
	return s, nil
}

func (s *session) Append(step scenario.Step, last bool) bool {
	s.lab.secrets.Learn(step)
	s.Session.Append(step, last, s.lab.Admit)
	return s.Going()
}

func (s *session) End() Record {
	evidence := s.Session.End()
	if evidence.Log != nil {
		s.logs = append(s.logs, evidence.Log)
	}
	return s.lab.redacted(Record{
		Outcome:    judge.Timeline(evidence.Timeline),
		Evidence:   evidence,
		Took:       time.Since(s.began),
		Kubernetes: s.lab.version,
		logs:       s.logs,
	})
}

// Supports says what a case's target lacks for it, on any cluster.
func Supports(c plan.Case) error {
	if lack := c.Unsupported(); lack != "" {
		return abort.Unsupported("%s", lack)
	}
	return nil
}

// Admit says why a case cannot run here, if it cannot. A target's first case waits for its controller to be at work.
func (l *Lab) Admit(ctx context.Context, c plan.Case) error {
	if err := Supports(c); err != nil {
		return err
	}
	if c.Target.TalksToPods && !l.config.Source.Traits.RunsPods {
		return abort.Unsupported("the controller talks to its pods, and nothing runs in them on this cluster. Use kind")
	}
	if c.Target.Client != nil && !l.config.Source.Traits.RunsPods {
		return abort.Unsupported("the target has a client, and no application runs on this cluster. Use kind")
	}
	if err := l.checkUpgrade(c.Target); err != nil && c.Scenario.Upgrades() {
		return err
	}
	if err := l.driver.CheckNodes(c); err != nil {
		return err
	}
	if err := l.admitTarget(ctx, c.Target); err != nil || l.preflight == nil {
		return err
	}
	return l.preflight.checkCase(ctx, c)
}

func (l *Lab) admitTarget(ctx context.Context, t *target.Target) error {
	l.admitting.Lock()
	defer l.admitting.Unlock()
	err, tried := l.admitted[t]
	if !tried {
		l.secrets.Learn(t)
		err = l.secrets.Error(l.probe(ctx, t))
		if ctx.Err() == nil {
			l.admitted[t] = err
		}
	}
	return err
}

// probe checks that the cluster serves a target's API, and that its controller is at work.
func (l *Lab) probe(ctx context.Context, t *target.Target) error {
	if !Shares(t, l.config.Target, l.config.Gates) {
		return fmt.Errorf("the cluster was set up for %s, and %s has other feature gates or another controller", l.config.Target.Name, t.Name)
	}
	if l.preflight != nil {
		if err := l.preflight.checkAPI(ctx, t); err != nil {
			return err
		}
		if t.Controller.Runs() && l.installation == nil {
			return l.preflight.probe(ctx, l.driver, t)
		}
	}
	if l.preflight != nil || t.Controller != nil {
		return l.explain(l.driver.Probe(ctx, t))
	}
	return nil
}

// Load is how hard a lab is working.
type Load struct {
	// Busy counts the cases that are making work for the cluster, as opposed to waiting.
	Busy int
	// Backlog counts those that wait for the controller to acknowledge a change.
	Backlog int
	// Stalled says that the cluster is too slow just now, and Overloaded that it has been for most of the last seconds.
	Stalled, Overloaded bool
}

// Load returns how hard the lab is working.
func (l *Lab) Load() Load {
	busy, stalled := l.driver.Load()
	return Load{Busy: busy, Backlog: l.driver.Backlog(), Stalled: stalled, Overloaded: l.driver.Overloaded()}
}
