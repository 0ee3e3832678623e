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
func (v *view) allReplicas(s *spec) int { return s.Replicas * v.rules.Sets }
func (v *view) allPods(s *spec) int     { return v.allReplicas(s) * v.rules.GroupSize }

// belongs reports whether the spec has a place for the pod.
func (v *view) belongs(p *pod, s *spec) bool {
	return !v.rules.Ordinals || s.covers(p.Ordinal)
}

// counts reports whether the pod's service counts for the spec: it has a place, or stands in for one that does.
func (v *view) counts(p *pod, s *spec) bool { return v.belongs(p, s) || p.extra }

// inSurgeRange reports whether the pod has one of the ordinals that surge replicas get. A scale-down can leave it there.
func (v *view) inSurgeRange(p *pod, s *spec) bool {
	above := p.Ordinal - s.StartOrdinal - s.Replicas
	return v.rules.Ordinals && s.MaxSurge != nil && above >= 0 && above < *s.MaxSurge
}

// crowdedOut reports whether the pod is surge that an earlier spec had room for, and this one has not. To remove it is a scale-down.
func (v *view) crowdedOut(p *pod, s *spec) bool {
	earlier := v.intent.specs[:s.index]
	switch {
	case s.MaxSurge == nil, v.rules.PerNode:
		return false
	case v.rules.Ordinals:
		return !v.belongs(p, s) && !v.inSurgeRange(p, s) && slices.ContainsFunc(earlier, func(e *spec) bool { return v.inSurgeRange(p, e) })
	}
	lowered := slices.ContainsFunc(earlier, func(e *spec) bool { return e.MaxSurge != nil && *e.MaxSurge > *s.MaxSurge })
	older := v.count(func(other *pod) bool {
		return other.Live() && other.atRiskFrom < s.index && v.sharesBudget(p.Set, other.Set)
	})
	return lowered && older > ceiling(v, s)
}

// keptSurge reports whether the pod is a surge replica that stays until the partition lets the update finish.
func (v *view) keptSurge(p *pod, s *spec) bool {
	return v.rules.KeepsSurge && s.Partition > 0 && s.Revision != s.old && v.inSurgeRange(p, s) && p.Revision == s.Revision
}

// protects reports whether the partition keeps the pod from the update. One that counts pods protects the last so many that are left.
func (v *view) protects(p *pod, s *spec) bool {
	if !v.rules.CountedPartition {
		return s.covers(p.Ordinal) && p.Ordinal-s.StartOrdinal < s.Partition
	}
	return s.Partition > 0 && p.Revision != s.Revision &&
		v.count(func(other *pod) bool { return other.Live() && other.Revision != s.Revision }) <= s.Partition*v.rules.GroupSize
}

// wants reports whether the pod is on the revision that it should have.
func (v *view) wants(p *pod, s *spec) bool {
	if !v.protects(p, s) {
		return p.Revision == s.Revision
	}
	kept := p.Revision == s.kept[p.place()] || v.rules.CountedPartition && s.ran[p.Revision] > 0
	return kept || p.Revision == s.old || s.maybeOld[p.Revision]
}

// An operator may write settings such as the replicas into its pods' template. A pod can then be outdated,
// though its revision is the wanted one. Only the label that the target names, in Pod.Template, shows it.

// noteTemplate takes in a pod that has just appeared. Its template came from the first spec that can have made it.
func (j *Judge) noteTemplate(p *pod) {
	v := j.view
	specs := slices.DeleteFunc(slices.Clone(v.sight.specs(&p.Pod)), func(s *spec) bool {
		return s.Revision != p.Revision && !v.wants(p, s) || !v.counts(p, s) && !v.inSurgeRange(p, s)
	})
	if len(specs) == 0 {
		return
	}
	// A spec that has been rolled out to every pod has shown all of its templates.
	ruledOut := func(s *spec) bool {
		return len(s.templates) > 0 && !s.templates[p.Template] && s.Partition == 0 && !v.rules.Manual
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
func (v *view) predates(p *pod, s *spec) bool {
	return p.Template != "" && v.world.templates[p.Template] < s.index
}

// outdated reports whether the pod is known to need replacing.
func (v *view) outdated(p *pod, s *spec) bool { return !v.wants(p, s) || v.lags(p, s) }

// lags reports whether a younger pod of the same kind has another template, which this one has yet to get.
func (v *view) lags(p *pod, s *spec) bool {
	return p.Template != "" && !v.rules.Manual && !v.protects(p, s) && v.find(func(other *pod) bool {
		sibling := other.Set == p.Set && other.Owner == p.Owner && other.Revision == p.Revision
		return sibling && other.Live() && other.Template != p.Template && other.bornAt >= p.bornAt && !v.protects(other, s)
	}) != nil
}
