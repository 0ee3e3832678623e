package test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
)

var (
	exploreSeeds = flag.String("explore-seeds", "", "have the explorer look for each defect, and for the founding bugs, with each of these seeds, such as 1,2,3")
	exploreSound = flag.Int("explore-sound", 0, "have the explorer run so many cases on the sound controller and its habits")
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

// queueDefects show only on a workload that has a queue.
var queueDefects = []string{"ignores-quota", "frees-quota-early", "keeps-finalizer", "keeps-gate", "leaks-quota"}

// nodeDefects show only in a case that has nodes of its own.
var nodeDefects = []string{
	"abandons-disrupted-pods", "counts-evicted-pods", "drops-claims-of-unscheduled-pods", "hurries-drains", "drops-the-disruption-budget", "keeps-surge-in-the-way", "replaces-lost-pods",
}

func TestTheExplorerFindsEachDefect(t *testing.T) {
	if *exploreSeeds == "" {
		t.Skip("SKIPPED: this takes hours. `make explore-defects` runs it.")
	}
	all := []string{"panics-on-bare-strategy"}
	for _, want := range defects {
		all = append(all, want.defect)
	}
	for _, defect := range slices.Compact(slices.Sorted(slices.Values(all))) {
		t.Run(defect, func(t *testing.T) {
			t.Parallel()
			// The sound controller passes all that the explorer asks, so any finding is the defect's.
			timeToFind(t, 5*time.Minute, "", func(u *user) []string {
				flawedTarget(u, defect, slices.Contains(queueDefects, defect))
				return []string{"--target", "flawed.yaml", "--fail-fast", fmt.Sprint("--nodes=", slices.Contains(nodeDefects, defect))}
			})
		})
	}
}

// timeToFind explores with each seed, and holds the median time to a finding with this signature, or any, to the limit.
func timeToFind(t *testing.T, limit time.Duration, signature string, prepare func(*user) []string) {
	var times []time.Duration
	for seed := range strings.SplitSeq(*exploreSeeds, ",") {
		u := newUser(t)
		u.dir = filepath.Join(t.ArtifactDir(), "seed-"+seed)
		u.Expect(os.Mkdir(u.dir, 0o755)).To(Succeed())
		args := append([]string{"explore", "--cluster", "local", "--seed", seed, "--for", limit.String()}, prepare(u)...)
		began := time.Now()
		output, _ := u.command(args...).CombinedOutput()
		at := slices.IndexFunc(u.findings(), func(result report.Result) bool { return strings.Contains(result.Signature, signature) })
		if at < 0 {
			t.Logf("seed %s: not found:\n%s", seed, output)
			times = append(times, 2*limit)
			continue
		}
		finding := u.findings()[at]
		file, err := os.Stat(filepath.Join(u.dir, "_artifacts", report.FindingsFolder, finding.Scenario+".yaml"))
		u.Expect(err).NotTo(HaveOccurred())
		times = append(times, file.ModTime().Sub(began).Round(time.Second))
		t.Logf("seed %s: %s, %d cases, %s (%s): %s", seed, times[len(times)-1], u.report().Explorations[0].Cases, finding.Signature, finding.Mode, finding.Rule)
	}
	slices.Sort(times)
	NewWithT(t).Expect(times[len(times)/2]).To(BeNumerically("<=", limit))
}

func TestTheExplorerFindsTheFoundingBugs(t *testing.T) {
	if *exploreSeeds == "" {
		t.Skip("SKIPPED: this builds two old controllers. `make explore-defects` runs it.")
	}
	for old, signature := range map[string]string{"kruise-1.5.1": "budget/outdated/", "kueue-0.9.1": "converged/finalizer/"} {
		t.Run(old, func(t *testing.T) {
			timeToFind(t, 10*time.Minute, signature, func(u *user) []string {
				u.rollcall(0, "prepare", "--cluster", "local", "--target", old)
				return []string{"--target", old}
			})
		})
	}
}

func TestTheExplorerFindsNothingInASoundController(t *testing.T) {
	if *exploreSound == 0 {
		t.Skip("SKIPPED: this takes an hour. `make explore-sound` runs it.")
	}
	variants := []string{"none", "none-queued"}
	for _, sound := range habits {
		variants = append(variants, sound.habit)
	}
	// That one stands for someone else's act, which no scenario of the explorer's allows for.
	variants = slices.DeleteFunc(slices.Compact(variants), func(variant string) bool { return variant == "meets-a-drain" })
	for _, variant := range variants {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.dir = t.ArtifactDir()
			flawedTarget(u, variant, variant == "none-queued")
			t.Log(u.explore(0, "--target", "flawed.yaml", "--cases", fmt.Sprint(*exploreSound/len(variants)+1)))
			u.Expect(u.report().Results).To(HaveEach(HaveField("Verdict", judge.Pass)))
		})
	}
}
