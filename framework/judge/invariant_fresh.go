package judge

import "github.com/rollcall/rollcall/framework/scenario"

var _ = define(invariant{
	terms: scenario.Terms{Name: scenario.FreshTemplate, Since: 2},
	start: func() check { return check{placement: createdOutdated} },
})

func createdOutdated(v *view, p placement, s *spec) string {
	return when(p.created && !v.protects(p.pod, s) && !v.wants(p.pod, s),
		"%s was created on %s, though the template had changed to %s.", p.Name, p.Revision, s.Revision)
}
