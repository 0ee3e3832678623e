package judge

import "github.com/rollcall/rollcall/framework/scenario"

var _ = define(invariant{
	terms: scenario.Terms{Name: scenario.FreshTemplate, Since: 2},
	start: func() check { return check{placement: createdOutdated} },
})

func createdOutdated(_ *view, p placement, s *spec) string {
	return when(p.created && !s.protects(p.Ordinal) && !s.wants(&p.Pod),
		"%s was created on %s, though the template had changed to %s.", p.Name, p.Revision, s.Revision)
}
