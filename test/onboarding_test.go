package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// chartOfTheExample writes a chart of the example operator, and returns the head of a target that runs it.
func chartOfTheExample(u *user) string {
	manifests, err := os.ReadFile("../examples/operator/manifests.yaml")
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(os.MkdirAll(filepath.Join(u.dir, "chart/templates"), 0o755)).To(Succeed())
	u.write("chart/Chart.yaml", "{apiVersion: v2, name: cache, version: 1.0.0}")
	u.write("chart/templates/all.yaml", strings.Replace(string(manifests), "minimum: 0", "minimum: {{ .Values.fewest }}", 1))
	return targetFile(`name: cache
workload:
  object: {apiVersion: example.com/v1, kind: Cache, metadata: {name: cache}}
  paths: {replicas: spec.replicas, image: spec.image}
modes: {ordered: {}}
controller:
  command: [` + filepath.Join(bin, "operator") + `]
  args: ["--webhook-host=${HOST}", "--webhook-port=${PORT:webhook}", "--cert-dir=${CERT_DIR}"]
`)
}

func TestAControllerIsInstalledFromItsChart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("target.yaml", chartOfTheExample(u)+"  chart: {from: chart, values: {fewest: 0}}\n")
	u.Expect(u.run(0, "--target", "target.yaml", "--scenario", "rolling-update")).To(ContainSubstring("[1/1] pass"))
}

func TestARefusalOfTheSampleIsQuotedBeforeAnyCase(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("target.yaml", chartOfTheExample(u)+"  chart: {from: chart, values: {fewest: 5}}\n")
	early, _, _ := strings.Cut(u.run(3, "--target", "target.yaml", "--scenario", "rolling-update"), "[1/1]")
	u.Expect(early).To(ContainSubstring("spec.replicas in body should be greater than or equal to 5"))
}
