package judge

// A group is replaced as a whole, but not at one moment: the garbage collector takes the
// rest of it after the first pod has gone, and by then that pod may have a successor.

// groupBroken reports whether a fellow of the pod is down or has gone, so that the pod may follow.
func (j *Judge) groupBroken(t takedown) bool {
	return t.leftBehind || j.count(func(p *pod) bool { return p.replica == t.replica && p.Live() }) < j.rules.GroupSize
}

// leaveFellows takes in a pod that has gone. One that only followed another leaves nobody behind: its fellows are the successors.
func (j *Judge) leaveFellows(gone *pod) {
	for _, p := range j.pods {
		if p.replica == gone.replica && !gone.leftBehind {
			p.leftBehind = true
		}
	}
}

// followsLoss reports whether the scenario has only just removed another pod of the group. The
// old group's controller may have made this pod before it saw that, and then it goes with the old group.
func (j *Judge) followsLoss(t takedown) bool {
	for _, lost := range j.predecessors {
		if lost.replica == t.replica && lost.Name != t.Name && j.removed[lost.UID] && j.calm-lost.gone.calm <= notice {
			return true
		}
	}
	return false
}
