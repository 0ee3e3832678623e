package timeline

// Node is one state of a node of the case's own. The node that cases share is recorded only if it becomes unreachable.
type Node struct {
	Name     string `json:"name"`
	Zone     string `json:"zone,omitempty"`
	Cordoned bool   `json:"cordoned,omitempty"`
	// Tainted and Relabelled say that a step has closed it to the workload.
	Tainted    bool `json:"tainted,omitempty"`
	Relabelled bool `json:"relabelled,omitempty"`
	// Unready says that it takes no pod because of its health, and Unreachable that the cluster has tainted it for its silence.
	Unready     bool `json:"unready,omitempty"`
	Unreachable bool `json:"unreachable,omitempty"`
	Gone        bool `json:"gone,omitempty"`
}

// TakesPods reports whether the scheduler may put a pod on the node.
func (n Node) TakesPods() bool { return !n.Cordoned && !n.Closed() && !n.Unready && !n.Gone }

// Closed reports whether even a pod that tolerates a cordon is kept off the node.
func (n Node) Closed() bool { return n.Tainted || n.Relabelled }

// Eviction is the API's refusal of a drain's request. It is recorded again only if the reason changes.
type Eviction struct {
	Pod     string `json:"pod"`
	UID     string `json:"uid"`
	Refusal string `json:"refusal"`
}
