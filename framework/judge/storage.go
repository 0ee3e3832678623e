package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func (j *Judge) observeClaim(claim *timeline.Claim) {
	switch before, known := j.claims[claim.Name]; {
	case !known && !claim.Gone:
		j.moved()
	case before.UID == claim.UID && !before.Deleting && (claim.Deleting || claim.Gone) && !j.removed[claim.UID]:
		j.checkClaimDeletion(claim.Name)
	}
	if j.claims[claim.Name] = *claim; claim.Gone {
		delete(j.claims, claim.Name)
	}
}

func (j *Judge) checkClaimDeletion(claim string) {
	user := j.claimUsers[claim]
	if user != nil && user.extra {
		return
	}
	message, state := "The claim "+claim+" was deleted during the rollout.", noPod
	for _, s := range j.specs {
		if user == nil || !j.scalesAway(user, s) {
			continue
		}
		// Timelines of the fixed clock do not record the policy.
		if s.DeletesClaims || j.rules.Clock == timeline.Fixed {
			return
		}
		message, state = "The claim "+claim+" was deleted in a scale-down, though the retention policy keeps it.", surplus
	}
	j.record(j.breach(scenario.Storage, "", state, message)...)
}

// scalesAway reports whether the spec took away the place of a pod that existed. Without ordinals, any scale-down may have.
func (j *Judge) scalesAway(p *pod, s *spec) bool {
	shrinks := s.index > 0 && s.Replicas < j.specs[s.index-1].Replicas
	return s.index >= p.atRiskFrom && (!j.belongs(p, s) || !j.rules.Ordinals && shrinks)
}

// leftoverClaim names a claim whose pod has been scaled away, or returns "".
func (j *Judge) leftoverClaim() string {
	var left []string
	for claim := range j.claims {
		if user := j.claimUsers[claim]; user != nil && (!j.belongs(user, j.latest()) || !j.rules.Ordinals && user.Gone) {
			left = append(left, claim)
		}
	}
	return slices.Max(append(left, ""))
}

func (j *Judge) checkInheritance(p *pod) {
	if before := j.predecessors[p.Name]; before != nil {
		for _, claim := range before.Claims {
			// A claim that only a faulty template mounts goes away with that template.
			missing, _ := before.Fault.Missing()
			j.record(j.breach(scenario.Storage, p.Name, newPod, when(claim != missing.Name && !slices.Contains(p.Claims, claim),
				"The new %s does not mount %s, which its predecessor had.", p.Name, claim))...)
		}
	}
}

func (j *Judge) missingClaim(p *pod) string {
	for _, name := range p.Claims {
		if _, exists := j.claims[name]; !exists {
			return name
		}
	}
	return ""
}
