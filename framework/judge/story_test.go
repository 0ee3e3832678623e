package judge_test

import (
	"fmt"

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

// acknowledged applies a spec that the controller's status shows so many seconds later.
func (s *story) acknowledged(spec timeline.Spec, seconds float64, meanwhile ...func(*story)) *story {
	spec.MaxUnavailable = 1
	generation := int64(len(s.Entries))
	s.add(timeline.Entry{Step: &timeline.Step{Spec: &spec}}).add(timeline.Entry{Accepted: &timeline.Accepted{Generation: generation}})
	for _, happen := range meanwhile {
		happen(s)
	}
	return s.wait(seconds).add(timeline.Entry{Workload: &timeline.Workload{Version: uint64(generation), ObservedGeneration: generation}})
}

func (s *story) expectLast() *story {
	return s.add(timeline.Entry{Step: &timeline.Step{Expect: scenario.Converged, Last: true}})
}

// outcome ends the story a little later.
func (s *story) outcome() judge.Outcome {
	return judge.Timeline(s.wait(5).add(timeline.Entry{Finished: true}).Timeline)
}
