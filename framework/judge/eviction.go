package judge

// Without the tap, nothing says who asked for an eviction. A controller may roll that way, and so do drains and autoscalers.

// observeEviction takes in an eviction that the scenario did not ask for, before the deletion is charged to anyone.
func (j *Judge) observeEviction(p *pod) {
	switch evicts := j.rules.Evicts; {
	case evicts == nil:
		j.world.evicted, j.world.evictedAt = p.Name, j.world.now
	case *evicts:
	default:
		j.observeInterference(p, "evicted")
	}
}

// observeInterference takes in the removal of a pod by someone who is neither the scenario nor the controller.
func (j *Judge) observeInterference(p *pod, verb string) {
	if j.view.faulty(p) && !j.intent.latest().deleted {
		// That is the operator's remedy, and would let a stuck rollout pass.
		j.disturb("Someone else %s %s, which was broken, so the controller was not left to deal with it.", verb, p.Name)
		return
	}
	j.intent.removed[p.UID] = true
}

// recordUnlessEvicted records objections to a takedown, unless an eviction that may be someone else's could explain them.
func (j *Judge) recordUnlessEvicted(objections []Finding) {
	if len(objections) == 0 || j.world.evicted == "" || j.world.calmSince(j.world.evictedAt) > notice {
		j.record(objections...)
		return
	}
	j.disturb("%s was evicted, and the target does not say whether its controller evicts pods: set `evicts` to true or false. "+
		"If it does, this is unsafe: %s", j.world.evicted, objections[0].Message)
}
