package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/enforcer"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
)

// Larger values would make a check slower, and change no verdict.
const (
	mostReplicas        = 10
	mostMinReadySeconds = 2
)

// edition is the one whose scenarios a check tries and whose rules decide it, so that a newer Rollcall fails no set that passed.
const edition = 1

// Subject is a user's StatefulSet, reduced to what bears on a rollout.
type Subject struct {
	name, namespace string
	set             *appsv1.StatefulSet
	standIns        standIns
	// notes say how the trial differs from the manifest, and what is risky in it.
	notes  []string
	errorf func(format string, args ...any) error
}

func newSubject(original *appsv1.StatefulSet) *Subject {
	s := &Subject{name: original.Name, namespace: original.Namespace}
	spec := original.Spec.DeepCopy()
	s.set = &appsv1.StatefulSet{
		TypeMeta:   original.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Name: original.Name, Annotations: map[string]string{}},
		Spec:       *spec,
	}
	s.set.Spec.Template = corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: spec.Template.Labels},
		Spec:       s.standIns.pod(&spec.Template.Spec, spec.VolumeClaimTemplates),
	}
	for i, claim := range spec.VolumeClaimTemplates {
		s.set.Spec.VolumeClaimTemplates[i] = s.standIns.claim(claim)
	}
	note := func(format string, args ...any) { s.notes = append(s.notes, fmt.Sprintf(format, args...)) }
	note("Its images are taken to be sound, and its probes to pass.")
	if len(s.standIns.said) > 0 {
		note("Stood in for: %s.", strings.Join(s.standIns.said, ", "))
	}

	replicas := *cmp.Or(spec.Replicas, new(int32(1)))
	if s.set.Spec.Replicas = new(min(max(replicas, 1), mostReplicas)); *s.set.Spec.Replicas != replicas {
		note("Tried with %d replicas, not %d.", *s.set.Spec.Replicas, replicas)
	}
	if spec.MinReadySeconds > mostMinReadySeconds {
		s.set.Spec.MinReadySeconds = mostMinReadySeconds
		note("Tried with minReadySeconds of %d, not %d.", mostMinReadySeconds, spec.MinReadySeconds)
	}
	if update := spec.UpdateStrategy.RollingUpdate; update != nil && update.Partition != nil && *update.Partition > 0 {
		note("Tried with the partition at 0, not %d, as it is when a rollout goes on to every pod.", *update.Partition)
	}
	if policy := original.Annotations[enforcer.PolicyAnnotation]; policy != "" && s.mode().Rolls() {
		s.set.Annotations[enforcer.PolicyAnnotation] = policy
		note("It opts in to the enforcer, so the enforcer runs beside it, with a short wait for unready pods.")
	}
	if s.mode() == scenario.OnDelete {
		note("Warning: under OnDelete no update or rollback reaches a pod until someone deletes it, so recovery is not tried.")
	}
	if hasBareStrategy(s.set) {
		note("Warning: its updateStrategy has a type and no rollingUpdate, so a deleted pod can come back on the old revision. " +
			"Add rollingUpdate: {partition: 0}, which restarts no pod.")
	}
	for _, container := range spec.Template.Spec.Containers {
		if container.ReadinessProbe == nil {
			note("Warning: the container %s has no readiness probe. If a revision crashes, its pod is Ready at each start, "+
				"so the rollout can move on and spread it to every pod. Add a probe, or minReadySeconds.", container.Name)
		}
	}
	return s
}

// hasBareStrategy reports whether the set has `updateStrategy: {type: RollingUpdate}`, which does not behave as the default does.
func hasBareStrategy(set *appsv1.StatefulSet) bool {
	return set.Spec.UpdateStrategy == appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType}
}

func (s *Subject) mode() scenario.Mode {
	switch {
	case s.set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		return scenario.OnDelete
	case s.set.Spec.UpdateStrategy.Type == recreate:
		return scenario.Recreate
	case s.set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement:
		return scenario.Parallel
	}
	return scenario.Ordered
}

// cases returns each scenario that suits the set, with the set's own settings.
func (s *Subject) cases(name string, scenarios []*scenario.Scenario, catalog *plan.Catalog) ([]plan.Case, error) {
	t, err := s.target(name, catalog)
	if err != nil {
		return nil, err
	}
	spec := s.set.Spec
	own := scenario.Settings{
		Replicas: new(int(*spec.Replicas)), Storage: new(len(spec.VolumeClaimTemplates) > 0), MinReadySeconds: new(int(spec.MinReadySeconds)),
	}
	if spec.UpdateStrategy.RollingUpdate != nil {
		own.MaxUnavailable = spec.UpdateStrategy.RollingUpdate.MaxUnavailable
	}
	if spec.Ordinals != nil {
		own.StartOrdinal = new(int(spec.Ordinals.Start))
	}
	var cases []plan.Case
	for _, one := range scenarios {
		if newer := one.File == "" && one.Since > edition; !newer && slices.Contains(one.Modes, s.mode()) {
			if adapted := adapt(one, own); adapted != nil {
				cases = append(cases, plan.Case{Target: t, Scenario: adapted, Mode: s.mode()})
			}
		}
	}
	return cases, nil
}

// adapt gives a scenario the user's settings. It returns nil for one that is about settings of its own, or about the controller.
func adapt(original *scenario.Scenario, own scenario.Settings) *scenario.Scenario {
	preset := scenario.DefaultState()
	preset.Replicas = original.States()[0].Replicas
	varies := slices.ContainsFunc(original.States(), func(state scenario.State) bool {
		return state.Replicas != preset.Replicas || state.Replicas < 2 || state.MaxUnavailable != preset.MaxUnavailable || state.Partition+state.MinReadySeconds+state.StartOrdinal > 0
	})
	if varies || original.NeedsQueue() || original.Restarts() || len(original.Invariants) > 0 {
		return nil
	}
	adapted := *original
	adapted.Workload, adapted.Steps = own, nil
	first, replicas := *cmp.Or(own.StartOrdinal, new(0)), *own.Replicas
	// The scenario's last pod becomes the set's last, and its first the set's first.
	place := func(ordinal *int) *int {
		if ordinal == nil {
			return nil
		}
		return new(first + *ordinal*(replicas-1)/(preset.Replicas-1))
	}
	for _, step := range original.Steps {
		if step.DeletePod != nil && slices.Contains(original.Modes, scenario.OnDelete) {
			// Under OnDelete every pod has to be deleted, however many there are.
			for ordinal := first; *step.DeletePod == 0 && ordinal < first+replicas; ordinal++ {
				adapted.Steps = append(adapted.Steps, scenario.Step{DeletePod: new(ordinal)}, scenario.Step{Expect: scenario.Settled})
			}
			continue
		}
		step.DeletePod, step.EvictPod, step.EndPod = place(step.DeletePod), place(step.EvictPod), place(step.EndPod)
		if step.Apply != nil && len(step.Apply.Ordinals) > 0 {
			step.Apply = new(*step.Apply)
			step.Apply.Ordinals = []int{*place(&step.Apply.Ordinals[0])}
		}
		adapted.Steps = append(adapted.Steps, step)
	}
	return &adapted
}

// target describes the set in the same format as any other target.
func (s *Subject) target(name string, catalog *plan.Catalog) (*target.Target, error) {
	base, set := "statefulset", s.set.DeepCopy()
	quiet := 2 * time.Second
	switch {
	case set.Annotations[enforcer.PolicyAnnotation] != "":
		base, quiet = "enforcer", 4*time.Second
		set.Annotations[enforcer.UnreadyForAnnotation] = "1s"
	case s.mode() == scenario.Recreate:
		base = "statefulset-recreate"
	}
	t, err := catalog.Loader().Load(base)
	if err != nil {
		return nil, err
	}
	t.Name, t.Description, t.KnownGaps, t.Quiet = name, "Your StatefulSet "+s.name+".", nil, &metav1.Duration{Duration: quiet}
	t.Catalogue, t.Features = edition, nil
	if hasBareStrategy(set) {
		// Writing either would add the block.
		t.Workload.Paths.MaxUnavailable, t.Workload.Paths.Partition = "", ""
	}
	t.Modes = map[scenario.Mode]target.Mode{s.mode(): {}}
	t.Workload.Images = []string{set.Spec.Template.Spec.Containers[0].Image}
	if t.Workload.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(set); err != nil {
		return nil, err
	}
	delete(t.Workload.Object, "status")
	for _, standIn := range s.standIns.objects {
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(standIn)
		if err != nil {
			return nil, err
		}
		t.Workload.Objects = append(t.Workload.Objects, object)
	}
	return t, nil
}
