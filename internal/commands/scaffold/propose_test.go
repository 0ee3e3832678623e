package scaffold

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/commands/crd"
	"github.com/rollcall/rollcall/internal/lab/install/manifests"
)

// definition returns a CRD. Its schemas are short for the real ones, in which a mapping is {type: object, properties: {...}}.
func definition(kind, spec, status, more string) string {
	expand := strings.NewReplacer(
		"<", "{type: object, properties: {", ">", "}}", "INT", "{type: integer}", "TEXT", "{type: string}", "AMOUNT", "{x-kubernetes-int-or-string: true}",
		"LIST", "{type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}", "OPEN", "{type: object, x-kubernetes-preserve-unknown-fields: true}")
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: example.com, names: {kind: %s},
  versions: [{name: v0, served: true}, {name: v1, served: true, storage: true, schema: {openAPIV3Schema: %s}, %s}]}}
`, kind, expand.Replace("<spec: "+spec+", status: <"+status+">>"), more)
}

func sample(kind, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: example.com/v1, kind: %s, metadata: {name: mine, namespace: prod, uid: x}, spec: %s, status: {}}\n", kind, spec)
}

func propose(g Gomega, input, kind string) (Proposal, error) {
	objects, err := manifests.Parse("input", strings.NewReader(input))
	g.Expect(err).NotTo(HaveOccurred())
	return Target(objects, kind, nil)
}

func TestTheProposalIsAValidTargetWithTheRightPaths(t *testing.T) {
	for name, row := range map[string]struct{ input, want string }{
		"an API like a Deployment's": {
			definition("Set", `<copies: INT, size: INT, selector: <matchLabels: OPEN>, template: OPEN, disruptionBudget: <maxUnavailable: AMOUNT>,
				strategy: {type: object, required: [type], properties: {type: {type: string, enum: [Recreate, RollingUpdate]}, rollingUpdate: <maxUnavailable: AMOUNT, maxSurge: AMOUNT>}}>`,
				"observedGeneration: TEXT, updatedReplicas: INT, readyReplicas: INT", "subresources: {scale: {specReplicasPath: .spec.copies}}"),
			`{workload: {
				object: {apiVersion: example.com/v1, kind: Set, metadata: {name: app},
					spec: {selector: {matchLabels: {app: app}}, template: {metadata: {labels: {app: app}}}, strategy: {type: RollingUpdate}}},
				paths: {replicas: spec.copies, templates: [spec.template], maxUnavailable: spec.strategy.rollingUpdate.maxUnavailable, maxSurge: spec.strategy.rollingUpdate.maxSurge},
				status: {observedGeneration: status.observedGeneration, readyReplicas: status.readyReplicas, done: {status.readyReplicas: spec.copies, status.updatedReplicas: spec.copies}},
				pods: {unnumbered: true}},
			modes: {parallel: {set: {spec: {strategy: {type: RollingUpdate}}}}, recreate: {set: {spec: {strategy: {type: Recreate}}}}}}`,
		},
		"an operator with some of a pod's fields, and a sidecar": {
			definition("Db", `<instances: INT, image: <repository: TEXT, tag: TEXT>, resources: OPEN, extraEnvs: LIST, nodeSelector: OPEN, podManagementPolicy: TEXT,
				exporter: <image: TEXT, volumes: LIST>, storage: <volumeClaimTemplate: OPEN>>`, "", ""),
			`{workload: {
				object: {apiVersion: example.com/v1, kind: Db, metadata: {name: app}, spec: {}},
				paths: {replicas: spec.instances, image: spec.image.repository, imageTag: spec.image.tag, claim: spec.storage.volumeClaimTemplate,
					pod: {nodeSelector: spec.nodeSelector}, container: {resources: spec.resources, env: spec.extraEnvs}}},
			modes: {ordered: {set: {spec: {podManagementPolicy: OrderedReady}}}, parallel: {set: {spec: {podManagementPolicy: Parallel}}}}}`,
		},
		"a sample alone, with its sets in a list": {
			sample("Search", `{version: "8.10", tls: "on", sets: [{count: 3, podTemplate: {spec: {containers: [{name: a, env: [{name: replicas, value: "1"}]}]}}}]}`),
			`{workload: {
				object: {apiVersion: example.com/v1, kind: Search, metadata: {name: mine},
					spec: {version: "8.10", tls: "on", sets: [{count: 3, podTemplate: {spec: {containers: [{name: a, env: [{name: replicas, value: "1"}]}]}}}]}},
				paths: {replicas: "spec.sets[0].count", templates: ["spec.sets[0].podTemplate"]}},
			modes: {parallel: {}}}`,
		},
		"a sample that picks its CRD, and the part that matters": {
			definition("Other", "<replicas: INT, image: TEXT>", "", "") + sample("Pair", "{server: {replicas: 2}}") +
				definition("Pair", "<proxy: <replicas: INT, image: TEXT>, server: <replicas: INT, image: TEXT, minReadySeconds: INT>>", "", "") +
				"---\n{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1, template: {spec: {containers: []}}}}",
			`{workload: {
				object: {apiVersion: example.com/v1, kind: Pair, metadata: {name: mine}, spec: {server: {replicas: 2}}},
				paths: {replicas: spec.server.replicas, image: spec.server.image, minReadySeconds: spec.server.minReadySeconds}},
			modes: {parallel: {}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, spaces := NewWithT(t), strings.NewReplacer("\t", " ")
			input := spaces.Replace(row.input)
			proposal, err := propose(g, input, "")
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(proposal.Lacks).To(BeEmpty())
			loaded, err := target.Loader{Builtin: fstest.MapFS{"t.yaml": {Data: proposal.Text}}}.Load("t")
			g.Expect(err).NotTo(HaveOccurred(), "%s", proposal.Text)
			g.Expect(yaml.Marshal(map[string]any{"workload": loaded.Workload, "modes": loaded.Modes})).To(MatchYAML(spaces.Replace(row.want)))
			if objects, _ := manifests.Parse("input", strings.NewReader(input)); strings.Contains(input, manifests.CRDKind) {
				g.Expect(crd.Check(loaded, objects)).To(BeEmpty())
			}
		})
	}
}

func TestWhatCannotBeToldIsAskedFor(t *testing.T) {
	g := NewWithT(t)
	two := definition("A", "<replicas: INT, image: TEXT>", "", "") + definition("B", "<replicas: INT, image: TEXT>", "", "") + definition("Backup", "<bucket: TEXT>", "", "")
	_, err := propose(g, two, "")
	g.Expect(err).To(MatchError(HaveSuffix("choose one with --workload: A, B")))
	g.Expect(propose(g, two, "b")).To(HaveField("Kind", "B"))
	g.Expect(propose(g, two, "Backup")).To(HaveField("Lacks", []string{"replicas", "templates or image"}))
	_, err = propose(g, two, "Bakup")
	g.Expect(err).To(MatchError(ContainSubstring(`did you mean "Backup"`)))
	_, err = propose(g, "{apiVersion: v1, kind: ConfigMap}", "")
	g.Expect(err).To(MatchError(ContainSubstring("neither a CRD nor a sample")))

	proposal, err := propose(g, sample("A", "{replicas: 1, image: a, proxy: {replicas: 1}}"), "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(bytes.Split(proposal.Text, []byte("\n"))).To(ContainElement(BeEquivalentTo("    replicas: spec.replicas # or spec.proxy.replicas")))
}

func TestStatefulSetsBesideAnotherKindAreNotPassedOver(t *testing.T) {
	g := NewWithT(t)
	input := definition("ZoneBudget", "<maxUnavailable: INT>", "", "")
	for _, zone := range []string{"a", "b", "c"} {
		input += "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: zone-" + zone + "}, spec: {replicas: 1, template: {spec: {containers: [{name: db}]}}}}\n"
	}
	proposal, err := propose(g, input, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(proposal.Kind).To(Equal("StatefulSet"))
	g.Expect(string(proposal.Text)).To(ContainSubstring(`this leaves out ["zone-b" "zone-c"]`))

	_, err = propose(g, input+sample("Db", "{replicas: 1, image: db}"), "")
	g.Expect(err).To(MatchError(ContainSubstring("choose one with --workload: Db, StatefulSet")))
}
