package recorder

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/timeline"
)

// State is what a recorder has seen so far.
type State struct {
	Timeline *timeline.Timeline
	Judge    *judge.Judge
	// Now is the time since the start, and ActiveTime how much of that has passed outside stalls.
	Now, ActiveTime timeline.Time
	// Claims and Nodes hold the last to have had each name.
	Claims map[string]timeline.Claim
	Nodes  map[string]timeline.Node
	// JobPods holds the last state of each pod that a Job has made beside the workload's, by UID.
	JobPods map[string]timeline.Pod
	// LastOperation is the client's latest write.
	LastOperation timeline.Operation

	// pods holds every pod that there has been, by UID.
	pods map[string]timeline.Pod
}

// Pods returns the pods that exist, by name.
func (s *State) Pods() (pods []timeline.Pod) {
	for _, pod := range s.pods {
		if !pod.Gone {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b timeline.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods
}

// idleAfter is how long after its last activity a case stops counting as busy.
const idleAfter = timeline.Second / 2

// busy reports whether the case is making work for the cluster, as opposed to waiting. It stays busy
// through a stall, since all the cases that a stall holds up will take their next step together.
func (r *Recorder) busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blocked {
		return false
	}
	for _, pod := range r.state.pods {
		if (isStarting(pod) || isStopping(pod)) && !r.lacksWorkingNode(pod) {
			return true
		}
	}
	for _, pod := range r.state.JobPods {
		if pod.Live() && !pod.Symptom {
			return true
		}
	}
	justActed := r.lastActivity == 0 || r.state.ActiveTime-r.lastActivity < idleAfter
	return justActed || r.generationPending()
}

func isStarting(pod timeline.Pod) bool {
	showsFault := pod.Fault != "" && (pod.Symptom || pod.SymptomEvent != "")
	gated := len(pod.SchedulingGates) > 0
	return pod.Live() && !pod.Ready && !showsFault && !gated
}

func isStopping(pod timeline.Pod) bool { return pod.Deleting && !pod.Terminal && !pod.Gone }

func (r *Recorder) lacksWorkingNode(pod timeline.Pod) bool {
	if node := r.state.Nodes[pod.Node]; node.Unready || node.Gone {
		return true
	}
	return r.config.Rules.OwnNodes && pod.State == corev1.PodReasonUnschedulable
}

// waitsForController reports whether the case waits for the controller to observe its latest change.
func (r *Recorder) waitsForController() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return (r.generationPending() || r.firstWritePending()) && !r.blocked
}

// firstWritePending stands in for generationPending where the API has no observedGeneration.
func (r *Recorder) firstWritePending() bool {
	if r.config.Rules.ReportsGeneration || !r.config.Rules.Tapped {
		return false
	}
	return !slices.ContainsFunc(r.state.Timeline.Entries, func(entry timeline.Entry) bool { return entry.Write != nil })
}

func (r *Recorder) generationPending() bool {
	return r.config.Rules.ReportsGeneration && r.status.ObservedGeneration < max(r.status.Generation, 1)
}
