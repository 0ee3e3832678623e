package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
	"github.com/rollcall/rollcall/internal/workload/predicate"
)

// Status reads what the workload says about itself.
func (w *Workload) Status(object *unstructured.Unstructured) timeline.Workload {
	api := w.Target.Workload.Status
	status := timeline.Workload{
		Version:            version(object),
		Generation:         object.GetGeneration(),
		ObservedGeneration: count(api.ObservedGeneration, object),
	}
	if replicas, isNumber := w.Target.Workload.Paths.Replicas.Get(object.Object).(int64); isNumber {
		status.Replicas = timeline.Count{Known: true, Value: int(replicas)}
	}
	if w.expects(scenario.StatusReady) {
		status.Ready = int(count(api.ReadyReplicas, object))
	}
	status.Done = api.SaysDone() && (api.ObservedGeneration == "" || status.ObservedGeneration >= status.Generation)
	for _, test := range []statusTest{pairsHold, conditionsHold, expressionHolds} {
		holds, lacks := test(api, object)
		status.Done = status.Done && holds
		if w.expects(scenario.StatusDone) {
			status.Lacks = cmp.Or(status.Lacks, lacks)
		}
	}
	if promote := w.Target.Workload.Promote; promote != nil {
		var err error
		if status.Paused, err = predicate.Holds(promote.When, object.Object); err != nil {
			status.PauseFault = err.Error()
		}
	}
	return status
}

// Conditions reads those of the workload's status.
func Conditions(object *unstructured.Unstructured) (conditions []timeline.Condition) {
	items, _ := fieldpath.Path("status.conditions").Get(object.Object).([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		kind, _ := fields["type"].(string)
		status, _ := fields["status"].(string)
		reason, _ := fields["reason"].(string)
		conditions = append(conditions, timeline.Condition{Type: kind, Status: status, Reason: reason})
	}
	return conditions
}

// statusTest is one of the ways in which a target says that its rollout is complete.
// lacks names what it reads and the status does not have.
type statusTest func(target.Status, *unstructured.Unstructured) (holds bool, lacks string)

// number reads a count or a generation, which some APIs keep as a string.
func number(value any) int64 {
	n, _ := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	return n
}

func pairsHold(api target.Status, object *unstructured.Unstructured) (holds bool, lacks string) {
	holds = true
	for _, left := range slices.Sorted(maps.Keys(api.Done)) {
		right := api.Done[left]
		got, wanted := left.Get(object.Object), right.Get(object.Object)
		if target.IsLiteral(right) {
			wanted = string(right)
		}
		// APIs leave out a count of 0, and a flag that is off.
		text := func(value any) string {
			if value == nil || fmt.Sprint(value) == "false" {
				return "0"
			}
			return fmt.Sprint(value)
		}
		if text(got) == text(wanted) {
			continue
		}
		holds = false
		switch {
		case got == nil:
			lacks = string(left)
		case wanted == nil:
			lacks = string(right)
		case target.IsLiteral(right):
			lacks = fmt.Sprintf("%s of %s (it is %v)", left, right, got)
		}
	}
	return holds, lacks
}

// conditionsHold disregards a condition that says that it is about an earlier generation.
func conditionsHold(api target.Status, object *unstructured.Unstructured) (holds bool, lacks string) {
	holds = true
	for _, kind := range slices.Sorted(maps.Keys(api.Conditions)) {
		condition, found := fieldpath.Path("status.conditions[type=" + kind + "]").Get(object.Object).(map[string]any)
		if !found {
			lacks = "condition " + kind
		}
		stale := condition["observedGeneration"] != nil && number(condition["observedGeneration"]) < object.GetGeneration()
		holds = holds && condition["status"] == api.Conditions[kind] && !stale
	}
	return holds, lacks
}

func expressionHolds(api target.Status, object *unstructured.Unstructured) (holds bool, lacks string) {
	if api.Expression == "" {
		return true, ""
	}
	holds, err := predicate.Holds(api.Expression, object.Object)
	if err != nil {
		return false, fmt.Sprintf("value for the expression (%v)", err)
	}
	return holds, ""
}
