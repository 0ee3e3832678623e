package workload

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

// NodeNeeds are the nodes that a case needs from the cluster's pool.
type NodeNeeds struct {
	// Initial is how many it starts with, Max how many it uses in all, and Zones how many zones they are spread over.
	Initial, Max, Zones int
	// Exclusive says that it may change them, so no other case can use them meanwhile.
	Exclusive bool
}

// NodeNeeds returns the nodes that the case needs. Max is 0 if it needs none.
func (w *Workload) NodeNeeds() NodeNeeds {
	switch nodes := w.Scenario.Nodes; {
	case nodes != nil:
		return NodeNeeds{Initial: nodes.Count, Max: w.Scenario.MostNodes(), Zones: max(nodes.Zones, 1), Exclusive: true}
	case w.usesNodePool():
		return NodeNeeds{Initial: w.first.Replicas, Max: w.first.Replicas, Zones: 1}
	}
	return NodeNeeds{}
}

func (w *Workload) perNode() bool { return w.Target.Workload.Pods.PerNode }

func (w *Workload) usesNodePool() bool {
	return w.Scenario.Nodes != nil || w.perNode() && !w.options.AnyNode
}

// storageClass returns the class of the case's claims, or "" for the cluster's default.
func (w *Workload) storageClass() string {
	if w.usesNodePool() && w.options.ZonalClass != "" {
		return w.options.ZonalClass
	}
	return w.options.StorageClass
}

// podSelector selects the workload's pods. The scheduler's spread takes an empty selector to match none.
func (w *Workload) podSelector() *metav1.LabelSelector {
	if own, err := metav1.ParseToLabelSelector(w.Target.Workload.Pods.Selector); err == nil && !w.selector.Empty() {
		return own
	}
	everyPod := metav1.LabelSelectorRequirement{Key: "rollcall.test/stranger", Operator: metav1.LabelSelectorOpDoesNotExist}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{everyPod}}
}

// addPlacement keeps the pod to the case's nodes, and gives it the scenario's rules on them.
func (w *Workload) addPlacement(pod *corev1.PodSpec) {
	if !w.usesNodePool() {
		return
	}
	pod.NodeSelector = labels.Merge(pod.NodeSelector, labels.Set{app.PoolLabel(w.Namespace): "true"})
	pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: app.PoolTaint, Operator: corev1.TolerationOpExists})
	if after := w.first.EvictAfterSeconds; after != nil {
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{
			Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists,
			Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(*after)),
		})
	}
	var sameSet []string
	if label := w.Target.Workload.Pods.SetLabel; label != "" {
		sameSet = []string{label}
	}
	switch w.first.Placement {
	case scenario.OnePerNode:
		if pod.Affinity == nil {
			pod.Affinity = &corev1.Affinity{}
		}
		term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: w.podSelector(), MatchLabelKeys: sameSet}
		pod.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
		}
	case scenario.SpreadOverZones:
		pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1,
			WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: w.podSelector(), MatchLabelKeys: sameSet,
		}}
	}
}

// placementFields returns the fields that addPlacement writes.
func (w *Workload) placementFields() (fields []podfields.Field) {
	if w.usesNodePool() {
		fields = []podfields.Field{podfields.NodeSelector, podfields.Tolerations}
	}
	switch w.first.Placement {
	case scenario.OnePerNode:
		fields = append(fields, podfields.Affinity)
	case scenario.SpreadOverZones:
		fields = append(fields, podfields.Spread)
	}
	return fields
}

// disruptionBudget returns the scenario's PodDisruptionBudget. One covers all the sets.
func (w *Workload) disruptionBudget() (*unstructured.Unstructured, error) {
	wanted := w.first.DisruptionBudget
	spec := policyv1.PodDisruptionBudgetSpec{Selector: w.podSelector(), MinAvailable: new(intstr.FromInt(w.PodsIn(wanted.MinAvailable)))}
	if wanted.AlwaysEvictsUnready {
		spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	budget := scenario.Object{
		"apiVersion": "policy/v1",
		"kind":       "PodDisruptionBudget",
		"metadata":   map[string]any{"name": "rollcall"},
		"spec":       fields,
	}
	return w.InNamespace(budget), err
}

func (w *Workload) lacksForNodes() string {
	pods := w.Target.Workload.Pods
	if missing := slices.DeleteFunc(w.placementFields(), w.exposes); len(missing) > 0 {
		return fmt.Sprintf("The target has no path for what keeps pods to the scenario's nodes: %s.", suggest.Join(missing))
	}
	scaling := []scenario.Feature{scenario.FeatureScaling, scenario.FeatureScaleToZero}
	scales := slices.ContainsFunc(w.Scenario.Needs(), func(needed scenario.Feature) bool { return needed.In(scaling) })
	switch {
	case w.usesNodePool() && pods.Size > 1:
		return "The scenario's nodes are for one pod to a replica."
	case w.usesNodePool() && pods.Sets > 1 && (pods.SetLabel == "" || pods.SharedBudget):
		return "The scenario's nodes need sets that each have a budget of their own, and workload.pods.setLabel to tell them apart."
	case w.usesNodePool() && w.Target.Promises(w.Mode, scenario.OneSetAtATime) && w.Scenario.HasStep(expectsPartialRollout):
		return "The scenario expects progress while a node has taken a pod from every set, and the mode updates one set at a time."
	case w.Scenario.Nodes != nil && w.Target.Client != nil:
		return "The scenario moves pods between nodes, and a volume on those nodes would not bring the application's data along."
	case !pods.PerNode:
		return ""
	case w.Scenario.Injects(scenario.UnmatchedSelector):
		return "A workload with a pod on each node rightly has no pod once its selector matches no node."
	case w.first.Replicas == 0, scales:
		return "A workload with a pod on each node has no replicas to change."
	case w.NodeNeeds().Max > scenario.MaxNodes:
		return fmt.Sprintf("Each replica would be a node, and a case can have at most %d.", scenario.MaxNodes)
	case w.Scenario.FillsNode():
		return "The scenario has its pods compete for one node, and here each has a node of its own."
	}
	for _, state := range w.Scenario.States() {
		surges := state.MaxSurge != nil && !slices.Contains([]string{"0", "0%"}, state.MaxSurge.String())
		switch {
		case surges && state.Budget() > 0:
			return "A workload with a pod on each node takes a maxSurge only beside a maxUnavailable of 0."
		case surges && state.Placement != "", state.Placement == scenario.SpreadOverZones:
			return "A workload with a pod on each node has no choice of where its pods go."
		}
	}
	return ""
}

func expectsPartialRollout(step scenario.Step) bool { return step.ExpectRollout != nil }

// nodeOf returns the node that a pod is bound to or, if it is made for one node, that one.
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// ReadNode reads a node.
func ReadNode(node *corev1.Node) timeline.Node {
	n := timeline.Node{Name: node.Name, Zone: node.Labels[corev1.LabelTopologyZone], Cordoned: node.Spec.Unschedulable}
	n.Unready = !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	n.Relabelled = app.Relabelled(node)
	for _, taint := range node.Spec.Taints {
		switch taint.Key {
		case app.ClosedTaint:
			n.Tainted = true
		case corev1.TaintNodeUnschedulable:
			n.Cordoned = true
		case corev1.TaintNodeUnreachable:
			n.Unready = true
			n.Unreachable = n.Unreachable || taint.Effect == corev1.TaintEffectNoExecute
		case corev1.TaintNodeNotReady:
			n.Unready = true
		}
	}
	return n
}
