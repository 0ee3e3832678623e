package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// This file has a scenario's nodes, and what the steps that act on one have in common.

// MaxNodes is the most nodes that a scenario can have, counting those that it adds.
const MaxNodes = 20

// Nodes are those that a case has to itself.
type Nodes struct {
	Count int `json:"count"`
	// Zones is how many zones the nodes are dealt into. It defaults to 1.
	Zones int `json:"zones,omitempty"`
}

func (n *Nodes) validate() (string, error) {
	switch {
	case n == nil:
	case n.Count < 1 || n.Count > MaxNodes:
		return "count", fmt.Errorf("count must be between 1 and %d", MaxNodes)
	case n.Zones < 0 || n.Zones > n.Count:
		return "zones", errors.New("zones must be between 1 and the count of nodes")
	}
	return "", nil
}

// MostNodes returns how many nodes the scenario uses in all, or 0 if it asks for none.
func (s *Scenario) MostNodes() (nodes int) {
	if s.Nodes != nil {
		nodes = s.Nodes.Count
	}
	for _, step := range s.Steps {
		if step.AddNode {
			nodes++
		}
	}
	return nodes
}

var errNoNodes = errors.New("this needs nodes of the case's own, as in `nodes: {count: 3}`")

// trouble is what the steps have done to a node, and have yet to undo.
// A node is closed by a taint or a label, which unlike a cordon keep a DaemonSet's pods off it too.
type trouble struct{ cordoned, draining, closed, lost bool }

func (t *trouble) close() error {
	if t.closed {
		return errors.New("is tainted or relabelled already")
	}
	t.closed = true
	return nil
}

// nodeAct is one kind of step that acts on the node of a pod.
type nodeAct struct {
	act stepapi.NodeAct
	// trouble changes the node's trouble, or says why the step makes no sense for it.
	trouble func(*trouble) error
	predict func(w *model.Workload, ordinal int) model.Outlook
	// shell acts on $node.
	shell string
}

func (a nodeAct) at(ordinal *int) action { return nodeStep{a, *ordinal} }

// nodeStep names its node by the pod that was on it when the node's trouble began.
type nodeStep struct {
	kind    nodeAct
	ordinal int
}

func (s nodeStep) describe() string {
	return fmt.Sprintf("%s the node of pod %d", s.kind.act, s.ordinal)
}
func (s nodeStep) traits() traits { return traits{node: s.kind.act} }

func (s nodeStep) change(state State, _ []State) State {
	others := slices.DeleteFunc(slices.Clone(state.ClosedNodes), func(ordinal int) bool { return ordinal == s.ordinal })
	switch s.kind.act {
	case stepapi.Taint, stepapi.Relabel:
		state.ClosedNodes = append(others, s.ordinal)
	case stepapi.Uncordon:
		state.ClosedNodes = others
	case stepapi.Remove:
		state.Nodes, state.ClosedNodes = state.Nodes-1, others
	}
	return state
}

func (s nodeStep) admit(h *history, state State) (string, error) {
	if h.nodes == 0 {
		return "", errNoNodes
	}
	now, troubled := h.troubles[s.ordinal]
	if err := s.kind.trouble(&now); err != nil {
		return "", fmt.Errorf("the node of pod %d %w", s.ordinal, err)
	}
	if h.troubles[s.ordinal] = now; now == (trouble{}) {
		delete(h.troubles, s.ordinal)
	}
	if troubled {
		return "", nil
	}
	return "", h.admitPod(s.ordinal, state)
}

func (s nodeStep) predict(r simulation, state State) model.Outlook {
	outlook := s.kind.predict(r.model, s.ordinal)
	r.resize(state)
	return outlook
}

func (s nodeStep) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	node, err := c.PickNode(ctx, s.ordinal)
	if err != nil {
		return err
	}
	return changeNode(ctx, c, stepapi.NodeChange{Node: node, Act: s.kind.act})
}

func changeNode(ctx context.Context, c stepapi.Cluster, change stepapi.NodeChange) error {
	if err := c.Record(stepapi.Entry{Node: &change}); err != nil {
		return err
	}
	return c.ChangeNode(ctx, change)
}

func (s nodeStep) reproduce(sh stepapi.Script, at position) {
	if !at.scenario.Troubles(at.index, s.ordinal) {
		sh.PickNode(s.ordinal)
		sh.Line("node%d=$node", s.ordinal)
	}
	sh.Line("node=$node%d", s.ordinal)
	sh.Line("%s", s.kind.shell)
}

// Troubles reports whether the steps before the one with this index have left the node of a pod cordoned or lost.
func (s *Scenario) Troubles(index, ordinal int) bool {
	var now trouble
	for _, step := range s.Steps[:index] {
		if earlier, is := step.action().(nodeStep); is && earlier.ordinal == ordinal {
			// The scenario has been checked.
			_ = earlier.kind.trouble(&now)
		}
	}
	return now != trouble{}
}

// NodeAct returns what the step does to a node, or "".
func (s Step) NodeAct() stepapi.NodeAct { return s.action().traits().node }
