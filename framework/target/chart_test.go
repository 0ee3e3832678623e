package target_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
)

func TestANullAmongAChartsValuesIsKeptForHelm(t *testing.T) {
	NewWithT(t).Expect(load(t,
		"t.yaml", "extends: parent.yaml\ncontroller: {chart: {values: {b: null, c: {d: null}}}}",
		"parent.yaml", "extends: statefulset\ncontroller: {chart: {from: 'https://example.com/op.tgz', values: {a: null, b: 1, c: {e: 2}}}}",
	)).To(HaveField("Controller.Chart.Values", scenario.Object{"a": nil, "b": nil, "c": map[string]any{"d": nil, "e": int64(2)}}))
}
