package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
)

var _ = define(invariant{
	name:  scenario.LastReadyPod,
	start: func() check { return check{takedown: keepsOnlyBrokenPods, bindsScaleDowns: true} },
})

// keepsOnlyBrokenPods objects to a scale-down that ends the service, where a pod that was already seen to be broken could have gone.
// maxUnavailable may allow that, since it can be as high as the replicas that are left.
func keepsOnlyBrokenPods(v *view, t takedown) string {
	s := v.spec
	if s.kind != scaling || s.Replicas == 0 || !v.healthy(t.pod) || v.availableWithout(t.pod) > 0 {
		return ""
	}
	before := v.intent.specs[s.index-1]
	broken := v.find(func(p *pod) bool { return p.Live() && v.faulty(p) && !p.Serving() })
	if before.Replicas < s.Replicas || !before.shown || broken == nil {
		return ""
	}
	return fmt.Sprintf("%s %s, the last available pod, in a scale-down that kept %s (%s).", t.by, t, broken.Name, broken.State)
}
