package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/commands/explore/generate"
)

// promises says what holds when a rule is kept or an expectation met, by the first part of a signature.
var promises = map[string]string{
	string(scenario.Budget):        "no more pods are taken down than the mode allows",
	string(scenario.ReadyBudget):   "no more Ready pods are taken down than maxUnavailable allows",
	string(scenario.Order):         "pods are updated from the highest down",
	string(scenario.OrderedReady):  "pods start and stop one at a time, in order",
	string(scenario.Partition):     "the pods below the partition keep their revision",
	string(scenario.Storage):       "each pod keeps its claim",
	string(scenario.NoOverlap):     "two revisions never run side by side",
	string(scenario.NoChurn):       "no pod is replaced without need",
	string(scenario.NoForceDelete): "each pod gets its grace period",
	string(scenario.Status):        "the status calls a rollout complete only once it is",
	string(scenario.Quota):         "no more pods run than the quota allows",
	string(scenario.QuotaHeld):     "a pod counts against the quota until it has stopped",
	string(scenario.Surge):         "there are no more pods than the replicas and the surge allow",
	string(scenario.StrictSurge):   "pods that are stopping count against the surge",
	string(scenario.FreshTemplate): "each new pod has the latest template",
	string(scenario.NoHotLoop):     "the controller does not keep writing while nothing changes",
	string(scenario.AtMostOne):     "a pod on a lost node gets no successor while it may be running",
	string(scenario.NoLeak):        "a converged workload gains no objects",

	string(scenario.Always):        "the workload stays within its bounds",
	string(scenario.WithinBounds):  "the workload is within its bounds",
	string(scenario.Spread):        "the pods stay spread over the zones",
	string(scenario.LastReadyPod):  "a scale-down keeps a working pod rather than a broken one",
	string(scenario.RunningBudget): "no more nodes are left with no running pod than maxUnavailable allows",

	string(scenario.Data):         "every acknowledged write can be read back",
	string(scenario.Availability): "writes never fail for longer than the target allows",
	string(scenario.RoleLast):     "the pods of the role that goes last are updated after the others",

	string(scenario.OneSetAtATime):      "pods are taken down in one set at a time",
	string(scenario.NoCollateralDamage): "the controller leaves other objects alone",

	string(scenario.DrainBudget):   "a drain keeps to the disruption budget",
	string(scenario.Drained):       "the drain finishes",
	string(scenario.Converged):     "the rollout finishes without a human",
	string(scenario.FaultVisible):  "the new revision reaches a pod",
	string(scenario.Settled):       "the controller comes to rest",
	string(scenario.Elapsed):       "the controller acknowledges the change",
	string(scenario.StatusDone):    "the status calls the rollout complete",
	string(scenario.StatusReady):   "the status counts the Ready pods",
	string(scenario.Gated):         "pods wait for the quota",
	string(scenario.QuotaBalanced): "the queue counts exactly the workload's pods",
	string(scenario.BudgetUsed):    "as many pods are updated at once as maxUnavailable allows",
	string(scenario.ClaimsRemoved): "the claims of pods that were scaled away are removed",
	string(scenario.Gone):          "a deleted pod goes",
	string(scenario.OnePod):        "the controller attends to each pod that it can",
	judge.Refused:                  "the API takes each change",
	judge.Crashed:                  "the controller keeps running",
}

// ruleOf puts into one sentence what a scenario does, and the promise that it tests.
func ruleOf(s *scenario.Scenario, rule string) string {
	var acts []string
	first := 0
	for i, words := range generate.Words(s) {
		step := s.Steps[i]
		switch {
		case step.Apply != nil:
			if slices.Contains(words, generate.Creation) {
				first = i
			}
			if act := describeApply(words); act != generate.Creation {
				acts = append(acts, act)
			}
		case step.DeleteWorkload, !step.Checks() && step.Wait == "":
			acts = append(acts, describeAct(step))
		}
	}
	text := "after " + cmp.Or(strings.Join(acts, ", then "), generate.Creation)
	if given := generate.Circumstances(s.States()[first]); len(given) > 0 {
		text = "with " + strings.Join(given, " and ") + ", " + text
	}
	return fmt.Sprintf("%s%s, %s.", strings.ToUpper(text[:1]), text[1:], promises[rule])
}

func describeApply(words []string) string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == generate.Faulty })
	if len(words) < 2 {
		return cmp.Or(strings.Join(words, ""), "an apply that changes nothing")
	}
	return words[0] + " with " + strings.Join(words[1:], " and ")
}

// describeAct turns a step's own words into a noun, as in "deleting pod 2".
func describeAct(step scenario.Step) string {
	verb, rest, _ := strings.Cut(step.String(), " ")
	if verb == "set" || verb == "admit" {
		verb += "t"
	}
	return strings.TrimSuffix(verb, "e") + "ing " + rest
}

func suiteOf(s *scenario.Scenario, rule string) scenario.Suite {
	switch invariant := scenario.Invariant(rule); {
	case s.NeedsQueue(), invariant.Terms().Needs == scenario.NeedsQueue:
		return scenario.Queueing
	case slices.Contains(scenario.Invariants(), invariant):
		return scenario.Safety
	}
	return scenario.Recovery
}
