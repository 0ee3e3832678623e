package judge_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/timeline"
)

// verdicts is a table of stories and their outcomes.
type verdicts []struct {
	name  string
	story *story
	want  want
}

// want is an outcome. Its reason must hold the words.
type want struct {
	verdict          judge.Verdict
	signature, words string
}

var pass = want{verdict: judge.Pass}

func passSaying(words string) want        { return want{judge.Pass, "", words} }
func invalid(words string) want           { return want{judge.Error, "", words} }
func unsafe(signature, words string) want { return want{judge.Unsafe, signature, words} }
func stuck(signature, words string) want  { return want{judge.Stuck, signature, words} }

// check also judges each story as a driver would deliver it, which must change nothing.
func (table verdicts) check(t *testing.T) {
	t.Helper()
	for _, row := range table {
		got := row.story.outcome()
		if got.Verdict != row.want.verdict || got.Signature != row.want.signature || !strings.Contains(got.Reason, row.want.words) {
			t.Errorf("%s:\n got %s %s %q\nwant %s %s %q", row.name, got.Verdict, got.Signature, got.Reason, row.want.verdict, row.want.signature, row.want.words)
		}
		NewWithT(t).Expect(withTicksAndRepeats(row.story.Timeline)).To(Equal(got), row.name)
	}
}

func withTicksAndRepeats(record *timeline.Timeline) judge.Outcome {
	j, now := judge.New(record.Rules), timeline.Time(0)
	for _, entry := range record.Entries {
		for ; now < entry.At; now += 1 + (entry.At-now)/3 + 170 {
			j.Observe(timeline.Entry{At: now})
		}
		if now = entry.At; entry.Step == nil && entry.Canary == nil && entry.Write == nil && entry.Update == nil && entry.Operation == nil {
			j.Observe(entry)
		}
		j.Observe(entry)
	}
	return j.Outcome()
}

// timings is a table of stories whose last expectation goes on waiting for so many seconds, to the millisecond.
type timings []struct {
	name    string
	story   *story
	seconds float64
	then    judge.Progress
}

func (table timings) check(t *testing.T) {
	t.Helper()
	for _, row := range table {
		if row.seconds > 0 {
			if got := row.story.wait(row.seconds - 0.001).judge().Progress(); got != judge.Waiting {
				t.Errorf("%s: the progress is %d before %gs", row.name, got, row.seconds)
			}
		}
		if got := row.story.wait(0.001).judge().Progress(); got != row.then {
			t.Errorf("%s: the progress is %d after %gs, not %d", row.name, got, row.seconds, row.then)
		}
	}
}
