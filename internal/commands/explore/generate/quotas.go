package generate

import (
	"slices"
	"strconv"

	"github.com/rollcall/rollcall/framework/scenario"
)

var resourceQuota = scenario.ObjectName{Kind: "ResourceQuota", Name: "pods"}

// ample is a quota that keeps no pod of a generated workload out.
const ample = 100

func podQuota(pods int) []scenario.Step {
	quota := object(resourceQuota)
	quota["spec"] = map[string]any{"hard": map[string]any{"pods": strconv.Itoa(pods)}}
	return []scenario.Step{{Create: quota}}
}

func limitPods(d *draft) []scenario.Step {
	if d.refusal() >= 0 {
		return nil
	}
	return podQuota(d.random.IntN(d.state().Replicas + 1))
}

func refusePods(d *draft) []scenario.Step {
	if d.refusal() >= 0 {
		return nil
	}
	return []scenario.Step{{RefusePods: true}}
}

// refusal returns the index of the step since which a quota or a webhook may be refusing pods, or -1.
func (d *draft) refusal() int {
	for i, step := range slices.Backward(d.Scenario.Steps) {
		switch {
		case step.RefusePods, step.Create.Name() == resourceQuota:
			return i
		case step.AdmitPods, step.Update.Name() == resourceQuota:
			return -1
		}
	}
	return -1
}

func (d *draft) appliedWhileRefused() bool {
	since := d.refusal()
	return since >= 0 && slices.ContainsFunc(d.Scenario.Steps[since:], func(step scenario.Step) bool { return step.Apply != nil })
}

// whileRefused proposes the steps only while the controller's pods may be refused.
func whileRefused(steps func(*draft) []scenario.Step) func(*draft) []scenario.Step {
	return func(d *draft) []scenario.Step {
		if d.refusal() < 0 || d.last().Apply == nil {
			return nil
		}
		return steps(d)
	}
}

func endRefusal(d *draft) []scenario.Step {
	switch since := d.refusal(); {
	case since < 0:
		return nil
	case d.Scenario.Steps[since].RefusePods:
		return []scenario.Step{{AdmitPods: true}}
	}
	return []scenario.Step{{Update: podQuota(ample)[0].Create}}
}

func setQuota(d *draft) []scenario.Step {
	return []scenario.Step{{SetQuota: new(d.random.IntN(mostReplicas + 1))}}
}

func liftQueueQuota(d *draft) []scenario.Step {
	for _, step := range slices.Backward(d.Scenario.Steps) {
		if step.SetQuota != nil && *step.SetQuota < d.state().Replicas {
			return []scenario.Step{{SetQuota: new(oneOf(d, d.state().Replicas, ample))}}
		} else if step.SetQuota != nil {
			break
		}
	}
	return nil
}
