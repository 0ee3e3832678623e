package judge

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

// An operator may run a Job before it makes a pod, as to set up a database. The Job's time is the cluster's, as a pod's start is.

func (j *Judge) observeJobPod(next *timeline.Pod) {
	known := slices.ContainsFunc(j.world.jobPods, func(p *timeline.Pod) bool { return p.UID == next.UID })
	j.world.jobPods = slices.DeleteFunc(j.world.jobPods, func(p *timeline.Pod) bool { return p.UID == next.UID })
	if !next.Live() {
		return
	}
	if !known {
		j.moved()
	}
	j.world.jobPods = append(j.world.jobPods, next)
	if s := j.intent.latest(); next.Revision == s.Revision && j.present.showsFault(next) {
		s.shown = true
	}
}

func (v *view) showsFault(jobPod *timeline.Pod) bool {
	return v.uncured(jobPod.Fault) && (jobPod.Symptom || v.world.events[eventKey{jobPod.UID, jobPod.SymptomEvent}])
}

// jobAwaited names a Job's pod that may yet finish, or returns "".
func (v *view) jobAwaited() string {
	for _, p := range v.world.jobPods {
		if !v.showsFault(p) {
			return fmt.Sprintf("the Job's pod %s has yet to finish (%s)", p.Name, p.State)
		}
	}
	return ""
}

// brokenJob names a Job's pod that never will, on a revision that is no longer wanted, or returns "".
func (v *view) brokenJob() string {
	for _, p := range v.world.jobPods {
		if v.showsFault(p) && p.Revision != v.spec.Revision {
			return fmt.Sprintf("The Job's pod %s is still on the broken revision (%s)", p.Name, p.State)
		}
	}
	return ""
}
