package judge_test

import (
	"testing"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func TestOneSetAtATime(t *testing.T) {
	const second = "one-set-at-a-time/outdated/update"
	updating := func(options ...option) *story {
		return inSets(append(options, also(scenario.OneSetAtATime))...).to("v2").seen()
	}
	verdicts{
		{"one after the other", updating().remove("a-1").startIn("a", 1, "v2").remove("b-1"), pass},
		{"both at once", updating().change("a-1", stopping).remove("b-1"), unsafe(second, "deleted b-1, which was available, while a-1, of another set, was terminating")},
		{"while a pod of the other is missing", updating().remove("a-1").remove("b-1"), unsafe(second, "a pod of another set was missing")},
		{"or broken", updating().change("a-0", unready).seen().remove("b-1"), unsafe(second, "a-0")},
		{"unless that has only just happened", updating().change("a-0", unready).wait(1).remove("b-1"), pass},
		{"a pod that is down may go at any time", updating().change("a-0", unready).change("b-0", unready).seen().remove("b-0"), pass},
		{"several of one set, within its budget", updating(maxUnavailable(2)).remove("a-1", "a-0"), pass},
		{"a scale-down is no update", updating().set(replicas(1)).remove("a-1", "b-1"), pass},
	}.check(t)
}

func primary(p *timeline.Pod) { p.GoesLast = true }
func demoted(p *timeline.Pod) { p.GoesLast = false }

func TestARoleGoesLast(t *testing.T) {
	const early = "role-last/outdated/update"
	updating := func() *story { return parallel(also(scenario.RoleLast)).change("web-1", primary).to("v2").seen() }
	verdicts{
		{"last", updating().expectLast().roll(2, 0, 1), pass},
		{"first", updating().roll(1), unsafe(early, "deleted web-1, whose role goes last, while web-2 was healthy and outdated")},
		{"second", updating().roll(2, 1), unsafe(early, "web-0")},
		{"once another has the role", updating().change("web-1", demoted).change("web-0", primary).roll(1), pass},
		{"when it is down", updating().change("web-1", unready).seen().roll(1), pass},
	}.check(t)
}

// job has an operator's Job start a pod, or change it.
func (s *story) job(edits ...podEdit) *story {
	pod := &timeline.Pod{Name: "initdb", UID: "initdb", Revision: "v1", State: "Running"}
	for _, edit := range edits {
		edit(pod)
	}
	return s.add(timeline.Entry{JobPod: pod})
}

func TestAJobsTimeIsTheClusters(t *testing.T) {
	waiting := func() *story { return unborn().expect(scenario.Converged) }
	lacksVolume := func(p *timeline.Pod) { p.Fault, p.SymptomEvent = scenario.MissingSecretVolume, "FailedMount" }
	timings{
		{"while it runs", waiting().job(), 123, judge.Over},
		{"but not once it has ended", waiting().job().wait(50).job(ended), 30, judge.NeedsCanary},
		{"nor once it has shown its fault", waiting().job(lacksSecret), 30, judge.NeedsCanary},
		{"as an event may", waiting().job(lacksVolume).event(timeline.Event{UID: "initdb", Reason: "FailedMount", Warning: true}), 30, judge.NeedsCanary},
		{"which is the fault that the scenario waits for", unborn().expect(scenario.FaultVisible).job(lacksSecret), 0, judge.Met},
	}.check(t)
	verdicts{
		{"a Job that never ends is no verdict", waiting().job().wait(200), invalid("the Job's pod initdb has yet to finish")},
		{"one that is left broken is", unborn().job(lacksSecret).to("v2").expectLast().timeOut(),
			stuck("converged/no-pod/update", "The Job's pod initdb is still on the broken revision")},
	}.check(t)
}
