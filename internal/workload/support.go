package workload

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/text/plural"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/podfields"
)

const lacksOrdinals = "The scenario needs ordinals, and the target's pods have none."

// Unsupported says what the target lacks that the scenario needs, or returns "".
func (w *Workload) Unsupported() string {
	if w.Scenario.NeedsQueue() && w.Target.Queue == nil {
		return "The scenario needs a queue, and the target has none."
	}
	if _, hasMode := w.Target.Modes[w.Mode]; !hasMode {
		return fmt.Sprintf("The target has none of the scenario's modes (%s).", suggest.Join(w.Scenario.Modes))
	}
	checks := []func() string{
		w.lacksReleases, w.lacksStatus, w.lacksSettings, w.lacksForNodes, w.lacksForSteps, w.lacksImages,
		w.lacksPromises, w.lacksCapacity, w.lacksForInvariants,
	}
	for _, lacks := range checks {
		if lack := lacks(); lack != "" {
			return lack
		}
	}
	return ""
}

func (w *Workload) expects(expectation scenario.Expectation) bool {
	return w.Scenario.HasStep(func(step scenario.Step) bool { return step.Expect == expectation })
}

func (w *Workload) lacksReleases() string {
	t := w.Target
	switch {
	case !w.Scenario.Upgrades():
	case !t.Upgrades() && t.Controller.Runs():
		return "The scenario upgrades the controller, and the target has no upgradeFrom."
	case !t.Upgrades():
		return "The scenario upgrades the controller, and --upgrade-from-kubernetes names no earlier release."
	case w.Scenario.Downgrades() && !t.Upgrade.Reversible:
		return "The scenario downgrades the controller, and the target does not promise that with upgrade.reversible."
	}
	return ""
}

func (w *Workload) lacksStatus() string {
	status := w.Target.Workload.Status
	readsDone := slices.Contains(w.Scenario.Invariants, scenario.Status) || w.expects(scenario.StatusDone)
	switch {
	case readsDone && !status.SaysDone():
		return "The target does not say how its status calls a rollout complete."
	case readsDone && status.ObservedGeneration == "":
		return "The target's status has no observedGeneration, so one that is only late cannot be told from one that is false."
	case w.expects(scenario.StatusReady) && status.ReadyReplicas == "":
		return "The target does not say where its status counts Ready replicas."
	}
	return ""
}

func (w *Workload) lacksSettings() string {
	for _, state := range w.Scenario.States() {
		if lack := w.lacks(state); lack != "" {
			return lack
		}
	}
	return ""
}

var probeFields = []podfields.Field{podfields.Volumes, podfields.VolumeMounts, podfields.ReadinessProbe}

func (w *Workload) lacks(state scenario.State) string {
	api, r := w.Target.Workload, state.Revision
	for _, setting := range w.settings(state) {
		if setting.path == "" && setting.value != setting.defaultValue {
			return fmt.Sprintf("The target's API has no %s.", setting.name)
		}
	}
	needsOrdinals := len(r.Ordinals) > 0 || state.Partition > 0 && !api.Pods.CountedPartition
	switch {
	case r.Name != "" && !api.Replicas.Has(state.Replicas) && !w.deletesWorkload(state):
		return fmt.Sprintf("The scenario needs %s, which is outside the target's workload.replicas.", plural.Of(state.Replicas, "replica"))
	case state.Partition > 0 && !w.Target.Standard(w.Mode).Rolls():
		return fmt.Sprintf("The mode %s has no partition.", w.Mode)
	case state.Storage && claimPath(api.Paths) == "":
		return "The target's API has no claim templates."
	case needsOrdinals && !api.Pods.HasOrdinals():
		return lacksOrdinals
	case api.Pods.ReplicaLabel != "" && len(r.Ordinals) > 0:
		return "The scenario limits a fault to some ordinals, and the target's pods are not named by theirs."
	case state.Sidecar && (!w.exposes(podfields.Containers) || w.imageOnly() && w.ownApplication()):
		return "The scenario adds a container that each revision changes, and here only the application's container can change."
	case state.StopSeconds > 0 && (!w.runsScript() || !w.exposes(podfields.Env)):
		return "The scenario needs pods that are slow to stop, and only Rollcall's application does that on request."
	case state.ReadinessProbe && (!w.runsScript() || len(w.immutable(probeFields)) > 0):
		return "The scenario needs a probe that it can make fail in one pod, which takes Rollcall's application, a volume, and pods that an update replaces."
	}
	return w.lacksFields(r)
}

// deletesWorkload reports whether a state has no replicas only because the scenario has deleted the workload.
func (w *Workload) deletesWorkload(state scenario.State) bool {
	return state.Replicas == 0 && !slices.Contains(w.Scenario.Needs(), scenario.FeatureScaleToZero) && w.first.Replicas > 0
}

func (w *Workload) lacksForInvariants() string {
	for _, invariant := range w.Scenario.Invariants {
		if needs := invariant.Terms().Needs; !w.Target.Has(needs) {
			return fmt.Sprintf("The scenario is about the invariant %s, which needs %s.", invariant, needs)
		}
	}
	return ""
}

func (w *Workload) lacksForSteps() string {
	s := w.Scenario
	meaningless := func(i scenario.Invariant) bool { return i.NeedsOrdinals() && !w.Target.Has(i.Terms().Needs) }
	if s.NeedsOrdinals() && !w.Target.Workload.Pods.HasOrdinals() || slices.ContainsFunc(s.Invariants, meaningless) {
		return lacksOrdinals
	}
	autoscales := func(step scenario.Step) bool { return step.Autoscale != nil }
	if s.HasStep(autoscales) && w.Target.Workload.Object.IsList() {
		return "An autoscaler scales one object, and the target's workload is several."
	}
	if object, lacks := s.LacksRoom(w.groupSize()); lacks {
		return fmt.Sprintf("The scenario's %s has room for one pod to a replica, and here a replica is %d pods.", object, w.groupSize())
	}
	if index, err := s.Impossible(w.Target.Standard(w.Mode), w.Target.Workload.Pods.Identity()); err != nil {
		return fmt.Sprintf("Step %d asks too much of the mode %s: %v.", index+1, w.Mode, err)
	}
	return ""
}

func (w *Workload) lacksImages() string {
	images := map[string]bool{}
	for _, r := range w.revisions {
		_, _, tagged := app.SplitTag(w.imageOf(r))
		switch {
		case r.SameImage && r.image == w.revision(r.Base).image:
			return fmt.Sprintf("The scenario needs a second name for the image %s, and only images of Docker Hub have one.",
				r.image)
		case w.Target.Workload.Paths.ImageTag != "" && !tagged:
			return fmt.Sprintf("The target's API takes an image as a repository and a tag, and %s is not of that form.",
				w.imageOf(r))
		case !w.imageOnly() || !images[r.image] || r.Only != nil:
			// The revision can be told from the others.
		case w.crashesByImage(r.Revision):
			return fmt.Sprintf("Revisions differ only by image here, and the scenario needs more crashing images than the target's %d.",
				len(w.Target.Workload.CrashingImages))
		case breaksImage(r.Fault):
			return fmt.Sprintf("Revisions differ only by image here, and the scenario needs more bad images than the target's %d.",
				len(w.Target.Workload.BadImages))
		default:
			return fmt.Sprintf("Revisions differ only by image here, and the scenario needs more than the %d sound images on hand.",
				len(w.soundImages()))
		}
		images[r.image] = true
	}
	return ""
}

func (w *Workload) lacksPromises() string {
	mode := w.Target.Modes[w.Mode]
	for _, feature := range w.Scenario.Needs() {
		if w.Target.Features != nil && !feature.In(w.Target.Features) {
			return fmt.Sprintf("The target does not declare the feature %s.", feature)
		}
		if feature.In(mode.Lacks) {
			return fmt.Sprintf("The mode %s lacks the feature %s.", w.Mode, feature)
		}
	}
	for _, invariant := range w.Scenario.Invariants {
		if slices.Contains(mode.Drops, invariant) {
			return fmt.Sprintf("The scenario is about the invariant %s, which the mode %s drops.", invariant, w.Mode)
		}
	}
	return ""
}

// MustAccept reports whether the target has promised to accept the apply step with this index,
// so that refusing it is a failure.
func (w *Workload) MustAccept(index int) bool {
	states := w.Scenario.States()
	revision, earlier := states[index].Revision, states[:index]
	applied := slices.ContainsFunc(earlier, func(state scenario.State) bool { return state.Revision.ID() == revision.ID() })
	exists := slices.ContainsFunc(earlier, func(state scenario.State) bool { return state.Revision.Name != "" })
	needs := w.Scenario.StepNeeds(index)
	if !exists && w.hasClaims(states[index]) {
		needs = append(needs, scenario.FeatureStorage)
	}
	switch {
	case !applied && (revision.Fault != "" || revision.Only != nil):
		// To keep a faulty template out is sound, and no feature says which single fields may change.
		return false
	case len(needs) > 0 && w.Target.Features != nil:
		return true
	}
	// With no feature at stake, any workload can be updated, and can go back to a template that it has had.
	needs = slices.DeleteFunc(needs, func(feature scenario.Feature) bool {
		return applied && (feature == scenario.FeatureResourceChanges || feature == scenario.FeaturePodSpecChanges)
	})
	return len(needs) == 0 && exists
}
