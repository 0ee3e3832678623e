package scenario

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/app"
)

// Fault is something wrong with a revision's pod template.
type Fault string

// The faults. Each has a row in the table below, which is all that defines it.
const (
	BadImage            Fault = "bad-image"
	Unschedulable       Fault = "unschedulable"
	Oversized           Fault = "oversized"
	UnmatchedSelector   Fault = "unmatched-node-selector"
	MissingSecret       Fault = "missing-secret"
	MissingSecretVolume Fault = "missing-secret-volume"
	MissingConfigMap    Fault = "missing-configmap"
	MissingClaim        Fault = "missing-claim"
	Crashloop           Fault = "crashloop"
	CrashWithoutProbe   Fault = "crash-without-probe"
	FailingReadiness    Fault = "failing-readiness-probe"
	FailingInit         Fault = "failing-init-container"
	ForbiddenSysctl     Fault = "forbidden-sysctl"
)

// TurnedUnready is the fault of a pod that the step unreadyPod has acted on. No revision can have it.
const TurnedUnready Fault = "turned-unready"

// faultDefinition is all that Rollcall knows of a fault.
type faultDefinition struct {
	name Fault
	// inject holds the ways to put the fault into a pod. A target gets the first whose fields its API has.
	inject  []app.Injection
	symptom app.Symptom
	// equivalents take the place of inject where the real application has to keep running.
	equivalents []app.Equivalent
	// effect is what the model takes it to do. The zero value is a pod that is scheduled and never Ready.
	effect model.Effect
	// missing is the object whose creation cures the fault.
	missing ObjectName
	// perPod says that the fault is the application's own behaviour, and fillsNode that it uses up a scarce resource.
	perPod, fillsNode bool
	// feature is what a target must support to take the fault into a workload that exists, or out of it.
	feature Feature
}

const (
	scratchClaim = "app-scratch"
	noSuchNode   = "rollcall/no-such-node"
)

var (
	secret    = corev1.LocalObjectReference{Name: "app-secret"}
	configMap = corev1.LocalObjectReference{Name: "app-config"}
)

var faults = []faultDefinition{{
	name:    BadImage,
	inject:  []app.Injection{func(p *app.Pod) { p.Container().Image = p.BadImage }},
	symptom: app.Waits("ErrImagePull", "ImagePullBackOff"),
}, {
	name:    Unschedulable,
	inject:  []app.Injection{func(p *app.Pod) { p.Request(corev1.ResourceMemory, "1Pi") }},
	symptom: app.FitsNoNode(),
	effect:  model.Pends,
	feature: FeatureResourceChanges,
}, {
	name:      Oversized,
	inject:    []app.Injection{func(p *app.Pod) { p.Request(p.ScarceResource, "1") }},
	symptom:   app.FitsNoNode().Unless(func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }),
	effect:    model.Starves,
	feature:   FeatureResourceChanges,
	fillsNode: true,
}, {
	name: UnmatchedSelector,
	inject: []app.Injection{
		func(p *app.Pod) {
			p.Spec.NodeSelector = labels.Merge(p.Spec.NodeSelector, labels.Set{noSuchNode: "true"})
		},
		func(p *app.Pod) { p.RequireNodeLabel(noSuchNode) },
	},
	symptom: app.FitsNoNode(),
	effect:  model.Pends,
	feature: FeaturePodSpecChanges,
}, {
	name: MissingSecret,
	inject: []app.Injection{
		func(p *app.Pod) {
			p.ReadAll(corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: secret}})
		},
		func(p *app.Pod) {
			p.ReadOne(corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: secret, Key: "rollcall"}})
		},
	},
	symptom: app.Waits("CreateContainerConfigError"),
	missing: ObjectName{Kind: "Secret", Name: secret.Name},
}, {
	name: MissingSecretVolume,
	// A kubelet ignores a volume that no container mounts.
	inject: []app.Injection{func(p *app.Pod) {
		p.Mount(corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}})
	}},
	symptom: app.Symptom{Event: "FailedMount"},
	missing: ObjectName{Kind: "Secret", Name: secret.Name},
}, {
	name: MissingConfigMap,
	inject: []app.Injection{
		func(p *app.Pod) {
			p.ReadAll(corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: configMap}})
		},
		func(p *app.Pod) {
			p.ReadOne(corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: configMap, Key: "rollcall"}})
		},
	},
	symptom: app.Waits("CreateContainerConfigError"),
	missing: ObjectName{Kind: "ConfigMap", Name: configMap.Name},
}, {
	name: MissingClaim,
	inject: []app.Injection{
		func(p *app.Pod) { p.Mount(app.Claim(scratchClaim)) },
		// The scheduler looks for every claim, mounted or not.
		func(p *app.Pod) { p.AddVolume(app.Claim(scratchClaim)) },
	},
	symptom: app.FitsNoNode(),
	effect:  model.Pends,
	missing: ObjectName{Kind: "PersistentVolumeClaim", Name: scratchClaim},
}, {
	name: Crashloop,
	// Without a probe, a crashing container is Ready for a moment at each start.
	inject:  []app.Injection{func(p *app.Pod) { p.Misbehave(app.Crash); p.Probe() }},
	symptom: app.Exits(1),
	equivalents: []app.Equivalent{
		{Symptom: app.Fails()},
		{Inject: (*app.Pod).CrashAtStart, Symptom: app.InitExits(1), ForOrdinals: true},
	},
	perPod: true,
}, {
	name:    CrashWithoutProbe,
	inject:  []app.Injection{func(p *app.Pod) { p.Misbehave(app.CrashLate) }},
	symptom: app.Exits(1),
	effect:  model.Flickers,
	perPod:  true,
}, {
	name:        FailingReadiness,
	inject:      []app.Injection{func(p *app.Pod) { p.Misbehave(app.NeverListens); p.Probe() }},
	symptom:     app.Symptom{Event: "Unhealthy"},
	equivalents: []app.Equivalent{{Inject: (*app.Pod).ProbeWrongPort, Symptom: app.Symptom{Event: "Unhealthy"}}},
	perPod:      true,
}, {
	name: FailingInit,
	inject: []app.Injection{func(p *app.Pod) {
		p.Spec.InitContainers = append(p.Spec.InitContainers, app.IdleContainer("rollcall-init", p.StockImage, app.Crash))
	}},
	symptom: app.InitExits(1),
	feature: FeaturePodSpecChanges,
}, {
	name:    ForbiddenSysctl,
	inject:  []app.Injection{(*app.Pod).SetForbiddenSysctl},
	symptom: app.Rejected(app.SysctlForbidden),
	effect:  model.Rejected,
	feature: FeaturePodSpecChanges,
}}

// definition returns the zero value for no fault, and for one that only a later Rollcall knows.
func (f Fault) definition() faultDefinition {
	if i := slices.IndexFunc(faults, func(d faultDefinition) bool { return d.name == f }); i >= 0 {
		return faults[i]
	}
	return faultDefinition{}
}

// Faults lists the faults.
func Faults() []Fault {
	names := make([]Fault, len(faults))
	for i, fault := range faults {
		names[i] = fault.name
	}
	return names
}

// Injections returns the ways to put the fault into a pod, the best first.
func (f Fault) Injections() []app.Injection { return slices.Clone(f.definition().inject) }

// Equivalents returns the ways to give a real application the fault.
func (f Fault) Equivalents() []app.Equivalent { return slices.Clone(f.definition().equivalents) }

// Symptom returns how a pod shows the fault.
func (f Fault) Symptom() app.Symptom { return f.definition().symptom }

// Missing returns the object whose absence is the fault. Creating it cures the fault.
func (f Fault) Missing() (ObjectName, bool) {
	missing := f.definition().missing
	return missing, missing != ObjectName{}
}

// PerPod reports whether the fault can be limited to some ordinals. All pods
// share one template, so only the application's own behaviour can differ.
func (f Fault) PerPod() bool { return f.definition().perPod }

// FillsNode reports whether the fault needs a node that has too little of a resource.
func (f Fault) FillsNode() bool { return f.definition().fillsNode }
