package test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
)

func (u *user) explore(code int, args ...string) string {
	u.t.Helper()
	return u.rollcall(code, append([]string{"explore", "--cluster", "local"}, args...)...)
}

// findings returns the explorer's results, other than those that sum up its search.
func (u *user) findings() []report.Result {
	return u.report().Select(func(result report.Result) bool { return result.Verdict.Failed() })
}

func TestTheExplorerHandsOverAFindingThatReplays(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flawedTarget(u, "force-deletes", false)
	u.explore(1, "--target", "flawed.yaml", "--mode", "parallel", "--seed", "1", "--cases", "3", "--fail-fast", "--out", "shard")
	u.rollcall(0, "report", "shard", "--out", "_artifacts")

	finding, file := u.findings()[0], filepath.Join("_artifacts", u.report().Explorations[0].Findings[0])
	u.Expect(finding.Signature).To(HavePrefix("no-force-delete/running/"))
	u.Expect(finding.Rule).To(HaveSuffix("each pod gets its grace period."))
	u.Expect(u.read(filepath.Join("_artifacts", finding.Artifacts, "reproduce", "*.sh"))).To(ContainSubstring("apply"))
	shrunk, err := scenario.Read(file, strings.NewReader(u.read(file)))
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(len(shrunk.Steps)).To(BeNumerically("<=", 5))

	u.run(1, "--target", "flawed.yaml", "--scenario", file)
	u.Expect(u.findings()).To(ConsistOf(HaveField("Signature", finding.Signature)))
}

func TestAnInterruptedExplorerWritesItsReport(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	log, err := os.Create(filepath.Join(u.dir, "log"))
	u.Expect(err).NotTo(HaveOccurred())
	defer log.Close()
	cmd := u.command("explore", "--cluster", "local", "--target", "deployment", "--parallel", "2")
	cmd.Stdout = log
	u.Expect(cmd.Start()).To(Succeed())
	u.Eventually(func() string { return u.read("log") }, 2*time.Minute).Should(ContainSubstring("0 findings"))
	u.Expect(cmd.Process.Signal(syscall.SIGINT)).To(Succeed())
	u.Expect(exitCode(cmd.Wait())).To(Equal(report.ExitInterrupted))
	u.Expect(u.report()).To(And(HaveField("Interrupted", true), HaveField("Explorations", HaveLen(1))))
	u.Expect(os.ReadDir(u.tmp)).To(BeEmpty())
}
