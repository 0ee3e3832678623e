//go:build campaign

package test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
)

// The environment can change the seeds with which the explorer looks for each bug, and how many cases it gives the sound controller.
var (
	exploreSeeds   = cmp.Or(os.Getenv("SEEDS"), "1,2,3")
	soundCaseCount = cmp.Or(os.Getenv("CASES"), "5000")
)

// queueDefects show only on a workload that has a queue.
var queueDefects = []string{"ignores-quota", "frees-quota-early", "keeps-finalizer", "keeps-gate", "leaks-quota"}

// nodeDefects show only in a case that has nodes of its own.
var nodeDefects = []string{
	"abandons-disrupted-pods", "counts-evicted-pods", "drops-claims-of-unscheduled-pods", "hurries-drains", "drops-the-disruption-budget", "keeps-surge-in-the-way", "replaces-lost-pods",
}

func TestTheExplorerFindsEachDefect(t *testing.T) {
	all := []string{"panics-on-bare-strategy"}
	for _, want := range defects {
		all = append(all, want.defect)
	}
	var mu sync.Mutex
	var replays []plan.Case
	u := newUser(t)
	sound := map[bool]*target.Target{false: flawedTarget(u, "none", false), true: flawedTarget(u, "none-queued", true)}
	t.Run("time", func(t *testing.T) {
		for _, defect := range slices.Compact(slices.Sorted(slices.Values(all))) {
			t.Run(defect, func(t *testing.T) {
				t.Parallel()
				queued := slices.Contains(queueDefects, defect)
				prepare := func(u *user) []string {
					flawedTarget(u, defect, queued)
					return []string{"--target", "flawed.yaml", "--fail-fast", fmt.Sprint("--nodes=", slices.Contains(nodeDefects, defect))}
				}
				timeToFind(t, 5*time.Minute, "", prepare, func(found *scenario.Scenario) {
					mu.Lock()
					defer mu.Unlock()
					found.Name = defect + found.Name[strings.LastIndex(found.Name, "-"):]
					replays = append(replays, plan.Cross(sound[queued], []*scenario.Scenario{found})...)
				})
			})
		}
	})
	// A finding is the defect's only if the same controller passes it with the defect off.
	for _, result := range complete(u, replays).Results {
		t.Run(result.Name(), func(t *testing.T) { NewWithT(t).Expect(result).To(matchers.Pass()) })
	}
}

// timeToFind explores with each seed, and holds the median time to a finding with this signature, or any, to the limit.
func timeToFind(t *testing.T, limit time.Duration, signature string, prepare func(*user) []string, check func(found *scenario.Scenario)) {
	var times []time.Duration
	for seed := range strings.SplitSeq(exploreSeeds, ",") {
		u := newUser(t)
		u.dir = filepath.Join(t.ArtifactDir(), "seed-"+seed)
		u.Expect(os.Mkdir(u.dir, 0o755)).To(Succeed())
		args := append([]string{"explore", "--cluster", "local", "--seed", seed, "--for", limit.String()}, prepare(u)...)
		began := time.Now()
		output := u.exploreUntil(signature, args)
		at := slices.IndexFunc(u.findings(), func(result report.Result) bool { return strings.Contains(result.Signature, signature) })
		if at < 0 {
			t.Logf("seed %s: not found:\n%s", seed, output)
			times = append(times, 2*limit)
			continue
		}
		finding := u.findings()[at]
		name := filepath.Join("_artifacts", report.FindingsFolder, finding.Scenario+".yaml")
		file, err := os.Stat(filepath.Join(u.dir, name))
		u.Expect(err).NotTo(HaveOccurred())
		found, err := scenario.Read(name, strings.NewReader(u.read(name)))
		u.Expect(err).NotTo(HaveOccurred())
		check(found)
		times = append(times, file.ModTime().Sub(began).Round(time.Second))
		t.Logf("seed %s: %s, %d cases, %s (%s): %s", seed, times[len(times)-1], u.report().Explorations[0].Cases, finding.Signature, finding.Mode, finding.Rule)
	}
	slices.Sort(times)
	NewWithT(t).Expect(times[len(times)/2]).To(BeNumerically("<=", limit))
}

// exploreUntil interrupts the explorer once it has a finding with this signature, and returns its output.
func (u *user) exploreUntil(signature string, args []string) string {
	cmd := u.command(args...)
	pipe, err := cmd.StdoutPipe()
	u.Expect(err).NotTo(HaveOccurred())
	cmd.Stderr = cmd.Stdout
	u.Expect(cmd.Start()).To(Succeed())
	var output strings.Builder
	interrupt := sync.OnceValue(func() error { return cmd.Process.Signal(syscall.SIGINT) })
	for lines := bufio.NewScanner(io.TeeReader(pipe, &output)); lines.Scan(); {
		if line := lines.Text(); strings.Contains(line, "Finding: ") && strings.Contains(line, signature) {
			u.Expect(interrupt()).To(Succeed())
		}
	}
	u.Expect(exitCode(cmd.Wait())).To(BeElementOf(0, 1, report.ExitInterrupted), output.String())
	return output.String()
}

func TestTheExplorerFindsTheFoundingBugs(t *testing.T) {
	for old, signature := range map[string]string{"kruise-1.5.1": "budget/outdated/", "kueue-0.9.1": "converged/finalizer/"} {
		t.Run(old, func(t *testing.T) {
			timeToFind(t, 10*time.Minute, signature, func(u *user) []string {
				u.rollcall(0, "prepare", "--cluster", "local", "--target", old)
				return []string{"--target", old}
			}, func(found *scenario.Scenario) { t.Log(found.Steps) })
		})
	}
}

// It takes an update that a partition holds back, a scale to zero and a scale back, in that order.
func TestTheExplorerFindsTheLostPartition(t *testing.T) {
	timeToFind(t, 10*time.Minute, "partition/new/scaling", func(u *user) []string {
		return []string{"--target", u.write("target.yaml", targetFile("name: stock\nextends: statefulset\nknownGaps: []\n"))}
	}, func(found *scenario.Scenario) { t.Log(found.Steps) })
}

func TestTheExplorerFindsNothingInASoundController(t *testing.T) {
	cases, err := strconv.Atoi(soundCaseCount)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	variants := []string{"none", "none-queued"}
	for _, sound := range habits {
		variants = append(variants, sound.habit)
	}
	variants = slices.Compact(variants)
	for _, variant := range variants {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.dir = t.ArtifactDir()
			habitTarget(u, variant, variant == "none-queued")
			t.Log(u.explore(0, "--target", "habit.yaml", "--cases", fmt.Sprint(cases/len(variants)+1)))
			u.Expect(u.report().Results).To(HaveEach(HaveField("Verdict", judge.Pass)))
		})
	}
}
