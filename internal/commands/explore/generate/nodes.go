package generate

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// MostNodes is how many nodes a generated case has at most, which is what a kind cluster lends.
const MostNodes = 3

// nodeOptions are for a case that has nodes of its own.
var nodeOptions = []option{
	{0.3, func(_ *draft, s *scenario.Scenario) { s.Nodes = &scenario.Nodes{Count: s.Nodes.Count, Zones: 2} }},
	{0.6, func(d *draft, s *scenario.Scenario) {
		s.Workload.Placement = new(oneOf(d, scenario.OnePerNode, scenario.OnePerNode, scenario.OnePerNode, scenario.SpreadOverZones))
	}},
	// A surge takes the last free node, which a replacement may then need.
	{0.2, func(_ *draft, s *scenario.Scenario) {
		if s.Workload.Placement != nil {
			s.Workload.Replicas, s.Workload.MaxSurge = new(s.Nodes.Count), new(intstr.FromInt(1))
		}
	}},
	{0.35, func(d *draft, s *scenario.Scenario) {
		s.Workload.DisruptionBudget = &scenario.DisruptionBudget{MinAvailable: max(d.first().Replicas-1, 1), AlwaysEvictsUnready: d.chance(0.3)}
	}},
	// Nothing can land in the middle of a drain unless the pods take a while to stop.
	{0.4, func(_ *draft, s *scenario.Scenario) { s.Workload.StopSeconds = new(5) }},
	{0.5, func(_ *draft, s *scenario.Scenario) { s.Workload.EvictAfterSeconds = new(0) }},
}

// nodeActs fit only a case that has nodes. A lost node takes the cluster a while to notice, and a deleted one a minute to clear up after.
var nodeActs = []move{
	{8, onNode(func(ordinal *int) scenario.Step { return scenario.Step{DrainNode: ordinal} })},
	{3, onNode(func(ordinal *int) scenario.Step { return scenario.Step{CordonNode: ordinal} })},
	{2, onNode(func(ordinal *int) scenario.Step { return scenario.Step{TaintNode: ordinal} })},
	{2, onNode(func(ordinal *int) scenario.Step { return scenario.Step{RelabelNode: ordinal} })},
	{6, onNode(func(ordinal *int) scenario.Step { return scenario.Step{LoseNode: ordinal} })},
	{1, onNode(func(ordinal *int) scenario.Step { return scenario.Step{DeleteNode: ordinal} })},
	{30, drainAndUpdate},
	{2, addNode},
	{2, mendNode},
}

func onNode(step func(ordinal *int) scenario.Step) func(*draft) []scenario.Step {
	return func(d *draft) []scenario.Step {
		if d.Scenario.Nodes == nil {
			return nil
		}
		return onPod(step)(d)
	}
}

// drainAndUpdate has an update come while a drained pod is still stopping, and so uses up the budget. Single moves seldom meet that moment.
func drainAndUpdate(d *draft) []scenario.Step {
	state := d.state()
	if d.Scenario.Nodes == nil || d.Scenario.Workload.StopSeconds == nil || state.Replicas < 2 || d.last().Expect != scenario.Converged {
		return nil
	}
	// An update begins with the last pod, so that one would go anyway.
	ordinal := state.StartOrdinal + d.random.IntN(state.Replicas-1)
	return append([]scenario.Step{{DrainNode: &ordinal}, {Wait: "1s"}}, apply(d.next())...)
}

func addNode(d *draft) []scenario.Step {
	if d.Scenario.Nodes == nil || d.Scenario.MostNodes() >= MostNodes {
		return nil
	}
	return []scenario.Step{{AddNode: true}}
}

// mendNode undoes the latest trouble that lasts.
func mendNode(d *draft) []scenario.Step {
	for _, step := range slices.Backward(d.Scenario.Steps) {
		var mend []scenario.Step
		switch step.NodeAct() {
		case stepapi.Lose:
			mend = []scenario.Step{{RestoreNode: step.LoseNode}}
		case stepapi.Drain, stepapi.Cordon, stepapi.Taint, stepapi.Relabel:
			mend = []scenario.Step{{UncordonNode: cmp.Or(step.DrainNode, step.CordonNode, step.TaintNode, step.RelabelNode)}}
		}
		if mend != nil && new(*d).add(mend) {
			return mend
		}
	}
	return nil
}
