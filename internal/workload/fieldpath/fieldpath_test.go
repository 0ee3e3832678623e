package fieldpath_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

func sample(g Gomega) (object map[string]any) {
	g.Expect(json.Unmarshal([]byte(`{"sets": [{"name": "a.b", "size": 1}, {"name": "c", "size": 2}]}`), &object)).To(Succeed())
	return object
}

func TestAPathReadsAndWritesTheItemsThatItPicks(t *testing.T) {
	g := NewWithT(t)
	for _, test := range []struct {
		path  fieldpath.Path
		reads float64
		sizes []any
	}{
		{"sets[1].size", 2, []any{1.0, 9.0}},
		{"sets[name=c].size", 2, []any{1.0, 9.0}},
		{"sets[name=a.b].size", 1, []any{9.0, 2.0}},
		{"sets[size=2].size", 2, []any{1.0, 9.0}},
		{"sets[*].size", 1, []any{9.0, 9.0}},
	} {
		object := sample(g)
		g.Expect(test.path.Validate()).To(Succeed())
		g.Expect(test.path.Get(object)).To(Equal(test.reads), string(test.path))
		g.Expect(test.path.Set(object, 9.0)).To(Succeed())
		g.Expect([]any{fieldpath.Path("sets[0].size").Get(object), fieldpath.Path("sets[1].size").Get(object)}).To(Equal(test.sizes), string(test.path))
	}
}

func TestAPathThatPicksNothingLeavesTheObjectAlone(t *testing.T) {
	g := NewWithT(t)
	for _, path := range []fieldpath.Path{"sets[2].size", "sets[name=d].size", "sets.0.size", "other[*].size", "sets[0].size.more", "sets[0][0]"} {
		object := sample(g)
		g.Expect(path.Get(object)).To(BeNil(), string(path))
		g.Expect(path.Set(object, 9)).To(MatchError(ContainSubstring("does not fit")), string(path))
		g.Expect(object).To(Equal(sample(g)), string(path))
	}
}

func TestMalformedPathsAreRefused(t *testing.T) {
	for _, path := range []fieldpath.Path{"", ".a", "a..b", "a[]", "a[-1]", "a[b]", "a[b=]", `a[b="c"]`, "a[b==c]", "a b"} {
		NewWithT(t).Expect(path.Validate()).NotTo(Succeed(), string(path))
	}
}

func TestASettingInAnAnnotationIsText(t *testing.T) {
	g, object := NewWithT(t), map[string]any{}
	const path fieldpath.Path = "metadata.annotations.example.com/max-unavailable"
	g.Expect(path.Set(object, int64(2))).To(Succeed())
	g.Expect(json.Marshal(object)).To(MatchJSON(`{"metadata": {"annotations": {"example.com/max-unavailable": "2"}}}`))
	g.Expect(path.Get(object)).To(Equal("2"))
	g.Expect(path.Set(object, nil)).To(Succeed())
	g.Expect(json.Marshal(object)).To(MatchJSON(`{"metadata": {"annotations": {}}}`))
}
