package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// scene is the view, for a step that waits for a condition of its own.
type scene struct{ view *view }

func (s scene) Sets() int { return s.view.shape.sets() }

func (s scene) Replicas(match func(stepapi.Pod) bool) int {
	latest := s.view.spec
	return s.view.wholeReplicas(func(p *pod) bool {
		seen := p.ForStep(latest.Revision)
		seen.Available = s.view.available(p)
		return match(seen)
	})
}

func (s scene) ConditionStatus(kind string) string { return s.view.world.conditions[kind] }
func (s scene) Revisions() int                     { return s.view.world.revisions }

func (v *view) meets(step *scenario.Step) bool {
	holds, _ := step.Condition()(scene{v})
	return holds
}

func (v *view) obstacleToCondition(step *scenario.Step) (*pod, string) {
	_, standing := step.Condition()(scene{v})
	short := fmt.Sprintf("At the step %q, the workload %s", step, standing)
	if blocker, why := v.obstacle(); blocker != nil {
		return blocker, short + ", and " + why
	}
	return nil, short
}
