package scenario_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

const updating = threeUp + "apply: {revision: v2}; "

func TestARolloutPointThatMeansNothingOrIsOutOfReachIsRefused(t *testing.T) {
	for _, test := range []struct{ mode, steps, fault string }{
		{"parallel", updating + "expectRollout: {}", "11: expectRollout needs updated, ready or outdated"},
		{"parallel", updating + "expectRollout: {redy: 1}", `11: unknown key "redy"; did you mean "ready"`},
		{"parallel", updating + "expectRollout: {updated: 0}", "11: updated must be between 1 and the replicas, which are 3"},
		{"parallel", updating + "expectRollout: {ready: 4}", "11: ready must be between"},
		{"parallel", updating + "expectRollout: {outdated: 3}", "11: outdated must be"},
		{"parallel", updating + "expectRollout: {outdated: -1}", "11: outdated must be"},
		{"parallel", threeUp + "apply: {replicas: 0}; expectRollout: {outdated: 0}", "11: a workload with no replicas"},
		{"parallel", stalled + "expectRollout: {updated: 1}", "12: a controller may keep v2 from every pod"},
		{"parallel", threeUp + "apply: {revision: v2, partition: 2}; expectRollout: {ready: 2}", "11: no rollout can get that far: v2 can reach only 1"},
		{"parallel", threeUp + "apply: {revision: v2, partition: 2}; expectRollout: {outdated: 1}", "11: no rollout can get that far: 2 of the replicas must stay"},
		{"on-delete", updating + "expectRollout: {updated: 1}", "11: no rollout can get that far: v2 can reach only 0"},
		{"parallel", "setQuota: 1; apply: {revision: v1}; expectRollout: {ready: 2}", "10: no rollout can get that far: the quota or a lost node lets only 1"},
	} {
		_, err := read(test.mode, test.steps)
		NewWithT(t).Expect(err).To(MatchError(HavePrefix("s.yaml:"+test.fault)), test.steps)
	}
}

func TestARolloutPointIsCertainOnlyOnTheWayToConverging(t *testing.T) {
	for _, test := range []struct {
		mode, steps string
		certain     bool
	}{
		{"ordered", "apply: {revision: v1}; expectRollout: {ready: 1}", true},
		{"recreate", updating + "expectRollout: {updated: 3, ready: 3, outdated: 0}", true},
		{"ordered", updating + "expectRollout: {ready: 1}; apply: {revision: v1}; " + converges, true},
		{"ordered", stalled + "apply: {revision: v3}; expectRollout: {updated: 1}", true},
		{"ordered", "create: " + secret + "; " + threeUp + "apply: {revision: v2, fault: missing-secret}; expectRollout: {ready: 2}", true},
		{"parallel", threeUp + "apply: {revision: v2, partition: 1}; expectRollout: {ready: 2, outdated: 1}", true},
		{"parallel", threeUp + "apply: {revision: v2, partition: 2, maxSurge: 1}; expectRollout: {updated: 2}", false},
		{"parallel", updating + "expect: settled; holdPod: 0; expectRollout: {ready: 1}", false},
		{"on-delete", updating + "expect: settled; deletePod: 0; expectRollout: {outdated: 2}", false},
	} {
		g := NewWithT(t)
		s, err := read(test.mode, test.steps)
		g.Expect(err).NotTo(HaveOccurred(), test.steps)
		_, doubt := s.Uncertain(scenario.Mode(test.mode), model.ByOrdinal)
		g.Expect(doubt == nil).To(Equal(test.certain), "%s: %v", test.steps, doubt)
	}
}

// podSnapshot has one pod for each replica.
type podSnapshot struct {
	// These tests ask nothing of it but its pods.
	stepapi.Snapshot
	pods []stepapi.Pod
	sets int
}

func (s podSnapshot) Sets() int { return s.sets }

func (s podSnapshot) Replicas(match func(stepapi.Pod) bool) (count int) {
	for _, pod := range s.pods {
		if match(pod) {
			count++
		}
	}
	return count
}

func TestTheJudgeAndTheScriptAgreeOnARolloutPoint(t *testing.T) {
	// Each pod is a letter: Ready, starting or being deleted on the latest revision, or old and Ready, or old and being deleted.
	states := map[rune]struct {
		pod  stepapi.Pod
		line string
	}{
		'R': {stepapi.Pod{Live: true, Updated: true, Ready: true}, "ready=True deleted= TOKEN"},
		'S': {stepapi.Pod{Live: true, Updated: true}, "ready=False deleted= TOKEN"},
		'D': {stepapi.Pod{Updated: true}, "ready=True deleted=now TOKEN"},
		'o': {stepapi.Pod{Live: true, Ready: true}, "ready=True deleted= OLD"},
		'd': {stepapi.Pod{}, "ready=True deleted=now OLD"},
	}
	for point, moments := range map[string]map[string]bool{
		"{updated: 1}":            {"ooo": false, "ood": false, "ooD": false, "ooS": true, "RRR": true},
		"{ready: 2}":              {"oSR": false, "oDR": false, "oRR": true},
		"{outdated: 2}":           {"ooo": false, "oooR": false, "ood": true, "": true},
		"{ready: 1, outdated: 1}": {"ooR": false, "odS": false, "odR": true},
	} {
		g, steps := NewWithT(t), updating+"expectRollout: "+point
		s, err := read("parallel", steps)
		g.Expect(err).NotTo(HaveOccurred())
		step := play(g, steps)
		g.Expect(step.calls).To(Equal([]string{`record {"Expect":"converged"}`}))
		for pods, wanted := range moments {
			for sets := 1; sets <= 2; sets++ {
				snapshot := podSnapshot{sets: sets}
				for _, letter := range strings.Repeat(pods, sets) {
					snapshot.pods = append(snapshot.pods, states[letter].pod)
				}
				holds, _ := s.Steps[3].Condition()(snapshot)
				g.Expect(holds).To(Equal(wanted), "%s with %s in %d sets", point, pods, sets)
			}
			script := "set -eu\nawait() { if \"$@\"; then echo true; else echo false; fi; }\npods() { :\n"
			for _, letter := range strings.Repeat(pods, new(fakeScript).Facts().PodsPerReplica) {
				script += "echo 'web " + states[letter].line + " image '\n"
			}
			script += "}\n" + strings.Join(step.script, "\n")
			g.Expect(exec.Command("sh", "-c", script).CombinedOutput()).To(BeEquivalentTo(fmt.Sprintln(wanted)), "%s with %s", point, pods)
		}
	}
}
