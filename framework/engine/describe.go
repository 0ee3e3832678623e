package engine

import (
	"cmp"
	"path/filepath"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
)

// describe says for the report what a target is, and what it was held to.
func (r *Run) describe(t *target.Target) report.Target {
	described := report.Target{
		Name: t.Name, Description: t.Description, Kubernetes: r.versions[t], Catalogue: t.Edition(),
		Controller: describeController(t.Controller), FeatureGates: clusters.FormatGates(r.gates(t)),
	}
	if r.options.Deadline == 0 && t.Deadline != nil {
		described.DeadlineSeconds = t.Deadline.Seconds()
	}
	promises := report.Promises{Features: t.Features}
	for _, name := range t.ModeNames() {
		if mode := t.Modes[name]; len(mode.Adds)+len(mode.Drops) > 0 {
			promises.Modes = append(promises.Modes, report.ModePromises{Mode: name, Adds: mode.Adds, Drops: mode.Drops})
		}
	}
	if promises.Features != nil || promises.Modes != nil {
		described.Promises = &promises
	}
	return described
}

func describeController(c *target.Controller) string {
	switch {
	case !c.Runs():
		return ""
	case c.Builtin != "":
		return "rollcall-" + c.Builtin
	case len(c.Command) > 0:
		return filepath.Base(c.Command[0])
	}
	return cmp.Or(c.Module, c.Image)
}
