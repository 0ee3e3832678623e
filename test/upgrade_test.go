package test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
)

func TestAFailureOfTheEarlierReleaseIsNotBlamedOnTheLater(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "deletes-all-at-once", false)
	u.run(3, "--target", "flawed.yaml", "--scenario", "rollback-after-upgrade", "--mode", "parallel")
	u.Expect(u.report().Results).To(ConsistOf(And(
		HaveField("Verdict", judge.Error), HaveField("Reason", HavePrefix("The earlier release failed before the upgrade")))))
}

func TestAnUpgradeOfKubernetesKeepsToTheSupportedSkew(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for version, fault := range map[string]string{
		"1.35.0": "by at most one minor release", "1.37.2": "must be before 1.37.2", "1.36": "is not an exact release",
	} {
		u.Expect(u.run(2, "--target", "statefulset", "--kubernetes-version", "1.37.2", "--upgrade-from-kubernetes", version)).To(ContainSubstring(fault))
	}
	u.Expect(u.run(2, "--target", "kruise", "--upgrade-from-kubernetes", "1.36.3")).To(ContainSubstring("is for a target with no controller of its own"))
}

func TestAnOperatorWithAWebhookIsUpgraded(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Expect(os.CopyFS(u.dir, os.DirFS("../examples/operator"))).To(Succeed())
	// The example has a bin of its own once `make examples` has run.
	u.Expect(errors.Join(os.RemoveAll(filepath.Join(u.dir, "bin")), os.Mkdir(filepath.Join(u.dir, "bin"), 0o755))).To(Succeed())
	for _, release := range []string{"operator", "operator-previous"} {
		u.Expect(os.Symlink(filepath.Join(bin, "operator"), filepath.Join(u.dir, "bin", release))).To(Succeed())
	}
	u.run(0, "--target", "upgrade.yaml", "--scenario", "upgrade-at-rest,rollback-after-upgrade,rolling-update")
	u.Expect(u.report().Results).To(And(HaveLen(3), HaveEach(matchers.Pass())))
}
