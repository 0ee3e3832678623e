package stepapi

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Cluster is the namespace of one case, during one step. It retries its requests.
type Cluster interface {
	// Deadline returns the controller's time for one expectation.
	Deadline() time.Duration
	// Objects returns what has been seen so far.
	Objects() Objects
	// Await waits for something that the controller has no part in, so giving up is an error and no verdict.
	Await(ctx context.Context, what string, done func(Objects) bool) error
	// Pick waits until a replica has live pods, and returns them. Unnumbered replicas count in order of name.
	Pick(ctx context.Context, ordinal int) ([]Pod, error)
	// Picked returns what Pick last returned for an ordinal, in this step or an earlier one.
	Picked(ordinal int) []Pod

	// PickNode returns the node of a replica's pod. While an earlier step has that
	// node cordoned or lost, it returns the same node again.
	PickNode(ctx context.Context, ordinal int) (string, error)
	// NextNodeName returns the name that the next node to be added will have.
	NextNodeName() string

	// Record puts the step on the timeline.
	Record(Entry) error

	// Send makes one request in the core API group.
	Send(context.Context, Request) error
	// ApplyWorkload asks for the workload that the scenario wants after this step.
	ApplyWorkload(context.Context) error
	DeleteWorkload(context.Context) error
	// Autoscale has a HorizontalPodAutoscaler give the workload the replicas that the scenario wants after this step.
	Autoscale(context.Context) error
	// RefusePods has admission refuse every new pod, or no longer. It waits until that is in force.
	RefusePods(ctx context.Context, refuse bool) error
	// FollowRevisions puts the number of the workload's revisions on the timeline, from now on.
	FollowRevisions(context.Context) error
	// Create, Update and Delete act on a plain object of any kind.
	Create(ctx context.Context, object map[string]any) error
	Update(ctx context.Context, fields map[string]any) error
	Delete(context.Context, ObjectName) error
	SetQuota(ctx context.Context, replicas int) error
	RestartController(context.Context) error
	// SwapController upgrades the controller or, with back, downgrades it. It waits until that is at work.
	SwapController(ctx context.Context, back bool) error
	// ChangeNode acts on one of the case's nodes, and waits until the cluster has noticed.
	// A drain goes on in the background.
	ChangeNode(context.Context, NodeChange) error
	// Disturb sets a disturbance up. It does not wait for it to happen.
	Disturb(context.Context, Disturbance) error
}

// NodeChange is something that a step does to a node.
type NodeChange struct {
	Node string  `json:"node"`
	Act  NodeAct `json:"act"`
}

// NodeAct is what is done to a node.
type NodeAct string

// The acts.
const (
	Add      NodeAct = "add"
	Cordon   NodeAct = "cordon"
	Drain    NodeAct = "drain"
	Taint    NodeAct = "taint"
	Relabel  NodeAct = "relabel"
	Uncordon NodeAct = "uncordon"
	Lose     NodeAct = "lose"
	Restore  NodeAct = "restore"
	Remove   NodeAct = "delete"
)

// Disturbance is something that the tap does to a controller.
type Disturbance struct {
	// By is the program, and may be empty. Verb, Resource and Number pick one of its writes, unless Hold is set.
	By, Verb, Resource string
	Number             int
	// Refuse is the HTTP status that the write gets. With none, it is applied and the reply is lost.
	Refuse int
	// Hold keeps the events of Resource back. Restart kills the program too, and starts it again.
	Hold, Restart bool
}

// Objects are the workload's pods, by name, and the last claim to have had each name.
type Objects struct {
	Pods   []Pod
	Claims map[string]Claim
}

// Request is a call on one object. It counts as done if the object has gone or been replaced, unless MustExist is set.
type Request struct {
	Right
	Name string
	// Body is JSON, and Patch its type if the verb is "patch".
	Body      string
	Patch     types.PatchType
	MustExist bool
}

// Entry is what a step says about itself on the timeline. The driver adds what only the target knows.
type Entry struct {
	// Applies and DeletesWorkload say that the scenario wants another workload from here on.
	Applies, DeletesWorkload bool
	// Removes holds the UIDs of the pods and claims that the step takes away, for which the controller is not to blame.
	Removes []string
	// Creates and Deletes name a plain object that the step creates or updates, or deletes.
	Creates, Deletes *ObjectName
	// Quota is the queue's new quota, in replicas.
	Quota *int
	Node  *NodeChange
	// AdmitsPods says that admission stops refusing pods.
	AdmitsPods bool

	// Expect is the scenario.Expectation that the case then waits for, with Pod or Wait if it takes one.
	// For a step with a Condition, it only names the failure.
	Expect string
	// Pod has the ID of its revision in place of the name.
	Pod  *PodExpectation
	Wait time.Duration
}
