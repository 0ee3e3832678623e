package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
)

var _ = define(invariant{
	name:  scenario.RoleLast,
	start: func() check { return check{takedown: goesTooSoon} },
})

func goesTooSoon(v *view, t takedown) string {
	if !t.GoesLast || !v.belongs(t.pod) || !v.healthy(t.pod) {
		return ""
	}
	skipped := v.find(func(p *pod) bool { return !p.GoesLast && v.belongs(p) && v.available(p) && v.outdated(p) })
	if skipped == nil {
		return ""
	}
	return fmt.Sprintf("%s %s, whose role goes last, while %s was healthy and outdated.", t.by, t, skipped.Name)
}
