package judge

import (
	"github.com/rollcall/rollcall/framework/scenario"
)

var _ = define(invariant{
	name:  scenario.LastReadyPod,
	start: func() check { return check{takedown: keepsOnlyBrokenPods, bindsScaleDowns: true} },
})

// keepsOnlyBrokenPods objects to a scale-down that ends the service, for a revision that was already seen to be broken.
// maxUnavailable may allow that, since it can be as high as the replicas that are left.
func keepsOnlyBrokenPods(v *view, t takedown) string {
	s := v.spec
	if s.kind != scaling || s.Replicas == 0 || !v.healthy(t.pod) || v.availableWithout(t.pod) > 0 {
		return ""
	}
	if before := v.intent.specs[s.index-1]; before.Replicas < s.Replicas || !before.shown || !v.knownFaulty(s.Revision) {
		return ""
	}
	// With no broken pod to remove instead, and no surge, this is the only way to give the revision another try.
	keepsBroken := v.find(func(p *pod) bool { return p.Live() && v.faulty(p) && !p.Serving() }) != nil
	maySurge := s.MaxSurge != nil && *s.MaxSurge > 0
	return when(keepsBroken || maySurge, "%s %s, the last available pod, in a scale-down after %s had shown its fault.", t.by, t, s.Revision)
}
