package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
)

var _ = define(invariant{
	name:  scenario.OneSetAtATime,
	start: func() check { return check{takedown: disturbsSecondSet} },
})

func disturbsSecondSet(v *view, t takedown) string {
	if !v.belongs(t.pod) || !v.healthy(t.pod) {
		return ""
	}
	elsewhere := v.wholeReplicas(func(p *pod) bool { return p.Set != t.Set && v.belongs(p) && v.available(p) })
	if elsewhere >= v.allReplicas()-v.spec.Replicas {
		return ""
	}
	cause := "a pod of another set was missing"
	if down := v.find(func(p *pod) bool { return p.Set != t.Set && v.belongs(p) && !v.available(p) }); down != nil {
		cause = fmt.Sprintf("%s, of another set, was %s", down.Name, down.unavailability())
	}
	return fmt.Sprintf("%s %s, which was available, while %s. This mode takes pods down in one set at a time.", t.by, t, cause)
}
