package stepapi

import "time"

// Script is the kubectl reproduction of one case, during one step.
// It can call the shell functions of internal/runner/evidence/prelude.sh, where k is kubectl in the case's namespace.
type Script interface {
	Facts() Facts
	// Command writes a command, and quotes each word.
	Command(words ...string)
	// Line writes shell as it is, so it must hold no text from a user's file.
	Line(format string, args ...any)
	// Pick sets $pod to the name of the pod with this ordinal.
	Pick(ordinal int)
	// PickNode sets $node, as Cluster.PickNode would.
	PickNode(ordinal int)
	// These write a manifest beside the script, and return its file's name: of a plain object,
	// of the workload that the scenario wants after this step, and of the queue with a new quota.
	Save(object map[string]any) string
	SaveWorkload() string
	SaveQuota(replicas int) string
}

// Facts are what a script has to know of the target.
type Facts struct {
	Namespace string
	// Workload has the workload's objects, each as KIND/NAME.
	Workload []string
	// Queue is named as kubectl takes it, and QuotaUsed is the path of what it has in use.
	Queue     ObjectName
	QuotaUsed string
	// Token is the text that shows a pod to be on the latest revision.
	Token                    string
	Replicas, PodsPerReplica int
	Quiet, Deadline          time.Duration
	// FirstOrdinal is the number in the name of the pod that scenarios call 0.
	FirstOrdinal int
}
