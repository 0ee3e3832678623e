package check

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/enforcer"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// shape is all that a trial knows of a workload, apart from its name. So two workloads with one shape have the same
// results, and no variable, argument or annotation, any of which may be secret, gets into a case.
type shape struct {
	kind string
	mode scenario.Mode
	// parallel is a StatefulSet's policy, which the mode does not always tell.
	parallel, bare                                     bool
	replicas, partition, startOrdinal, minReadySeconds int
	maxUnavailable, maxSurge                           intstr.IntOrString
	claims, deletesClaims                              bool
	// placement needs nodes.
	placement scenario.Placement
	nodes     int
	// kept is the minAvailable of its disruption budget.
	kept           int
	spreadsCrashes bool
	enforcer       enforcer.Policy
	// initContainer and sidecar matter only to the policy never-started.
	initContainer, sidecar bool
}

// normalized drops what makes no difference to this shape, so that more shapes are equal.
func (s shape) normalized() shape {
	if s.enforcer != enforcer.NeverStarted {
		s.initContainer, s.sidecar = false, false
	}
	return s
}

// base names the built-in target that a shape is made from.
func (s shape) base() string {
	switch {
	case s.kind == deployment:
		return "deployment"
	case s.kind == daemonSet:
		return "daemonset"
	case s.mode == scenario.Recreate:
		return "statefulset-recreate"
	case s.enforcer != "":
		return "enforcer"
	}
	return "statefulset"
}

func (s shape) settings() scenario.Settings {
	settings := scenario.Settings{
		Replicas: &s.replicas, Storage: &s.claims, MinReadySeconds: &s.minReadySeconds, Partition: &s.partition, StartOrdinal: &s.startOrdinal,
		BareStrategy: &s.bare, Sidecar: &s.sidecar,
	}
	if s.mode.Rolls() && !s.bare {
		settings.MaxUnavailable = &s.maxUnavailable
	}
	if s.mode.Rolls() && s.kind != statefulSet {
		settings.MaxSurge = &s.maxSurge
	}
	if s.placement != "" {
		settings.Placement = &s.placement
	}
	return settings
}

// target describes a workload of this shape in the same format as any other target.
func (s shape) target(name, workload string, catalog *plan.Catalog) (*target.Target, error) {
	t, err := catalog.Loader().Load(s.base())
	if err != nil {
		return nil, err
	}
	t.Name, t.Description, t.Features, t.KnownGaps = name, "Your "+s.kind+" "+workload+".", nil, nil
	mode := t.Modes[s.mode]
	// The shape's spread only stands in for the workload's own, whose skew, zones and matchLabelKeys decide whether it lasts.
	mode.Drops = []scenario.Invariant{scenario.Spread}
	t.Modes, t.Quiet = map[scenario.Mode]target.Mode{s.mode: mode}, &metav1.Duration{Duration: 2 * time.Second}
	set := func(path fieldpath.Path, value any) { err = errors.Join(err, path.Set(t.Workload.Object, value)) }
	set("metadata.name", workload)
	if s.parallel {
		set("spec.podManagementPolicy", "Parallel")
	}
	if s.deletesClaims {
		set("spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Delete")
	}
	if s.initContainer {
		set("spec.template.spec.initContainers", []any{map[string]any{"name": "init", "image": app.Images()[0], "command": []any{"true"}}})
	}
	if s.enforcer != "" {
		t.Quiet.Duration *= 2
		set("metadata.annotations", map[string]any{enforcer.PolicyAnnotation: string(s.enforcer), enforcer.UnreadyForAnnotation: "1s"})
	}
	if s.kept > 0 {
		t.Workload.Objects = append(t.Workload.Objects, scenario.Object{
			"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": map[string]any{"name": workload},
			"spec": map[string]any{"minAvailable": int64(s.kept), "selector": fieldpath.Path("spec.selector").Get(t.Workload.Object)},
		})
	}
	return t, err
}
