package runner

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/runner/admission"
)

// task is one round of a case that is to get a result in the report.
type task struct {
	plan.Case
	// origin is set if the run has derived the case from another, to disturb it.
	origin *origin
	lab    *OpenLab
	// folder holds its artifacts, and is relative to the report.
	folder string

	job *Job
	// retried holds the attempts that did not count.
	retried []report.Attempt
	// suspected says that one of those was a failure that its record does not explain, and rechecks counts those since that were free of it.
	suspected bool
	rechecks  int
}

// submit puts the task into its lab's queue, with the retries that every case gets.
func (t *task) submit(ctx context.Context, attempts []admission.Isolation) {
	t.job = t.lab.Submit(t.Case, Policy{
		Attempts: attempts,
		Review:   t.review,
		Retrying: func(record lab.Record, retry Retry) { t.setAside(ctx, record, retry) },
	})
}

func (t *task) attempts() []admission.Isolation { return attemptsFor(t.Case, t.lab.lab.Version()) }

func (t *task) grade(record lab.Record) report.Result {
	return t.lab.runner.Grade(t.origin.withGaps(t.Case), record)
}

// foreseen reports whether a result is a failure that is no surprise.
func (t *task) foreseen(result report.Result) bool {
	isForeseen := t.lab.runner.options.Foreseen
	return result.Known() || t.origin.failedAlike(result) || isForeseen != nil && isForeseen(result)
}

// review lets a failure count unless its own record shows load. One that its record does not explain counts if it ever comes back.
func (t *task) review(record lab.Record, neighbours admission.Neighbours) Retry {
	result := t.grade(record)
	foreseen := t.foreseen(result)
	neighbours.Many = neighbours.Many || neighbours.Any && isHeavy(t.Target)
	if reason := retryReason(record, neighbours, result.Expected, foreseen); reason != "" {
		return Retry{Reason: reason}
	}
	freeOfIt := result.Verdict == judge.Pass || foreseen
	if t.suspected && freeOfIt && t.rechecks+1 < maxRechecks {
		return Retry{Reason: mayComeBack, Recheck: true}
	}
	return Retry{}
}

func (t *task) setAside(ctx context.Context, record lab.Record, retry Retry) {
	r, result := t.lab.runner, t.grade(record)
	if retry.Recheck {
		t.rechecks++
	} else {
		r.say("Will run %s again, beside fewer cases: it was %s, and %s.", result.Name(), result.Verdict, retry.Reason)
	}
	t.suspected = t.suspected || retry.Reason == missedDeadline || retry.Reason == needsPromptTap
	folder := setAsideFolder
	if len(t.retried) > 0 {
		folder = fmt.Sprintf("%s-%d", setAsideFolder, len(t.retried)+1)
	}
	r.save(ctx, path.Join(t.folder, folder), record, &result)
	t.retried = append(t.retried, report.Attempt{
		Verdict:   result.Verdict,
		Reason:    result.Reason,
		Signature: result.Signature,
		Retry:     retry.Reason,
		Artifacts: result.Artifacts,
	})
}

// conclude turns the record that counts into the task's result, and saves its artifacts.
func (t *task) conclude(ctx context.Context, record lab.Record) report.Result {
	r, result := t.lab.runner, t.grade(record)
	if len(t.retried) > 0 {
		failed := slices.IndexFunc(t.retried, func(attempt report.Attempt) bool { return attempt.Verdict.Failed() })
		if failed < 0 {
			failed = len(t.retried) - 1
		}
		result.Attempts, result.SetAside = t.retried, &t.retried[failed]
	}
	result.Intermittent = t.rechecks > 0 && result.Verdict.Failed() && !t.foreseen(result)
	if cache := r.options.Cache; cache != nil && len(t.retried) == 0 && (result.Verdict == judge.Pass || t.foreseen(result)) {
		cache.Put(t.Case, record)
	}
	if t.origin != nil {
		t.saveScenario(&result)
	}
	r.save(ctx, t.folder, record, &result)
	if result.Verdict == judge.Error || result.FailReason(r.options.Strict) != "" {
		t.lab.failed.Store(true)
	}
	return result
}
