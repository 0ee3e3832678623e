//go:build campaign

package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/report"
)

// TestARealEtcdShowsWhatADefectCosts runs examples/etcd under test/flawed, on kind.
func TestARealEtcdShowsWhatADefectCosts(t *testing.T) {
	u := newUser(t)
	u.dir = t.ArtifactDir()
	u.Expect(buildFlawed()).To(Succeed())
	here, err := filepath.Abs(".")
	u.Expect(err).NotTo(HaveOccurred())
	const (
		parallel = "parallel: {}"
		// A member that comes back empty to the others is refused. Only all three together can forget their data.
		recreate = "recreate: {set: {spec: {podManagementPolicy: Parallel, updateStrategy: {type: Recreate}}}}"
	)
	arguments := []string{"--cluster", "kind", "--scenario", "rolling-update,bad-image-rollback"}
	for defect, modes := range map[string]string{"none": parallel + ", " + recreate, "loses-volumes": recreate, "deletes-all-at-once": parallel} {
		arguments = append(arguments, "--target", u.write(defect+".yaml", targetFile(fmt.Sprintf(`name: etcd-%[1]s
extends: %[2]s/../examples/etcd/target.yaml
features: null
evicts: false
controller: {command: [%[3]q], manifests: [%[2]s/flawed/crd.yaml]}
workload:
  object: {apiVersion: flawed.test/v1, kind: Flawed, metadata: {annotations: {flawed.test/defect: %[1]s}}}
  status: {done: {status.updated: spec.replicas}, readyReplicas: status.ready}
modes: {%[4]s}
quiet: 20s
knownGaps: []
`, defect, here, filepath.Join(bin, "flawed"), modes))))
	}
	t.Log(u.run(1, arguments...))

	failing := map[string][]string{}
	for _, result := range u.report().Results {
		if result.Target == "etcd-none" {
			u.Expect(result).To(And(HaveField("Verdict", judge.Pass), HaveField("Reason", ContainSubstring("writes acknowledged"))))
		}
		for _, rule := range rulesBrokenIn(result) {
			failing[rule] = append(failing[rule], result.Name())
		}
	}
	u.Expect(failing["data"]).To(And(ContainElement("etcd-loses-volumes rolling-update (recreate)"), HaveEach(HavePrefix("etcd-loses-volumes"))))
	u.Expect(failing["availability"]).To(ContainElement("etcd-deletes-all-at-once bad-image-rollback (parallel)"))
}

func rulesBrokenIn(result report.Result) (rules []string) {
	for part := range strings.SplitSeq(result.Signature, "+") {
		rule, _, _ := strings.Cut(part, "/")
		rules = append(rules, rule)
	}
	return rules
}
