package workload_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

func TestOnlyARetentionPolicyPromisesThatClaimsOutliveTheWorkload(t *testing.T) {
	const whenDeleted fieldpath.Path = "spec.persistentVolumeClaimRetentionPolicy.whenDeleted"
	for _, want := range []struct {
		target, whenDeleted string
		keeps               bool
	}{
		{"statefulset", "", true},
		{"statefulset", "Retain", true},
		{"statefulset", "Delete", false},
		{"kruise-cloneset", "", false},
	} {
		g := NewWithT(t)
		stored := &unstructured.Unstructured{Object: map[string]any{}}
		g.Expect(whenDeleted.Set(stored.Object, want.whenDeleted)).To(Succeed())
		w := caseOf(g, want.target, "deleted-workload-goes", "parallel")
		g.Expect(w.KeepsClaimsWhenDeleted(stored)).To(Equal(want.keeps), "%+v", want)
	}
}

func TestAClaimGetsTheNameThatTheOperatorMounts(t *testing.T) {
	g := NewWithT(t)
	w := operator(t, "", "templates: [spec.template], claims: spec.claims", "claimName: persistence", "claims-survive-scaling")
	object := objectAfter(g, w, 0)
	g.Expect(fieldpath.Path("spec.claims[0].metadata.name").Get(object)).To(Equal("persistence"))
	g.Expect(fieldpath.Path("spec.template.spec.containers[0].volumeMounts[0].name").Get(object)).To(Equal("persistence"))
}
