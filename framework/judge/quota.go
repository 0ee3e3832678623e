package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/plural"
)

// release is a fall in the used quota while pods that are on their way out seemed to be running.
// The queue and the pods arrive on separate watches, so only the pods' next versions show whether they were.
type release struct {
	timeline.Queue
	at timeline.Time
	// running holds the UIDs of the pods that have not been seen to stop.
	running map[string]bool
}

func (j *Judge) observeQueue(queue *timeline.Queue) {
	if queue.Used != j.quotaUsed {
		j.moved()
	}
	leaving := func(p *pod) bool { return p.Running && (p.Deleting || j.removed[p.UID] || !j.belongs(p, j.latest())) }
	if queue.Used < j.quotaUsed && j.find(leaving) != nil {
		j.release = &release{Queue: *queue, at: j.now, running: map[string]bool{}}
		for _, p := range j.pods {
			if p.Running && !p.Terminal {
				j.release.running[p.UID] = true
			}
		}
	}
	j.quotaUsed = queue.Used
}

// checkRelease takes in a pod that has stopped.
func (j *Judge) checkRelease(p *pod) {
	r := j.release
	if r == nil || !r.running[p.UID] {
		return
	}
	if p.Version > r.Version && float64(len(r.running)) > r.Used {
		j.record(j.breach(scenario.QuotaHeld, p.Name, running, fmt.Sprintf("The used quota fell to %g with %s still running. %s stopped %s later.",
			r.Used, plural.Of(len(r.running), "pod"), p.Name, j.now-r.at))...)
		j.release = nil
	}
	delete(r.running, p.UID)
}

func (j *Judge) checkQuota(p *pod) {
	admitted := func(p *pod) bool { return p.Live() && len(p.SchedulingGates) == 0 }
	if j.quota == nil || !admitted(p) || p.admitted {
		return
	}
	p.admitted = true
	n := j.count(admitted)
	j.record(j.breach(scenario.Quota, p.Name, newPod, when(n > *j.quota, "%s was let through as pod number %d, with a quota of %d.", p.Name, n, *j.quota))...)
}
