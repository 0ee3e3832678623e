package scenario

// Fault is something wrong with a revision's pod template.
type Fault string

// The faults. docs/scenario-files.md gives each one's cause and symptom.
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
)

// Faults lists the faults.
func Faults() []Fault {
	return []Fault{
		BadImage, Unschedulable, Oversized, UnmatchedSelector,
		MissingSecret, MissingSecretVolume, MissingConfigMap, MissingClaim,
		Crashloop, CrashWithoutProbe, FailingReadiness, FailingInit,
	}
}

// Missing returns the object whose absence is the fault. Creating it cures the fault.
func (f Fault) Missing() (ObjectName, bool) {
	switch f {
	case MissingSecret, MissingSecretVolume:
		return ObjectName{Kind: "Secret", Name: "app-secret"}, true
	case MissingConfigMap:
		return ObjectName{Kind: "ConfigMap", Name: "app-config"}, true
	case MissingClaim:
		return ObjectName{Kind: "PersistentVolumeClaim", Name: "app-scratch"}, true
	}
	return ObjectName{}, false
}

// PerPod reports whether the fault can be limited to some ordinals. All pods
// share one template, so only the application's own behaviour can differ.
func (f Fault) PerPod() bool {
	return f == Crashloop || f == CrashWithoutProbe || f == FailingReadiness
}
