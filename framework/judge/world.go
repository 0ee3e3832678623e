package judge

import (
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// world is what the timeline has shown of the cluster, apart from the pods and nodes that a view holds.
type world struct {
	release releaseChange
	// replicas numbers the replicas by name. They are counted on every entry, which maps are too slow for.
	replicas map[string]int
	// sets holds the set of each replica, by its number.
	sets []string
	// templates holds the index of the spec that first gave a pod each template.
	templates map[string]int
	// departed holds the last state of the pods that are gone, by UID.
	departed map[string]*pod
	// predecessors holds the last pod of each name that is gone.
	predecessors map[string]*pod
	claims       map[string]timeline.Claim
	// claimUsers holds the last pod to mount each claim.
	claimUsers map[string]*pod
	// volumeZones holds the zone of each claim, and refusals why each pod could not be evicted, by UID.
	volumeZones, refusals map[string]string
	// owners holds the owners of pods in groups, by UID.
	owners map[string]*owner
	// shownIn holds each replica and revision of which some pod has shown its fault.
	shownIn map[replicaRevision]bool
	// faults holds the fault that each revision has shown.
	faults map[string]scenario.Fault
	events map[eventKey]bool
	// failedCreate is the last event to say that a pod could not be made, and stillRefused that no pod or spec has come since.
	failedCreate *timeline.Event
	stillRefused bool
	workload     timeline.Workload
	// conditions holds the status of each of the workload's conditions, by type. revisions is 0 unless they are counted.
	conditions map[string]string
	revisions  int
	// wasDone says that the status has called some rollout complete.
	wasDone   bool
	quotaUsed float64
	// jobPods holds the pods of Jobs that have yet to end.
	jobPods []*timeline.Pod
	traffic traffic
}

type replicaRevision struct{ replica, revision string }

type eventKey struct{ uid, reason string }

func newWorld() *world {
	return &world{
		replicas:     map[string]int{},
		templates:    map[string]int{},
		departed:     map[string]*pod{},
		predecessors: map[string]*pod{},
		claims:       map[string]timeline.Claim{},
		claimUsers:   map[string]*pod{},
		volumeZones:  map[string]string{},
		refusals:     map[string]string{},
		owners:       map[string]*owner{},
		shownIn:      map[replicaRevision]bool{},
		faults:       map[string]scenario.Fault{},
		conditions:   map[string]string{},
		events:       map[eventKey]bool{},
	}
}

func (j *Judge) observeEvent(event *timeline.Event) {
	if event.Reason == "" {
		return
	}
	j.world.events[eventKey{event.UID, event.Reason}] = true
	if strings.HasPrefix(event.Message, multiAttach) {
		j.world.events[eventKey{event.UID, multiAttach}] = true
	}
	for _, p := range j.present.pods {
		j.noteSymptom(p)
	}
	if event.Warning && event.Reason == "FailedCreate" {
		j.world.failedCreate, j.world.stillRefused = event, true
	}
}

func (j *Judge) observeWorkload(workload *timeline.Workload) {
	before := j.world.workload
	if workload.ObservedGeneration != before.ObservedGeneration || workload.Done != before.Done || workload.Ready != before.Ready {
		j.moved()
	}
	j.world.workload = *workload
	j.world.wasDone = j.world.wasDone || workload.Done
	j.followStoredReplicas()
	j.markSeen()
}

func (j *Judge) observeQueue(queue *timeline.Queue) {
	if queue.Used != j.world.quotaUsed {
		j.moved()
	}
	j.world.quotaUsed = queue.Used
}
