package judge

// A group is replaced as a whole, but not at one moment: the garbage collector takes the
// rest of it after the first pod has gone, and by then that pod may have a successor.

// groupBroken reports whether a fellow of the pod is down or has gone, so that the pod may follow.
func (v *view) groupBroken(t takedown) bool {
	return t.leftBehind && !v.rules.PerNode || v.count(func(p *pod) bool { return p.replica == t.replica && p.Live() }) < v.rules.GroupSize
}

// leaveFellows takes in a pod that has gone. One that only followed another leaves nobody behind: its fellows are the successors.
func (j *Judge) leaveFellows(gone *pod) {
	for _, p := range j.world.pods {
		if p.replica == gone.replica && !gone.leftBehind {
			p.leftBehind = true
		}
	}
}

// followsLoss reports whether the scenario has only just removed another pod of the group. The
// old group's controller may have made this pod before it saw that, and then it goes with the old group.
func (v *view) followsLoss(t takedown) bool {
	for _, lost := range v.world.predecessors {
		if !v.rules.PerNode && lost.replica == t.replica && lost.Name != t.Name && v.intent.removed[lost.UID] && v.sight.missedLoss(lost) {
			return true
		}
	}
	return false
}
