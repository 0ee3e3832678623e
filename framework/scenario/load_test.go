package scenario_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
)

const head = "apiVersion: rollcall/v1\nkind: Scenario\nname: n\nsuite: safety\nrule: r\nmodes: [ordered]\nsteps:\n"

// faulty maps steps that no controller could satisfy, or that check nothing, to their error.
var faulty = map[string]string{
	"- expect: converged":                                                         `s.yaml:8: "expect converged" comes before the first apply`,
	"- apply: {revision: v1}":                                                     "s.yaml:8: the last step must be an expect",
	"- {apply: {revision: v1}, expect: converged}":                                "s.yaml:8: a step does exactly one thing",
	"- apply: {revision: v1, fault: bad-imag}":                                    `s.yaml:8: unknown fault "bad-imag"; did you mean "bad-image"`,
	"- apply: {revision: v1, maxUnavailable: -1}":                                 "s.yaml:8: maxUnavailable must be",
	"- apply: {revision: v1}\n- expect: fault-visible":                            "s.yaml:9: no pod can show a fault here",
	"- apply: {revision: v1, fault: crashloop}\n- expect: converged":              "s.yaml:9: no controller can converge",
	"- apply: {revision: v1}\n- deletePod: 3":                                     "s.yaml:9: no pod has ordinal 3",
	"- create: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: b}}": "s.yaml:8: leave out metadata.namespace",
}

func TestFaultyStepsAreRefused(t *testing.T) {
	for steps, fault := range faulty {
		NewWithT(t).Expect(scenario.Read("s.yaml", strings.NewReader(head+steps))).Error().To(MatchError(HavePrefix(fault)))
	}
}

func TestAnApplyChangesOnlyWhatItNames(t *testing.T) {
	g := NewWithT(t)
	s, err := scenario.Read("s.yaml", strings.NewReader(head+"- apply: {revision: v1, maxUnavailable: 40%}\n- apply: {replicas: 6}\n- expect: converged"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.States()[1]).To(And(HaveField("Revision.Name", "v1"), HaveField("Replicas", 6), HaveField("Budget()", 3)))
}

func FuzzRead(f *testing.F) {
	f.Add(head + "- apply: {revision: v1}\n- expect: converged")
	for steps := range faulty {
		f.Add(head + steps)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := scenario.Read("s.yaml", strings.NewReader(text))
		if err != nil {
			NewWithT(t).Expect(err).To(MatchError(HavePrefix("s.yaml:")))
		} else {
			NewWithT(t).Expect(s.Revisions()).NotTo(BeEmpty())
		}
	})
}
