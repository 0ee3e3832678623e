package model

import (
	"fmt"
	"maps"
	"slices"
)

// This file has the case's nodes. The model does not know which pods share a node, unless a rule keeps them apart.

// trouble is what is wrong with a node.
type trouble struct{ cordoned, draining, closed, lost bool }

// trouble changes the node that an ordinal names. It says whether a step is sure to find that node.
func (w *Workload) trouble(ordinal int, change func(*trouble)) (outlook Outlook) {
	t, known := w.troubles[ordinal]
	if !known {
		outlook = w.hasNode(ordinal)
	}
	change(&t)
	if w.troubles[ordinal] = t; t == (trouble{}) {
		delete(w.troubles, ordinal)
	}
	return outlook
}

// hasNode says whether the pod is sure to get a node that no other step has in hand.
func (w *Workload) hasNode(ordinal int) Outlook {
	pends := w.some(func(p *place) bool {
		return !p.on.all(func(r *Revision) bool { return r.Effect != Pends || w.sound(r, p.ordinal) })
	})
	if pends != nil || w.removed || w.shrinking || len(w.troubles) > 0 && (!w.apart() || w.terms.unnumbered() || !w.atRest) {
		return maybe("pod %d may have no node, or one that is in trouble already", ordinal)
	}
	return w.exists(ordinal)
}

// apart reports whether each node has at most one replica.
func (w *Workload) apart() bool { return w.spec.OnePerNode || w.terms.Identity == ByNode }

// CordonNode keeps new pods off a node.
func (w *Workload) CordonNode(ordinal int) Outlook {
	return w.trouble(ordinal, func(t *trouble) { t.cordoned = true })
}

// CloseNode keeps new pods off a node, even those that belong to it.
func (w *Workload) CloseNode(ordinal int) Outlook {
	outlook := w.trouble(ordinal, func(t *trouble) { t.closed = true })
	if w.terms.Identity != ByNode {
		return outlook
	}
	w.thinned = true
	if !w.atRest || w.terms.Status || w.spec.Replicas < 2 {
		return maybe("the controller may write a pod or a status just before it sees that the node is closed")
	}
	return outlook
}

func (w *Workload) hasClosedNode() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.troubles)), func(t trouble) bool { return t.closed })
}

// UncordonNode opens a node again, and ends its drain.
func (w *Workload) UncordonNode(ordinal int) Outlook {
	return w.trouble(ordinal, func(t *trouble) { t.cordoned, t.draining, t.closed = false, false, false })
}

// DrainNode evicts the pods of a node, other than one that belongs there.
func (w *Workload) DrainNode(ordinal int) Outlook {
	_, earlier := w.troubles[ordinal]
	outlook := w.trouble(ordinal, func(t *trouble) { t.cordoned, t.draining = true, true })
	if w.terms.Identity == ByNode {
		return outlook
	}
	return w.takeAway(ordinal, !earlier && w.spec.MinAvailable == 0 && w.terms.Identity == ByOrdinal, earlier || !w.apart(), outlook)
}

// LoseNode cuts a node off.
func (w *Workload) LoseNode(ordinal int) Outlook {
	_, earlier := w.troubles[ordinal]
	return w.takeAway(ordinal, false, earlier || !w.apart(), w.trouble(ordinal, func(t *trouble) { t.lost = true }))
}

// RestoreNode brings a lost node back.
func (w *Workload) RestoreNode(ordinal int) Outlook {
	return w.trouble(ordinal, func(t *trouble) { t.lost = false })
}

// DeleteNode removes a node, and so its pods.
func (w *Workload) DeleteNode(ordinal int) Outlook {
	outlook := w.trouble(ordinal, func(t *trouble) { *t = trouble{} })
	if w.nodes, w.thinned = w.nodes-1, true; w.nodes == 0 {
		outlook = maybe("no node is left")
	}
	return w.takeAway(ordinal, false, true, outlook)
}

// AddNode adds a node.
func (w *Workload) AddNode() Outlook {
	w.nodes++
	if w.terms.Identity == ByNode && (w.terms.Status || w.removed) {
		return maybe("a status may be written just before the controller sees a new node")
	}
	return Outlook{}
}

func (w *Workload) lostNodes() (lost int) {
	for _, t := range w.troubles {
		if t.lost {
			lost++
		}
	}
	return lost
}

// keepsLostPods reports whether a pod on a lost node is sure to have no successor.
func (w *Workload) keepsLostPods() bool {
	return w.terms.Identity == ByNode || w.terms.Identity == ByOrdinal && w.strandedPod() >= 0
}

// strandedPod returns the highest ordinal that names a lost node, and that is still wanted, or -1.
func (w *Workload) strandedPod() int {
	stranded := -1
	for ordinal, t := range w.troubles {
		if t.lost && !t.cordoned && (w.spec.covers(ordinal) || w.terms.Identity == ByNode) {
			stranded = max(stranded, ordinal)
		}
	}
	return stranded
}

// surgesAlone reports whether an update may have to place a new pod before it removes an old one.
func (s Spec) surgesAlone() bool { return s.Budget == 0 }

// neverHasRoom says why the nodes cannot hold all the pods, or returns "".
func (w *Workload) neverHasRoom() string {
	s := w.spec
	switch {
	case w.terms.Nodes == 0 || s.Replicas == 0:
	case w.keepsLostPods() && w.strandedPod() >= 0:
		return fmt.Sprintf("the node of pod %d is lost, and the pod cannot be replaced until that is restored or deleted", w.strandedPod())
	case w.terms.Identity == ByNode:
	case w.nodes == 0:
		return "no node is left"
	case s.OnePerNode && w.nodes-w.lostNodes() < s.Replicas && w.terms.Identity != AnyIdentity:
		return fmt.Sprintf("%d replicas need a node each, and there are %d", s.Replicas, w.nodes-w.lostNodes())
	}
	return ""
}

// sharesClaim reports whether some revision has all of its pods mount one claim, which a step may yet create.
func (w *Workload) sharesClaim() bool {
	return w.spec.Revision != nil && w.spec.Revision.Effect == Pends && w.spec.Revision.Cure != "" ||
		w.some(func(p *place) bool {
			return !p.on.all(func(r *Revision) bool { return r.Effect != Pends || r.Cure == "" })
		}) != nil
}

// lacksRoom reports whether some pod that the controller wants may find no node, or be kept by a lost one.
func (w *Workload) lacksRoom() bool {
	s, usable := w.spec, w.nodes-len(w.troubles)
	switch {
	case w.terms.Nodes == 0:
		return false
	case w.lostNodes() > 0 && (w.terms.Identity != NoIdentity || !s.LeavesLostNodes || w.terms.Strategy == Recreate):
		return true
	case w.terms.Zones > 1 && w.sharesClaim():
		// The claim keeps every pod to the zone of the first.
		return true
	case w.terms.Identity == ByNode:
		return s.Spread || s.OnePerNode && s.Surge > 0
	case s.Storage && w.terms.Zones > 1 && (len(w.troubles) > 0 || w.thinned || s.OnePerNode || s.Spread):
		return true
	case s.Spread && (len(w.troubles) > 0 || w.thinned):
		return true
	case s.OnePerNode && s.surgesAlone():
		return usable <= s.Replicas
	case s.OnePerNode:
		return usable < s.Replicas
	}
	return usable < 1
}

// Drained expects every node that is being drained to be empty.
func (w *Workload) Drained() Outlook {
	s := w.spec
	switch {
	case w.terms.Identity == ByNode:
		return Outlook{}
	case w.lostNodes() > 0 || len(w.held) > 0:
		return maybe("a pod that is held, or on a lost node, does not go")
	case s.MinAvailable > 0 && (s.MinAvailable >= s.Replicas || w.converges().Answer != Sure):
		return maybe("the disruption budget may never allow the eviction")
	}
	return Outlook{}
}
