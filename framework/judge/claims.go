package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

func (j *Judge) observeClaim(claim *timeline.Claim) {
	if _, known := j.world.claims[claim.Name]; !known && !claim.Gone {
		j.moved()
	}
	if j.world.claims[claim.Name] = *claim; claim.Gone {
		delete(j.world.claims, claim.Name)
	}
}

// leftoverClaim names a claim whose pod has been scaled away, or returns "". One that the scenario made, or that
// a remaining pod shares, is not that pod's own.
func (v *view) leftoverClaim() string {
	var left []string
	for claim := range v.world.claims {
		shares := func(p *pod) bool { return v.belongs(p, v.intent.latest()) && slices.Contains(p.Claims, claim) }
		if v.intent.created[scenario.ObjectName{Kind: "PersistentVolumeClaim", Name: claim}] || v.find(shares) != nil {
			continue
		}
		if user := v.world.claimUsers[claim]; user != nil && (!v.belongs(user, v.intent.latest()) || !v.rules.Ordinals && user.Gone) {
			left = append(left, claim)
		}
	}
	return slices.Max(append(left, ""))
}

func (v *view) missingClaim(p *pod) string {
	for _, name := range p.Claims {
		if _, exists := v.world.claims[name]; !exists {
			return name
		}
	}
	return ""
}
