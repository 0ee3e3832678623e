package install

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/target"
)

func TestTraitsDecideWhereAControllerRuns(t *testing.T) {
	const module, image = "example.com/operator@v1.0.0", "example.com/operator:v1"
	chart := &target.Chart{From: "operator"}
	for name, row := range map[string]struct {
		spec                  target.Controller
		local, kind, existing string
	}{
		"a command":             {target.Controller{Command: []string{"operator"}}, "host", "host", "host"},
		"a built-in controller": {target.Controller{Builtin: target.Enforcer}, "host", "pod", "host"},
		"a module":              {target.Controller{Module: module}, "host", "pod", "host"},
		"a module and an image": {target.Controller{Module: module, Image: image}, "host", "pod", "pod"},
		"a chart":               {target.Controller{Chart: chart}, "nowhere", "pod", "pod"},
		"a chart and a module":  {target.Controller{Chart: chart, Module: module}, "host", "pod", "host"},
		"an image":              {target.Controller{Image: image}, "nowhere", "pod", "pod"},
	} {
		for provider, want := range map[string]string{clusters.Local: row.local, clusters.Kind: row.kind, clusters.Existing: row.existing} {
			i, got := &Installation{release: release{spec: &row.spec}, traits: clusters.TraitsOf(provider)}, "host"
			if CheckTraits(i.spec, i.traits) != nil {
				got = "nowhere"
			} else if i.asPod() {
				got = "pod"
			}
			NewWithT(t).Expect(got).To(Equal(want), "%s on %s", name, provider)
		}
	}
}
