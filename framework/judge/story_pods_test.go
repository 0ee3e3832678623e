package judge_test

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// podEdit puts a pod in some state.
type podEdit func(*timeline.Pod)

// members names the pods of a replica.
func (s *story) members(number int) []string {
	leader := fmt.Sprint("web-", number)
	return []string{leader, leader + "-worker"}[:max(s.Rules.GroupSize, 1)]
}

// start creates a replica, which is Ready at once unless the edits say otherwise.
func (s *story) start(number int, revision string, edits ...podEdit) *story {
	for _, name := range s.members(number) {
		s.startMember(name, number, revision, edits...)
	}
	return s
}

func (s *story) startMember(name string, number int, revision string, edits ...podEdit) *story {
	pod := timeline.Pod{
		Name: name, UID: fmt.Sprint(name, "#", len(s.Entries)), Replica: s.members(number)[0], Revision: revision,
		Scheduled: true, Running: true, Ready: true, ReadySince: s.now, State: "Running",
	}
	if s.Rules.Ordinals {
		pod.Ordinal = number
	}
	s.pods[name] = pod
	return s.change(name, edits...)
}

func (s *story) change(name string, edits ...podEdit) *story {
	pod, exists := s.pods[name]
	if !exists {
		panic("the story has no pod " + name)
	}
	for _, edit := range edits {
		edit(&pod)
	}
	s.pods[name] = pod
	return s.add(timeline.Entry{Pod: &pod})
}

func (s *story) ready(name string) *story {
	return s.change(name, func(p *timeline.Pod) {
		p.Scheduled, p.Running, p.Ready, p.ReadySince, p.State = true, true, true, s.now, "Running"
		p.OldImage, p.ReadinessGates = false, nil
	})
}

// remove deletes pods that stop at once.
func (s *story) remove(names ...string) *story {
	for _, name := range names {
		s.change(name, func(p *timeline.Pod) { p.Deleting, p.Gone, p.Running = true, true, false })
	}
	return s
}

// doom has the scenario ask for a pod's removal, and lose also carries that out.
func (s *story) doom(name string) *story {
	return s.step(timeline.Step{Removes: []string{s.pods[name].UID}})
}

func (s *story) lose(name string) *story { return s.doom(name).remove(name) }

// expectGone has the scenario remove web-0, and wait for it to go.
func (s *story) expectGone() *story {
	return s.step(timeline.Step{Removes: []string{s.pods["web-0"].UID}, Expect: scenario.Gone})
}

func (s *story) replace(number int, revision string, edits ...podEdit) *story {
	return s.remove(s.members(number)...).start(number, revision, edits...)
}

func (s *story) roll(numbers ...int) *story {
	for _, number := range numbers {
		s.replace(number, "v2")
	}
	return s
}

// breakTop rolls a crashing v2 as far as web-2, where the scenario sees it.
func (s *story) breakTop(changes ...option) *story {
	return s.to("v2", changes...).expect(scenario.FaultVisible).replace(2, "v2", crashing).seen()
}

func unready(p *timeline.Pod)     { p.Ready, p.State = false, "NotReady" }
func starting(p *timeline.Pod)    { p.Ready, p.Running, p.State = false, false, "ContainerCreating" }
func unscheduled(p *timeline.Pod) { starting(p); p.Scheduled, p.State = false, "Pending" }
func gated(p *timeline.Pod)       { unscheduled(p); p.SchedulingGates = []string{"example.com/queue"} }
func ungated(p *timeline.Pod)     { p.SchedulingGates = nil }
func withdrawn(p *timeline.Pod)   { p.ContainersReady, p.ReadinessGates = true, []string{"InPlace"} }
func stopping(p *timeline.Pod)    { p.Deleting, p.State = true, "Terminating" }
func ended(p *timeline.Pod) {
	p.Terminal, p.Ready, p.Running, p.State = true, false, false, "Completed"
}
func finalized(p *timeline.Pod) { p.Finalizers = []string{"example.com/hold"} }
func evicted(p *timeline.Pod)   { stopping(p); p.Evicted = true }
func vanished(p *timeline.Pod)  { p.Gone = true }

// willCrash carries a fault that has yet to show, crashing shows it, and betweenCrashes looks well again.
func willCrash(p *timeline.Pod) { p.Fault = scenario.CrashWithoutProbe }
func crashing(p *timeline.Pod) {
	p.Fault, p.Symptom, p.Ready, p.State = scenario.CrashWithoutProbe, true, false, "CrashLoopBackOff"
}
func betweenCrashes(p *timeline.Pod) { p.Symptom, p.Ready = false, true }

func lacksSecret(p *timeline.Pod) { starting(p); p.Fault, p.Symptom = scenario.MissingSecret, true }

func mounts(claims ...string) podEdit { return func(p *timeline.Pod) { p.Claims = claims } }

// patched updates a pod in place, to a sound revision whose image it has yet to run.
func patched(revision string) podEdit {
	return func(p *timeline.Pod) { p.Revision, p.OldImage, p.Fault, p.Symptom = revision, true, "", false }
}
