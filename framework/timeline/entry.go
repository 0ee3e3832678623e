package timeline

import (
	"encoding/json"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// Entry is one thing that happened. At most one field besides At is set; an
// entry with none says only that time has passed.
type Entry struct {
	At Time `json:"at"`

	Step     *Step     `json:"step,omitempty"`
	Accepted *Accepted `json:"accepted,omitempty"`
	Remedy   *Remedy   `json:"remedy,omitempty"`
	Swap     *Swap     `json:"swap,omitempty"`

	Workload  *Workload  `json:"workload,omitempty"`
	Pod       *Pod       `json:"pod,omitempty"`
	Claim     *Claim     `json:"claim,omitempty"`
	Queue     *Queue     `json:"queue,omitempty"`
	Event     *Event     `json:"event,omitempty"`
	Write     *Write     `json:"write,omitempty"`
	Update    *Update    `json:"update,omitempty"`
	Node      *Node      `json:"node,omitempty"`
	Eviction  *Eviction  `json:"eviction,omitempty"`
	Damage    *Damage    `json:"damage,omitempty"`
	Condition *Condition `json:"condition,omitempty"`
	// Revisions is the most ControllerRevisions or ReplicaSets that one owner has. It is recorded only for a scenario that asks.
	Revisions int `json:"revisions,omitempty"`
	// JobPod is a Job's pod that is not one of the workload's, such as the one with which an operator sets up a database.
	JobPod *Pod `json:"jobPod,omitempty"`

	Operation *Operation `json:"operation,omitempty"`
	ReadBack  *ReadBack  `json:"readBack,omitempty"`

	Stall   *Stall   `json:"stall,omitempty"`
	Canary  *Canary  `json:"canary,omitempty"`
	Abort   *Abort   `json:"abort,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`
	Crash   *Crash   `json:"crash,omitempty"`
	Hang    *Hang    `json:"hang,omitempty"`
	// Finished says that every step has run, and that the programs were still healthy.
	Finished bool `json:"finished,omitempty"`
}

// Step is the start of a scenario's step. It is recorded before the step
// touches the cluster, so it precedes all of its effects.
type Step struct {
	Text string `json:"text"`
	// Spec is the workload that the step asks for.
	Spec   *Spec                `json:"spec,omitempty"`
	Expect scenario.Expectation `json:"expect,omitempty"`
	// Pod is what the expectation scenario.OnePod asks for, and Wait how long scenario.Elapsed does.
	Pod  *scenario.PodExpectation `json:"pod,omitempty"`
	Wait Time                     `json:"wait,omitempty"`
	// Until is the step itself, if it has a condition of its own. The case then waits for that, and Expect only names the failure.
	Until *scenario.Step `json:"until,omitempty"`
	// Last marks the scenario's final step.
	Last bool `json:"last,omitempty"`
	// Removes holds the UIDs of the pods and claims that the step itself takes away.
	Removes []string `json:"removes,omitempty"`
	// Creates and Deletes name a plain object that the step creates or updates, or deletes.
	Creates *scenario.ObjectName `json:"creates,omitempty"`
	Deletes *scenario.ObjectName `json:"deletes,omitempty"`
	// Quota is the queue's new quota, in pods.
	Quota *int `json:"quota,omitempty"`
	// AdmitsPods says that admission stops refusing pods.
	AdmitsPods bool `json:"admitsPods,omitempty"`
	// Node is what the step does to a node. Where a replica is a node, Spec then has the new number of them.
	Node *stepapi.NodeChange `json:"node,omitempty"`
}

// Spec is the workload that the scenario wants.
type Spec struct {
	Revision        string `json:"revision"`
	Replicas        int    `json:"replicas"`
	MaxUnavailable  int    `json:"maxUnavailable"`
	Partition       int    `json:"partition,omitempty"`
	MinReadySeconds int    `json:"minReadySeconds,omitempty"`
	StartOrdinal    int    `json:"startOrdinal,omitempty"`
	// MaxSurge is nil where neither the scenario nor the target gives it.
	MaxSurge *int `json:"maxSurge,omitempty"`
	// DeletesClaims says that the claim of a pod that is scaled away may go with it.
	DeletesClaims bool `json:"deletesClaims,omitempty"`
	// Placement is the rule on where pods go, and DisruptionBudget their PodDisruptionBudget.
	Placement        scenario.Placement        `json:"placement,omitempty"`
	DisruptionBudget scenario.DisruptionBudget `json:"disruptionBudget,omitzero"`
}

// Swap says that one release of the controller has stopped, and that the other is about to start.
type Swap struct {
	// Back says that it is a downgrade.
	Back bool `json:"back,omitempty"`
	// RollsPodsUpTo is the cluster's resource version, if the target says that the pods made so far may be replaced once.
	RollsPodsUpTo uint64 `json:"rollsPodsUpTo,omitempty"`
}

// Accepted says that the API server has stored the latest Spec.
type Accepted struct {
	Generation int64 `json:"generation"`
}

// Remedy is what a person would do after the verdict.
type Remedy struct {
	Pod string `json:"pod"`
	UID string `json:"uid"`
	// Finalizers are removed from the pod. With none, the pod is deleted.
	Finalizers []string `json:"finalizers,omitempty"`
}

// Workload is what the workload's own status says.
type Workload struct {
	Version            uint64 `json:"version,omitempty"`
	Generation         int64  `json:"generation"`
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	// Replicas is the number that the stored spec asks for, if it has one.
	Replicas Count `json:"replicas,omitzero"`
	// Done says that the status calls the rollout of Generation complete.
	Done bool `json:"done,omitempty"`
	// Ready is how many replicas the status calls Ready. It is recorded only for a scenario that asks.
	Ready int `json:"ready,omitempty"`
	// Lacks names what the target reads for Done, and this status does not have. It too is recorded only for a scenario that asks.
	Lacks string `json:"lacks,omitempty"`
	// Paused says that the rollout waits for Rollcall to promote it.
	Paused bool `json:"paused,omitempty"`
	// PauseFault says why the target's test for a pause gave neither true nor false.
	PauseFault string `json:"pauseFault,omitempty"`
	// HeldBy names the finalizers that keep the workload from going, once it has been deleted.
	HeldBy string `json:"heldBy,omitempty"`
}

// Condition is a new state of one of the workload's status.conditions. One that has been taken away has no status.
type Condition struct {
	Type   string `json:"type"`
	Status string `json:"status,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Count is a number that may be absent. Unlike a pointer, it compares by its value.
type Count struct {
	Known bool
	Value int
}

// MarshalJSON implements json.Marshaler.
func (c Count) MarshalJSON() ([]byte, error) { return json.Marshal(c.Value) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Count) UnmarshalJSON(data []byte) error {
	c.Known = true
	return json.Unmarshal(data, &c.Value)
}

// Pod is one state of a pod.
type Pod struct {
	Name    string `json:"name"`
	UID     string `json:"uid"`
	Version uint64 `json:"version,omitempty"`
	// Replica is shared by the pods of one replica.
	Replica string `json:"replica"`
	Ordinal int    `json:"ordinal,omitempty"`
	// Set is shared by the pods of one set. It is recorded only where there are several.
	Set string `json:"set,omitempty"`
	// GoesLast says that it has the role which an update leaves until last, such as a database's primary.
	GoesLast bool `json:"goesLast,omitempty"`
	// Node is the node that it is bound to. It is recorded only where the case has nodes of its own.
	Node string `json:"node,omitempty"`
	// Indirect says that it is made by an object between it and the workload, such as an operator's StatefulSet.
	Indirect bool `json:"indirect,omitempty"`
	// Owner is the UID of the object that controls the pod. It is recorded only where a replica is a group of pods.
	Owner string `json:"owner,omitempty"`
	// Owners are its owner references.
	Owners []Owner `json:"owners,omitempty"`
	// Revision is read from the pod's own spec.
	Revision string `json:"revision"`
	// Template is the value of the target's revision label. It can differ between pods of one Revision.
	Template string `json:"template,omitempty"`
	// State is what kubectl would show, and Message explains it.
	State   string `json:"state"`
	Message string `json:"message,omitempty"`

	Scheduled       bool `json:"scheduled,omitempty"`
	ContainersReady bool `json:"containersReady,omitempty"`
	Ready           bool `json:"ready,omitempty"`
	// ReadySince is the Ready condition's lastTransitionTime.
	ReadySince Time `json:"readySince,omitempty"`
	// Running says that one of its containers is running, and is entitled to a grace period.
	Running bool `json:"running,omitempty"`
	// Evicted says that someone has asked the Eviction API to remove it.
	Evicted bool `json:"evicted,omitempty"`
	// OldImage says that a container has yet to follow an image changed in place.
	OldImage bool `json:"oldImage,omitempty"`
	Terminal bool `json:"terminal,omitempty"`
	Deleting bool `json:"deleting,omitempty"`
	Gone     bool `json:"gone,omitempty"`
	// Grace is the grace period in its spec, and DeletionGrace the one that its deletion gave it, in seconds. Only a deleted pod has them.
	Grace         int64 `json:"grace,omitempty"`
	DeletionGrace int64 `json:"deletionGrace,omitempty"`

	SchedulingGates []string `json:"schedulingGates,omitempty"`
	// ReadinessGates lists the gates that are not met.
	ReadinessGates []string `json:"readinessGates,omitempty"`
	Finalizers     []string `json:"finalizers,omitempty"`
	Claims         []string `json:"claims,omitempty"`
	// Lacks lists the labels and volume mounts that its template has and it has not, as in "label app=web".
	Lacks []string `json:"lacks,omitempty"`

	// Fault is the injected fault that this pod carries.
	Fault scenario.Fault `json:"fault,omitempty"`
	// Symptom says that the pod's status shows the fault.
	Symptom bool `json:"symptom,omitempty"`
	// SymptomEvent is the reason of the event that shows a fault which the status does not.
	SymptomEvent string `json:"symptomEvent,omitempty"`
	// Rejected says that its kubelet has ended it for the fault, before it started.
	Rejected bool `json:"rejected,omitempty"`
	// Disruption is why the cluster itself is taking the pod away, as in a preemption.
	Disruption string `json:"disruption,omitempty"`
}

// Owner is one of a pod's owner references.
type Owner struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	UID  string `json:"uid"`
	// IsWorkload says that it is the workload itself.
	IsWorkload bool `json:"isWorkload,omitempty"`
}

// Live reports whether the pod exists, has not ended and is not being deleted.
func (p *Pod) Live() bool { return !p.Gone && !p.Deleting && !p.Terminal }

// Serving reports whether the pod is Ready and nothing has been done to end that.
func (p *Pod) Serving() bool { return p.Live() && p.Ready && !p.OldImage && !p.Withdrawn() }

// Withdrawn reports whether the pod is out of service however well its containers are.
func (p *Pod) Withdrawn() bool { return len(p.ReadinessGates) > 0 || len(p.Lacks) > 0 }

// ForStep returns the pod as a scenario's step sees it, when latest is the revision that the scenario wants.
func (p *Pod) ForStep(latest string) stepapi.Pod {
	return stepapi.Pod{
		Name: p.Name, UID: p.UID, Claims: p.Claims,
		Live: p.Live(), Updated: p.Revision == latest, Scheduled: p.Scheduled, Ready: p.Serving(),
	}
}

// Claim is one state of a PersistentVolumeClaim.
type Claim = stepapi.Claim

// Queue is how much of the case's quota is in use, in pods.
type Queue struct {
	Used    float64 `json:"used"`
	Version uint64  `json:"version,omitempty"`
}

// Event is a Kubernetes event in the case's namespace.
type Event struct {
	Object  string `json:"object"`
	UID     string `json:"uid,omitempty"`
	Warning bool   `json:"warning,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// Stall starts or ends a span that no controller can be charged for, such as
// one in which the API server is slow or a watch is down.
type Stall struct {
	Cause string `json:"cause"`
	Over  bool   `json:"over,omitempty"`
}

// Canary says that the programs under test are healthy and have reacted to a fresh workload.
type Canary struct {
	// Lag is how long the reaction took.
	Lag Time `json:"lag"`
	// Acknowledged says that a canary's status has had an observedGeneration, so the target's path to that is right.
	Acknowledged bool `json:"acknowledged,omitempty"`
	// Caveat says what the canary could not show.
	Caveat string `json:"caveat,omitempty"`
	// Activity is the controllers' just before the canary. It is absent where the tap did not see them all.
	Activity *Activity `json:"activity,omitempty"`
}

// Activity is how long ago the controllers last wrote for any case, and last had a write refused.
type Activity struct {
	SinceWrite   Time `json:"sinceWrite"`
	SinceRefusal Time `json:"sinceRefusal"`
}

// Hang follows the abort of a case whose canary went unanswered, if the controller stayed so once the load had gone.
type Hang struct {
	Reason string `json:"reason"`
}

// Abort ends a case that cannot go on.
type Abort struct {
	// Unsupported blames the target's API. Otherwise the experiment is at fault.
	Unsupported bool   `json:"unsupported,omitempty"`
	Reason      string `json:"reason"`
}

// Refusal ends a case whose API would not take a change that the target has promised to.
type Refusal struct {
	Reason string `json:"reason"`
}

// Crash ends a case during which the controller under test exited.
type Crash struct {
	// Alone says that the controller had no other case, and kept running once this one was taken away.
	Alone  bool   `json:"alone,omitempty"`
	Reason string `json:"reason"`
}
