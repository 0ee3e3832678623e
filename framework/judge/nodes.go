package judge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// This file says what becomes of pods whose node is in trouble, and whether a pod has a node to go to.

// nodeHistory is what the scenario has done to a node, and has not undone. It remembers that it once did.
type nodeHistory struct {
	draining, tainted, relabelled, lost, deleted bool
	wasDrained, wasLost                          bool
}

func (j *Judge) beginNodeChange(change *stepapi.NodeChange) {
	done := j.intent.nodes[change.Node]
	j.intent.change = nodeChange
	switch change.Act {
	case stepapi.Drain:
		done.draining, done.wasDrained, j.intent.change = true, true, drain
	case stepapi.Taint:
		done.tainted = true
	case stepapi.Relabel:
		done.relabelled = true
	case stepapi.Uncordon:
		done.draining, done.tainted, done.relabelled = false, false, false
	case stepapi.Lose:
		done.lost, done.wasLost, j.intent.change = true, true, nodeLoss
	case stepapi.Restore:
		done.lost = false
	case stepapi.Remove:
		done = nodeHistory{deleted: true, wasLost: true, wasDrained: done.wasDrained}
	}
	j.intent.nodes[change.Node] = done
	closed := map[string]bool{}
	for name, node := range j.intent.nodes {
		if node.tainted || node.relabelled {
			closed[name] = true
		}
	}
	// Where that changes which pods are wanted, the step has just set a spec of its own.
	j.intent.latest().closedNodes = closed
}

func (j *Judge) observeNode(node *timeline.Node) {
	if j.present.nodes[node.Name].Unready && !node.Unready {
		j.history.recovered[node.Name] = j.clock.active
	}
	j.present.nodes[node.Name] = *node
	if node.Gone {
		delete(j.present.nodes, node.Name)
	}
	if (node.Unreachable || node.Gone) && !j.intent.nodes[node.Name].wasLost {
		j.disturb("The node %s was lost, which no step had asked for, so the rollout was disturbed.", node.Name)
	}
}

func (v *view) nodeOf(p *pod) nodeHistory { return v.intent.nodes[p.Node] }

// takenWithItsNode says what the scenario did to a pod's node, if the pod's removal is the cluster's answer to that. Otherwise it returns "".
func (v *view) takenWithItsNode(p *pod, next *timeline.Pod) change {
	switch node := v.nodeOf(p); {
	case node.deleted:
		return nodeChange
	case node.wasLost && next.Disruption != "":
		return nodeLoss
	case node.wasDrained && next.Evicted && !next.Live():
		return drain
	}
	return ""
}

// onLostNode reports whether the pod is on a lost node, where nothing starts or stops it.
func (v *view) onLostNode(p *pod) bool { return v.nodeOf(p).lost }

// outstaysTaint reports whether the pod belongs to a node that has since been tainted. It may stay, though it can have no successor.
func (v *view) outstaysTaint(p *pod) bool {
	return v.shape.boundToNode() && v.nodeOf(p).tainted && p.Live()
}

// lostNodeAwaits says what an expectation needs of a lost node, or returns "". Any other is the controller's to meet around it.
func (v *view) lostNodeAwaits(p *pod, w *wait) string {
	inTheWay := w.expect == scenario.Converged && w.until == nil && !v.leftover(p) && (v.shape.hasIdentity() || v.wants(p))
	evicted := w.expect == scenario.Drained && v.nodeOf(p).draining
	return when(inTheWay || evicted || slices.Contains(w.removes, p.UID), "waits for its node, which is lost")
}

// fitsNoNode reports whether the scheduler has turned the pod down, and is right to.
func (v *view) fitsNoNode(p *pod) bool {
	if !v.rules.OwnNodes || p.Scheduled || p.State != "Unschedulable" {
		return false
	}
	for _, node := range v.nodes {
		if v.fits(p, node) {
			return false
		}
	}
	return true
}

func (v *view) fits(p *pod, node timeline.Node) bool {
	placement := v.spec.Placement
	elsewhere := func(claim string) bool {
		zone, bound := v.world.volumeZones[v.world.claims[claim].UID]
		return bound && zone != node.Zone
	}
	open := node.TakesPods()
	if v.shape.boundToNode() {
		// Such a pod tolerates a cordon.
		open = p.Replica == node.Name && !node.Unready && !node.Closed()
	}
	switch {
	case !open, slices.ContainsFunc(p.Claims, elsewhere):
		return false
	case placement == scenario.OnePerNode:
		return v.find(func(other *pod) bool { return other.Node == node.Name && other.Set == p.Set && !other.Terminal }) == nil
	case placement == scenario.SpreadOverZones:
		pods := v.podsByZone(p.Set)
		return pods[node.Zone] == slices.Min(slices.Collect(maps.Values(pods)))
	}
	return true
}

// bindVolumes takes in a pod's node. A volume stays in the zone where it was first used.
func (j *Judge) bindVolumes(p *pod) {
	node, known := j.present.nodes[p.Node]
	for _, name := range p.Claims {
		uid := j.world.claims[name].UID
		if _, bound := j.world.volumeZones[uid]; known && !bound && uid != "" {
			j.world.volumeZones[uid] = node.Zone
		}
	}
}

// undrained returns a pod that a drain has yet to get off its node, or nil. A drain leaves a pod that belongs to its node.
func (v *view) undrained() *pod {
	return v.find(func(p *pod) bool { return v.nodeOf(p).draining && !v.shape.boundToNode() })
}

// drainAwaits says which eviction the disruption budget allows, and the drain has yet to make, or returns "".
func (v *view) drainAwaits() string {
	budget, ready := v.spec.DisruptionBudget, v.count(func(p *pod) bool { return p.Live() && p.Ready })
	next := v.find(func(p *pod) bool {
		allowed := ready > budget.MinAvailable || !p.Ready && (ready == budget.MinAvailable || budget.AlwaysEvictsUnready)
		return v.nodeOf(p).draining && !v.shape.boundToNode() && p.Live() && allowed
	})
	return when(next != nil, "%s waits for the drain to evict it", next.name())
}

func (v *view) obstacleToDrain() (*pod, string) {
	p := v.undrained()
	if !p.Live() {
		return v.obstacle()
	}
	refused := fmt.Sprintf("The drain of %s cannot evict %s (%s)", p.Node, p.Name, v.world.refusals[p.UID])
	if blocker, why := v.obstacle(); blocker != nil {
		return blocker, refused + ", and " + why
	}
	return nil, refused + ", though the rollout is not what holds it up,"
}
