package target_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rollcall/rollcall/fixtures"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
)

const head = "apiVersion: rollcall/v1\nkind: Target\nname: mine\n"

// load saves files in pairs of name and body, and loads the first.
func load(t *testing.T, files ...string) (*target.Target, error) {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		NewWithT(t).Expect(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(head+files[i+1]), 0o755))).To(Succeed())
	}
	return target.Loader{Builtin: fixtures.Targets(), Scenarios: []string{"rolling-update"}, OwnScenarios: []string{"db-a", "rolling-updates"}}.Load(filepath.Join(dir, files[0]))
}

var faulty = map[string]string{
	"extends: statefulst":                                                               `t.yaml:4: unknown target "statefulst"; did you mean "statefulset"`,
	"extends: t.yaml":                                                                   "t.yaml:4: extends goes round in a circle",
	"modes: {ordered: }":                                                                "workload.object is required",
	"extends: statefulset\nmodes: {paralel: {}}":                                        `t.yaml:5: unknown mode "paralel"`,
	"extends: statefulset\ncontroller: {command: [./absent]}":                           "t.yaml:5: cannot run",
	"extends: statefulset\ncontroller: {module: example.com/x@latest}":                  "t.yaml:5: a module needs an exact version",
	"extends: statefulset\nworkload:\n  paths: {replicas: spec.serviceName.x}":          "t.yaml:6: spec.serviceName.x does not fit",
	"extends: statefulset\nknownGaps: [{scenario: roling-update}]":                      `t.yaml:5: unknown scenario "roling-update"`,
	"extends: statefulset\nknownGaps: [{scenario: rolling-update, verdict: stuck}]":     "t.yaml:5: a known gap needs a reason, a link or a title",
	"extends: statefulset\nknownGaps: [{scenario: rolling-update, verdict: error}]":     `t.yaml:5: unknown verdict "error"`,
	"extends: statefulset\nworkload: {object: {spec: {template: {spec: {volume: 1}}}}}": "is not a pod template",

	"extends: statefulset\nupgradeFrom: {image: a}":       "t.yaml:5: upgradeFrom needs controller",
	"extends: kruise\nupgradeFrom: {}":                    "t.yaml:5: upgradeFrom is the same as controller",
	"extends: kruise\nupgradeFrom: {command: [./absent]}": "t.yaml:5: cannot run",
	"extends: kruise\nupgradeFrom: {perCase: true}":       "t.yaml:5: cases share one upgrade",

	"extends: statefulset\nfeatures: [storge]":                                `t.yaml:5: unknown feature "storge"; did you mean "storage"`,
	"extends: statefulset\ndeadline: 10ms":                                    "t.yaml:5: deadline must be between",
	"extends: statefulset\nmodes: {ordered: {drops: [ordre]}}":                `t.yaml:5: unknown invariant "ordre"`,
	"extends: statefulset\nmodes: {ordered: {lacks: [x]}}":                    `t.yaml:5: unknown feature "x"`,
	"extends: statefulset\nmodes: {ordered: {adds: [quota]}}":                 "t.yaml:5: quota needs a queue",
	"extends: deployment\nmodes: {parallel: {adds: [order]}}":                 "t.yaml:5: order needs ordinals",
	"extends: statefulset\nmodes: {ordered: {adds: [order], drops: [order]}}": "t.yaml:5: the mode both adds and drops order",

	"extends: statefulset\nmodes: {ordered: {adds: [data]}}":                 "t.yaml:5: data needs a client",
	"extends: statefulset\nmodes: {ordered: {adds: [role-last]}}":            "t.yaml:5: role-last needs workload.pods.last",
	"extends: statefulset\nmodes: {ordered: {adds: [one-set-at-a-time]}}":    "t.yaml:5: one-set-at-a-time needs several sets",
	"extends: statefulset\nclient: {image: psql}":                            "t.yaml:5: a client needs the real application",
	"extends: cloudnative-pg\nclient: {write: ''}":                           "t.yaml:5: client.write is required",
	"extends: cloudnative-pg\nclient: {maxOutage: 2s}":                       "t.yaml:5: client.maxOutage must be more than the 2s",
	"extends: cloudnative-pg\nclient: {timeout: 1500ms}":                     "t.yaml:5: timeout must be a whole number of seconds",
	"extends: cloudnative-pg\nclient: {interval: 0s}":                        "t.yaml:5: interval must be at least",
	"extends: cloudnative-pg\nclient: {env: {a-b: c}}":                       `t.yaml:5: "a-b" is not a name`,
	"extends: cloudnative-pg\nclient: {image: ''}":                           `t.yaml:5: "" is not the name of an image`,
	"extends: cloudnative-pg\ncontroller: {programAt: [manager]}":            "t.yaml:5: programAt lists absolute paths",
	"extends: statefulset\ncontroller: {image: operator, perCase: true}":     "t.yaml:5: perCase runs the controller on the host",
	"extends: statefulset\nimages: [{names: [--privileged]}]":                "t.yaml:5: \"--privileged\" is not the name of an image",
	"extends: statefulset\nimages: [{names: [db], context: .}]":              "Dockerfile: no such file",
	"extends: statefulset\nworkload: {replicas: {min: 3, max: 2}}":           "t.yaml:5: replicas.min",
	"extends: statefulset\nworkload: {crashingImages: [db]}":                 "t.yaml:5: a crashing image is a broken build",
	"extends: statefulset\nworkload: {object: {apiVersion: v1, kind: List}}": "t.yaml:5: a List needs items",
}

func TestFaultsNameTheFileAndLine(t *testing.T) {
	for body, fault := range faulty {
		NewWithT(t).Expect(load(t, "t.yaml", body)).Error().To(MatchError(ContainSubstring(fault)))
	}
}

func TestPromisesAreNotInheritedBlindly(t *testing.T) {
	for body, wanted := range map[string]types.GomegaMatcher{
		"extends: kueue":                                                   And(HaveField("Features", Not(BeEmpty())), HaveField("Evicts", HaveValue(BeFalse()))),
		"extends: kueue\nfeatures: null":                                   HaveField("Features", BeNil()),
		"extends: kueue\ncatalogue: 1":                                     HaveField("Features", ContainElement(scenario.FeatureStorage)),
		"extends: kueue\nfeatures: []":                                     HaveField("Features", And(Not(BeNil()), BeEmpty())),
		"extends: kueue\ncontroller: {command: [sh]}":                      HaveField("Evicts", BeNil()),
		"extends: kueue\nworkload: {object: {apiVersion: example.com/v1}}": HaveField("Evicts", BeNil()),
		"extends: kueue\nworkload: {status: {done: {status.a: spec.b}}}":   HaveField("Workload.Status.ReadyReplicas", BeEmpty()),
		"extends: kueue\nmodes: {ordered: {drops: [order]}}": HaveField("Modes",
			HaveKeyWithValue(scenario.Ordered, And(HaveField("Set", Not(BeEmpty())), HaveField("Drops", ConsistOf(scenario.Order))))),
	} {
		NewWithT(t).Expect(load(t, "t.yaml", body)).To(wanted, body)
	}
}

func TestExtends(t *testing.T) {
	g := NewWithT(t)
	loaded, err := load(t,
		"t.yaml", "extends: base/b.yaml\nmodes: {parallel: }\nworkload: {paths: {partition: null}}\ncontroller: {env: {A: b}}",
		"base/b.yaml", "extends: kruise\ncontroller: {command: [./manager]}",
		"base/manager", "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(loaded.ModeNames()).To(Equal([]scenario.Mode{scenario.Parallel}))
	g.Expect(loaded.Modes[scenario.Parallel].Set).To(HaveKey("spec"), "an empty mode inherits its definition")
	g.Expect(loaded.Workload.Paths).To(And(HaveField("Partition", BeEmpty()), HaveField("Replicas", BeEquivalentTo("spec.replicas"))))
	g.Expect(loaded.Controller.Command).To(ConsistOf(HaveSuffix("/base/manager")), "a path is relative to the file that has it")
	g.Expect(loaded.Controller).To(And(HaveField("Module", ""), HaveField("Image", ""), HaveField("Dir", HaveSuffix("/base"))))
	module, path := loaded.Controller.InModule(loaded.Controller.Manifests[0])
	g.Expect(module+path).To(Equal("github.com/openkruise/kruise@v1.9.1/config/default"), "a build of one's own keeps the release's manifests")
}

func TestTheEarlierReleaseIsMergedOverTheController(t *testing.T) {
	g := NewWithT(t)
	const earlier = "github.com/openkruise/kruise@v1.8.3"
	base := "extends: kruise\nupgradeFrom: {module: " + earlier + ", hostEnv: {POD_NAMESPACE: null}}"
	loaded, err := load(t, "t.yaml", "extends: base.yaml", "base.yaml", base)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(loaded.Controller).To(And(HaveField("Module", HaveSuffix("v1.9.1")), HaveField("HostEnv", HaveKey("POD_NAMESPACE"))))
	g.Expect(loaded.UpgradeFrom).To(And(HaveField("Args", loaded.Controller.Args), HaveField("HostEnv", Not(HaveKey("POD_NAMESPACE")))))
	g.Expect(loaded.UpgradeFrom.Image).To(BeEmpty(), "the published image is the later release's")
	module, _ := loaded.UpgradeFrom.InModule(loaded.UpgradeFrom.Manifests[0])
	g.Expect(module).To(Equal(earlier))

	loaded, err = load(t, "t.yaml", "extends: base.yaml\ncontroller: {env: {A: b}}", "base.yaml", base)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(loaded.UpgradeFrom).To(BeNil(), "it was set up like another controller")

	loaded, err = load(t, "t.yaml", "extends: old/base.yaml", "old/base.yaml", "extends: kruise\nupgradeFrom: {command: [./manager]}", "old/manager", "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(loaded.UpgradeFrom).To(And(HaveField("Command", ConsistOf(HaveSuffix("/old/manager"))), HaveField("Dir", HaveSuffix("/old"))))
}

func TestAGapCanBeLimitedToVersions(t *testing.T) {
	g := NewWithT(t)
	loaded, err := load(t, "t.yaml", "extends: statefulset\nknownGaps: [{scenario: rolling-update, verdict: stuck, reason: r, kubernetes: '>=1.35 <1.37'}]")
	g.Expect(err).NotTo(HaveOccurred())
	for version, applies := range map[string]bool{"v1.34.9": false, "v1.36.1-eks-3": true, "v1.37.0": false} {
		g.Expect(loaded.Gap("rolling-update", scenario.Ordered, version) != nil).To(Equal(applies), version)
	}
}

func TestAGapMayNameAUsersOwnScenario(t *testing.T) {
	for _, name := range []string{"rolling-updates", "rolling-update-2", "db-b"} {
		NewWithT(t).Expect(load(t, "t.yaml", "extends: statefulset\nknownGaps: [{scenario: "+name+", verdict: stuck, reason: r}]")).Error().NotTo(HaveOccurred())
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("extends: kueue\nqueue: {quota: {kind: LocalQueue}}")
	for body := range faulty {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if loaded, err := load(t, "t.yaml", body); err != nil {
			NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`:\d+: `)))
		} else {
			NewWithT(t).Expect(loaded.ModeNames()).NotTo(BeEmpty())
		}
	})
}
