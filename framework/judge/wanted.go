package judge

import "slices"

// This file says which pods a spec wants, and on which revision.

// place is what a numbered pod hands down to its successor.
type place struct {
	set     string
	ordinal int
}

func (p *pod) place() place { return place{p.Set, p.Ordinal} }

// allReplicas and allPods return how many the spec asks for, in all the sets.
func (v *view) allReplicas() int { return v.spec.Replicas * v.shape.sets() }
func (v *view) allPods() int     { return v.allReplicas() * v.shape.groupSize() }

// budgeted returns how many replicas share one budget.
func (v *view) budgeted() int { return v.spec.Replicas * v.shape.setsPerBudget() }

// mostPods returns how many pods may exist under one budget. Where nobody has said, a second full set is the most that any rollout needs.
func (v *view) mostPods() int {
	if v.spec.MaxSurge == nil {
		return 2 * v.budgeted() * v.shape.groupSize()
	}
	return (v.budgeted() + *v.spec.MaxSurge) * v.shape.groupSize()
}

// belongs reports whether the spec has a place for the pod.
func (v *view) belongs(p *pod) bool { return v.shape.hasPlace(p, v.spec) }

// counts reports whether the pod's service counts for the spec: it has a place, or stands in for one that does.
func (v *view) counts(p *pod) bool { return v.belongs(p) || p.extra }

func (v *view) inSurgeRange(p *pod) bool { return v.shape.inSurgeRange(p, v.spec) }

// keptSurge reports whether the pod is a surge replica that stays until the partition lets the update finish.
func (v *view) keptSurge(p *pod) bool {
	s := v.spec
	held := s.Partition > 0 && s.Revision != s.old
	return v.rules.KeepsSurge && held && v.inSurgeRange(p) && p.Revision == s.Revision
}

// protects reports whether the partition keeps the pod from the update. One that counts pods protects the last so many that are left.
func (v *view) protects(p *pod) bool {
	s := v.spec
	if !v.rules.CountedPartition {
		return s.covers(p.Ordinal) && p.Ordinal-s.StartOrdinal < s.Partition
	}
	left := func(other *pod) bool { return other.Live() && other.Revision != s.Revision }
	return s.Partition > 0 && p.Revision != s.Revision && v.count(left) <= s.Partition*v.shape.groupSize()
}

// wants reports whether the pod is on the revision that it should have.
func (v *view) wants(p *pod) bool {
	s := v.spec
	if !v.protects(p) {
		return p.Revision == s.Revision
	}
	kept := p.Revision == s.kept[p.place()] || v.rules.CountedPartition && s.ran[p.Revision] > 0
	return kept || p.Revision == s.old || s.maybeOld[p.Revision]
}

// An operator may write settings such as the replicas into its pods' template. A pod can then be outdated,
// though its revision is the wanted one. Only the label that the target names, in Pod.Template, shows it.

// noteTemplate takes in a pod that has just appeared. Its template came from the first spec that can have made it.
func (j *Judge) noteTemplate(p *pod) {
	specs := slices.DeleteFunc(slices.Clone(j.present.possibleSpecs(&p.Pod)), func(s *spec) bool {
		v := j.present.under(s)
		return s.Revision != p.Revision && !v.wants(p) || !v.counts(p) && !v.inSurgeRange(p)
	})
	if len(specs) == 0 {
		return
	}
	// A spec that has been rolled out to every pod has shown all of its templates.
	ruledOut := func(s *spec) bool {
		return len(s.templates) > 0 && !s.templates[p.Template] && s.Partition == 0 && !j.rules.Manual
	}
	for len(specs) > 1 && ruledOut(specs[0]) {
		specs = specs[1:]
	}
	if _, known := j.world.templates[p.Template]; !known {
		j.world.templates[p.Template] = specs[0].index
	}
	specs[0].actedOnBy[p.Set] = true
}

// predates reports whether the pod's template is older than the spec, which may therefore have changed it.
func (v *view) predates(p *pod) bool {
	return p.Template != "" && v.world.templates[p.Template] < v.spec.index
}

// outdated reports whether the pod is known to need replacing.
func (v *view) outdated(p *pod) bool { return !v.wants(p) || v.lags(p) || v.awaitsNewRelease(p) }

// lags reports whether a younger pod of the same kind has another template, which this one has yet to get.
func (v *view) lags(p *pod) bool {
	return p.Template != "" && !v.rules.Manual && !v.protects(p) && v.find(func(other *pod) bool {
		sibling := other.Set == p.Set && other.Owner == p.Owner && other.Revision == p.Revision
		return sibling && other.Live() && other.Template != p.Template && other.bornAt >= p.bornAt && !v.protects(other)
	}) != nil
}
