package check

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/plan"
)

const clean = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: app:1}]}
`

func TestServerSetFieldsChangeNothing(t *testing.T) {
	g := NewWithT(t)
	live := strings.Replace(clean, "{name: web}", `{name: web, uid: u, resourceVersion: "7", generation: 3, creationTimestamp: "2026-01-01T00:00:00Z",
  finalizers: [x/y], ownerReferences: [{kind: Db}], managedFields: [{fieldsV1: {"f:spec": {}}}]}`, 1) + "status: {replicas: 3, newField: 1}\n"
	wanted, err := Read("a", strings.NewReader(clean))
	g.Expect(err).NotTo(HaveOccurred())
	got, err := Read("b", strings.NewReader(live))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got[0].set).To(Equal(wanted[0].set))
}

func TestAFaultyManifestIsRefused(t *testing.T) {
	for text, fault := range map[string]string{
		clean + "  podManagementPolicy: parallel\n":            `m.yaml:9: unknown podManagementPolicy "parallel"; did you mean "Parallel"`,
		clean + "  replica: 3\n":                               `m.yaml:9: unknown key "replica"; did you mean "replicas"`,
		clean + "  replicas: {{ .Values.replicas }}\n":         "m.yaml:9: a key must be text; if this is a template, render it first",
		strings.Replace(clean, "{app: web}", "{app: db}", 1):   "m.yaml:5: spec.selector must match",
		strings.Replace(clean, "apps/v1", "example.com/v1", 1): "m.yaml:1: check tries apps/v1 StatefulSets",
		strings.Replace(clean, "StatefulSet", "Deployment", 1): "m.yaml:1: there is no StatefulSet here; found Deployment",
	} {
		NewWithT(t).Expect(Read("m.yaml", strings.NewReader(text))).Error().To(MatchError(HavePrefix(fault)))
	}
}

func TestNoStandInCuresAFault(t *testing.T) {
	g := NewWithT(t)
	subjects, err := Read("m.yaml", strings.NewReader(strings.Replace(clean, "app:1}]", `app:1,
      envFrom: [{configMapRef: {name: app-config}}, {configMapRef: {name: other}}], env: [{name: A, valueFrom: {secretKeyRef: {name: app-secret, key: a}}}]}],
      volumes: [{name: a, secret: {secretName: app-secret}}, {name: b, persistentVolumeClaim: {claimName: app-scratch}}]`, 1)))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(subjects[0].standIns.objects).To(ConsistOf(HaveField("Name", "other")))
	g.Expect(json.Marshal(subjects[0].set)).NotTo(ContainSubstring("app-"))
}

func TestTheEnforcerRunsOnlyWhereItWouldAct(t *testing.T) {
	g := NewWithT(t)
	annotated := func(policy string) string {
		return strings.Replace(clean, "{name: web}", "{name: web, annotations: {enforcer.rollcall/policy: "+policy+"}}", 1)
	}
	g.Expect(Read("m.yaml", strings.NewReader(annotated("Enforced")))).Error().To(MatchError(HavePrefix(`m.yaml:3: unknown enforcer policy "Enforced"`)))
	subjects, err := Read("m.yaml", strings.NewReader(annotated("enforced")+"  updateStrategy: {type: OnDelete}\n"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(subjects[0].set.Annotations).To(BeEmpty())
}

func TestTheStrategyIsTriedAsWritten(t *testing.T) {
	catalog, err := plan.Builtin()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for strategy, bare := range map[string]bool{"{type: RollingUpdate}": true, "{type: RollingUpdate, rollingUpdate: {}}": false, "{}": false} {
		g := NewWithT(t)
		subjects, err := Read("m.yaml", strings.NewReader(clean+"  updateStrategy: "+strategy+"\n"))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.Contains(strings.Join(subjects[0].notes, " "), "rollingUpdate: {partition: 0}")).To(Equal(bare), strategy)
		cases, err := subjects[0].cases("web", catalog.Scenarios, catalog)
		g.Expect(cases, err).NotTo(BeEmpty())
		for _, c := range cases {
			g.Expect(c.Unsupported()).To(BeEmpty())
			g.Expect(c.Target.Workload.Paths.MaxUnavailable == "").To(Equal(bare), strategy)
		}
	}
}

func TestANewerEditionIsNotTried(t *testing.T) {
	g := NewWithT(t)
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	found, err := plan.Selection{Scenarios: []string{"rolling-update"}}.Find(catalog)
	g.Expect(err).NotTo(HaveOccurred())
	newer := *found[0]
	newer.Name, newer.Since = "newer", 2
	subjects, err := Read("m.yaml", strings.NewReader(clean))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(subjects[0].cases("web", append(found, &newer), catalog)).To(ConsistOf(And(HaveField("Scenario.Name", "rolling-update"), HaveField("Target.Edition()", 1))))
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add(clean + "  replicas: 40\n  ordinals: {start: 3}\n  updateStrategy: {type: OnDelete}\n  volumeClaimTemplates: [{metadata: {name: a}}]\n")
	catalog, err := plan.Builtin()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		subjects, err := Read("m.yaml", strings.NewReader(text))
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("m.yaml:")))
		}
		for _, subject := range subjects {
			g.Expect(subject.cases("web", catalog.Scenarios, catalog)).NotTo(BeEmpty())
		}
	})
}
