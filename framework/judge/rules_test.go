package judge_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// story writes a timeline by hand. It starts with three replicas that have converged on v1.
type story struct {
	*timeline.Timeline
	now  timeline.Time
	pods map[string]timeline.Pod
}

func newStory(rules timeline.Rules) *story {
	rules.Deadline, rules.Patience, rules.Quiet = 30*timeline.Second, 120*timeline.Second, 5*timeline.Second
	rules.Invariants = []scenario.Invariant{scenario.Budget, scenario.NoChurn, scenario.Status}
	s := &story{Timeline: &timeline.Timeline{Rules: rules}, pods: map[string]timeline.Pod{}}
	s.apply(timeline.Spec{Revision: "v1", Replicas: 3})
	for ordinal := range 3 {
		for member := range max(rules.GroupSize, 1) {
			s.up(ordinal, member, "v1")
		}
	}
	return s.expect(scenario.Converged).wait(10)
}

func (s *story) add(entry timeline.Entry) *story {
	entry.At = s.now
	s.Entries = append(s.Entries, entry)
	return s
}

func (s *story) wait(seconds float64) *story {
	s.now += timeline.Time(seconds * 1000)
	return s
}

func (s *story) apply(spec timeline.Spec) *story {
	spec.MaxUnavailable = 1
	return s.add(timeline.Entry{Step: &timeline.Step{Spec: &spec}}).add(timeline.Entry{Accepted: &timeline.Accepted{}})
}

func (s *story) update() *story { return s.apply(timeline.Spec{Revision: "v2", Replicas: 3}) }

func (s *story) deleteWorkload() *story {
	step := &timeline.Step{Spec: &timeline.Spec{Revision: "v1"}, Expect: scenario.Converged}
	for _, pod := range s.pods {
		step.Removes = append(step.Removes, pod.UID)
	}
	return s.add(timeline.Entry{Step: step})
}

func (s *story) expect(what scenario.Expectation) *story {
	return s.add(timeline.Entry{Step: &timeline.Step{Expect: what}})
}

func (s *story) up(ordinal, member int, revision string) {
	name := fmt.Sprint("web-", ordinal)
	pod := timeline.Pod{Name: name, Replica: name, Ordinal: ordinal, Revision: revision, Scheduled: true, Ready: true, ReadySince: s.now, State: "Running"}
	if member > 0 {
		pod.Name += "-worker"
	}
	pod.UID = fmt.Sprint(pod.Name, len(s.Entries))
	s.pods[pod.Name] = pod
	s.add(timeline.Entry{Pod: &pod})
}

func (s *story) change(name string, edit func(*timeline.Pod)) *story {
	pod := s.pods[name]
	edit(&pod)
	s.pods[name] = pod
	return s.add(timeline.Entry{Pod: &pod})
}

func (s *story) remove(name string) *story {
	return s.change(name, func(p *timeline.Pod) { p.Deleting, p.Gone = true, true })
}

func (s *story) roll(ordinals ...int) *story {
	for _, ordinal := range ordinals {
		s.remove(fmt.Sprint("web-", ordinal)).up(ordinal, 0, "v2")
	}
	return s
}

func (s *story) stall(over bool) *story {
	return s.add(timeline.Entry{Stall: &timeline.Stall{Cause: "the API server is slow", Over: over}})
}

func (s *story) canary(lag timeline.Time) *story {
	return s.add(timeline.Entry{Canary: &timeline.Canary{Lag: lag}})
}

func unready(p *timeline.Pod) { p.Ready = false }

func TestAControllerThatMayHaveBeenBehindIsTriedAgain(t *testing.T) {
	g := NewWithT(t)
	crowded := func(firstMove float64, lag timeline.Time) bool {
		s := newStory(timeline.Rules{Ordinals: true}).update().expect(scenario.Converged).wait(firstMove).roll(2)
		outcome := judge.Timeline(s.stall(false).wait(60).stall(true).wait(31).canary(lag).Timeline)
		g.Expect(outcome.Verdict).To(Equal(judge.Stuck))
		return outcome.Crowded
	}
	g.Expect(crowded(1, 0)).To(BeFalse())
	g.Expect(crowded(20, 0)).To(BeTrue(), "its move was late by its own clock")
	g.Expect(crowded(1, 3*timeline.Second)).To(BeTrue(), "the canary was slow")
}

// A controller with a backlog gets to the case before the canary, which may then be answered at once.
func TestAMoveOfAnyKindWhileTheCanaryFliesMeansAnotherTry(t *testing.T) {
	adds := func(entry timeline.Entry) func(*story) { return func(s *story) { s.add(entry) } }
	changes := func(edit func(*timeline.Pod)) func(*story) { return func(s *story) { s.change("web-2", edit) } }
	for name, move := range map[string]func(*story){
		"acknowledges":           adds(timeline.Entry{Workload: &timeline.Workload{ObservedGeneration: 2}}),
		"calls it complete":      adds(timeline.Entry{Workload: &timeline.Workload{Done: true}}),
		"counts the quota":       adds(timeline.Entry{Queue: &timeline.Queue{Used: 3}}),
		"makes a claim":          adds(timeline.Entry{Claim: &timeline.Claim{Name: "data-web-2"}}),
		"lifts a gate":           changes(func(p *timeline.Pod) { p.SchedulingGates = nil }),
		"opens a readiness gate": changes(func(p *timeline.Pod) { p.ReadinessGates = nil }),
		"drops a finalizer":      changes(func(p *timeline.Pod) { p.Finalizers = nil }),
		"lets a pod go":          changes(func(p *timeline.Pod) { p.Gone = true }),
		"":                       changes(func(p *timeline.Pod) { p.State = "Completed" }),
	} {
		s := newStory(timeline.Rules{Ordinals: true}).update().expect(scenario.Converged).change("web-2", func(p *timeline.Pod) {
			hold := []string{"example.com/hold"}
			p.Deleting, p.Terminal, p.Finalizers, p.SchedulingGates, p.ReadinessGates = true, true, hold, hold, hold
		})
		s.Rules.Invariants = nil
		move(s.wait(31))
		NewWithT(t).Expect(judge.Timeline(s.canary(0).Timeline)).To(And(HaveField("Verdict", judge.Stuck), HaveField("Crowded", name != "")), name)
	}
}

func TestASlowControllerIsWatchedForLonger(t *testing.T) {
	g := NewWithT(t)
	after := func(seconds float64, s *story) judge.Progress {
		j := judge.New(s.Rules)
		for _, entry := range s.wait(seconds).add(timeline.Entry{}).Entries {
			j.Observe(entry)
		}
		return j.Progress()
	}
	settling := func(lag timeline.Time) *story {
		return newStory(timeline.Rules{}).expect(scenario.Settled).canary(lag * timeline.Second)
	}
	g.Expect(after(6, settling(0))).To(Equal(judge.Met))
	g.Expect(after(7, settling(4))).To(Equal(judge.Waiting))
	g.Expect(after(9, settling(4))).To(Equal(judge.Met))
	g.Expect(after(31, settling(25))).To(Equal(judge.Met), "for no longer than the deadline")

	ending := func(lag float64) *story {
		return newStory(timeline.Rules{}).add(timeline.Entry{Step: &timeline.Step{Spec: &timeline.Spec{Revision: "v1", Replicas: 3}}}).
			add(timeline.Entry{Accepted: &timeline.Accepted{Generation: 2}}).wait(lag).
			add(timeline.Entry{Workload: &timeline.Workload{ObservedGeneration: 2}}).
			add(timeline.Entry{Step: &timeline.Step{Expect: scenario.Converged, Last: true}})
	}
	g.Expect(after(3, ending(0))).To(Equal(judge.Met))
	g.Expect(after(7, ending(4))).To(Equal(judge.Waiting))
	g.Expect(after(9, ending(4))).To(Equal(judge.Met))
}

func TestRules(t *testing.T) {
	numbered := timeline.Rules{Ordinals: true}
	for _, test := range []struct {
		name    string
		story   *story
		verdict judge.Verdict
		words   string
	}{
		{"a pod that failed just before a deletion is not counted",
			newStory(numbered).update().expect(scenario.Converged).change("web-0", unready).wait(1).roll(2, 0, 1), judge.Pass, ""},
		{"a pod that failed well before it is",
			newStory(numbered).update().expect(scenario.Converged).change("web-0", unready).wait(5).roll(2, 0, 1), judge.Unsafe, "while web-0 was down"},
		{"a stall is not the controller's time",
			newStory(numbered).update().expect(scenario.Converged).stall(false).wait(100).stall(true).roll(2, 1, 0), judge.Pass, ""},
		{"nor is the garbage collector's",
			newStory(numbered).deleteWorkload().wait(60).remove("web-2").remove("web-1").remove("web-0"), judge.Pass, ""},
		{"activity does not reset the deadline",
			newStory(numbered).update().expect(scenario.Converged).wait(14).roll(2).wait(14).roll(1).wait(3).canary(0), judge.Stuck, "web-0 is still on v1"},
		{"a controller that is behind cannot be judged",
			newStory(numbered).update().expect(scenario.Converged).wait(31).roll(2).canary(5 * timeline.Second), judge.Error, "too far behind"},
		{"a stopped pod under a finalizer is the controller's",
			newStory(numbered).update().expect(scenario.Converged).change("web-2", func(p *timeline.Pod) {
				p.Deleting, p.Terminal, p.Finalizers = true, true, []string{"example.com/hold"}
			}).wait(31).canary(0), judge.Stuck, "held by the finalizer example.com/hold"},
		{"a pod that carries the fault and does not show it spoils the experiment",
			newStory(numbered).update().expect(scenario.FaultVisible).roll(2).
				change("web-2", func(p *timeline.Pod) { p.Fault = scenario.BadImage }).wait(200), judge.Error, "does not show it"},
		{"so does a preemption",
			newStory(numbered).update().change("web-0", func(p *timeline.Pod) { p.Disruption = "PreemptionByScheduler" }), judge.Error, "The cluster itself took web-0"},
		{"an update in place is not done until the container has the new image",
			newStory(timeline.Rules{Ordinals: true, InPlace: true}).update().
				change("web-2", func(p *timeline.Pod) { p.Revision, p.OldImage = "v2", true }).
				change("web-1", func(p *timeline.Pod) { p.Revision, p.OldImage = "v2", true }), judge.Unsafe, "took web-1 down to update it in place"},
		{"a group of pods is one replica",
			newStory(timeline.Rules{Ordinals: true, GroupSize: 2}).update().remove("web-2").remove("web-2-worker"), judge.Pass, ""},
		{"and one pod of another group is a second",
			newStory(timeline.Rules{Ordinals: true, GroupSize: 2}).update().remove("web-2").remove("web-1-worker"), judge.Unsafe, "2 of 3 replicas"},
		{"a scale-down may take any unnumbered pod, in any order",
			newStory(timeline.Rules{}).update().roll(2).wait(5).apply(timeline.Spec{Revision: "v1", Replicas: 2}).wait(5).
				remove("web-2").remove("web-1"), judge.Pass, ""},
		{"but no more than it asked for",
			newStory(timeline.Rules{}).apply(timeline.Spec{Revision: "v1", Replicas: 2}).wait(5).
				remove("web-2").remove("web-1").remove("web-0"), judge.Unsafe, "deleted web-"},
		{"a pod that became available during a stall may have looked down",
			newStory(numbered).apply(timeline.Spec{Revision: "v2", Replicas: 3, MinReadySeconds: 12}).stall(false).wait(9).
				remove("web-2").remove("web-1"), judge.Pass, ""},
		{"minReadySeconds that ran out within a stall was not tested",
			newStory(numbered).apply(timeline.Spec{Revision: "v1", Replicas: 3, MinReadySeconds: 4}).stall(false).change("web-2", unready).
				change("web-2", func(p *timeline.Pod) { p.Ready, p.ReadySince = true, 10*timeline.Second }).wait(5).stall(true), judge.Error, "too slow to show"},
		{"a generation that the status never shows is the target's fault, and gives no pass",
			newStory(timeline.Rules{ReportsGeneration: true}), judge.Error, "workload.status.observedGeneration"},
		{"nor a stuck",
			newStory(timeline.Rules{ReportsGeneration: true}).expect(scenario.StatusDone).wait(31).canary(0), judge.Error, "workload.status.observedGeneration"},
		{"a stall does not hide a status that is early",
			newStory(numbered).apply(timeline.Spec{Revision: "v1", Replicas: 3, MinReadySeconds: 20}).stall(false).
				add(timeline.Entry{Workload: &timeline.Workload{Done: true}}), judge.Unsafe, "10s before web-2 had been Ready"},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			outcome := judge.Timeline(test.story.wait(5).add(timeline.Entry{Finished: true}).Timeline)
			g.Expect(outcome.Verdict).To(Equal(test.verdict), outcome.Reason)
			g.Expect(outcome.Reason).To(ContainSubstring(test.words))
		})
	}
}
