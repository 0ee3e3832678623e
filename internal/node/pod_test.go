package node

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/internal/workload/app"
)

// bench runs one pod on a clock of its own.
type bench struct {
	pod       *corev1.Pod
	memory    memory
	now       time.Time
	hasSecret bool
}

// run returns the distinct states of the next span: the phase, each container's state, and readiness.
func (b *bench) run(span time.Duration) (states []string) {
	for end := b.now.Add(span); b.now.Before(end); b.now = b.now.Add(stepTime / 2) {
		next := advance(b.pod, b.memory, func(string, app.Reference) bool { return !b.hasSecret }, b.now)
		if next.remove {
			return append(slices.Compact(states), "gone")
		}
		b.pod.Status, b.memory = next.status, next.memory
		words := []string{string(next.status.Phase)}
		for _, status := range slices.Concat(next.status.InitContainerStatuses, next.status.ContainerStatuses) {
			switch state := status.State; {
			case state.Waiting != nil:
				words = append(words, state.Waiting.Reason)
			case state.Terminated != nil:
				words = append(words, fmt.Sprint(state.Terminated.Reason, "=", state.Terminated.ExitCode))
			default:
				words = append(words, "running")
			}
		}
		if slices.ContainsFunc(next.status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
			words = append(words, "Ready")
		}
		states = append(states, strings.Join(words, " "))
	}
	return slices.Compact(states)
}

func newBench(edit func(*corev1.PodSpec, *corev1.Container)) *bench {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "busybox:1"}}}, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	edit(&pod.Spec, &pod.Spec.Containers[0])
	return &bench{pod: pod, now: time.Unix(1000, 0)}
}

func (b *bench) delete() []string {
	b.pod.DeletionTimestamp, b.pod.DeletionGracePeriodSeconds = new(metav1.NewTime(b.now)), new(int64(5))
	return b.run(time.Second)[1:]
}

func behaving(behavior app.Behavior) []corev1.EnvVar {
	return []corev1.EnvVar{{Name: app.BehaviorVar, Value: string(behavior)}}
}

func healthy(*corev1.PodSpec, *corev1.Container) {}

func needsSecret(_ *corev1.PodSpec, c *corev1.Container) {
	c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{}}}
}

func TestASlowContainerStopsInItsOwnTimeOrWithItsGrace(t *testing.T) {
	for seconds, stopsAfter := range map[string]time.Duration{"3": 3 * time.Second, "60": 5 * time.Second} {
		g, b := NewWithT(t), newBench(func(_ *corev1.PodSpec, c *corev1.Container) {
			c.Env = []corev1.EnvVar{{Name: app.StopVar, Value: seconds}}
		})
		b.run(time.Second)
		g.Expect(b.delete()).To(BeEmpty())
		g.Expect(b.run(stopsAfter - time.Second)).To(Equal([]string{"Running running Ready"}))
		g.Expect(b.run(time.Second)).To(ContainElement("gone"))
	}
}

func TestAPreStopSleepComesBeforeTheStop(t *testing.T) {
	g, b := NewWithT(t), newBench(func(_ *corev1.PodSpec, c *corev1.Container) {
		c.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 3}}}
	})
	b.run(time.Second)
	g.Expect(b.delete()).To(BeEmpty())
	g.Expect(b.run(2 * time.Second)).To(Equal([]string{"Running running Ready"}))
	g.Expect(b.run(time.Second)).To(ContainElement("gone"))
}

func TestAPodWithAForbiddenSysctlIsRejected(t *testing.T) {
	g, b := NewWithT(t), newBench(func(pod *corev1.PodSpec, _ *corev1.Container) { (&app.Pod{Spec: pod}).SetForbiddenSysctl() })
	g.Expect(b.run(time.Second)).To(Equal([]string{"Failed"}))
	g.Expect(b.pod.Status.Reason).To(Equal("SysctlForbidden"))
}

func TestAnAnnotationTurnsARunningPodUnready(t *testing.T) {
	g, b := NewWithT(t), newBench(func(pod *corev1.PodSpec, _ *corev1.Container) { (&app.Pod{Spec: pod}).FollowAnnotation() })
	g.Expect(b.run(time.Second)).To(ContainElement("Running running Ready"))
	b.pod.Annotations = map[string]string{app.UnreadyAnnotation: "true"}
	g.Expect(b.run(time.Minute)).To(Equal([]string{"Running running"}))
}

func TestAnotherNameForAnImageRestartsTheContainer(t *testing.T) {
	g, b := NewWithT(t), newBench(healthy)
	b.run(time.Second)
	before := b.pod.Status.ContainerStatuses[0]
	b.pod.Spec.Containers[0].Image = "docker.io/library/busybox:1"
	b.run(time.Second)
	g.Expect(b.pod.Status.ContainerStatuses[0]).To(And(HaveField("RestartCount", BeEquivalentTo(1)), HaveField("ImageID", before.ImageID)))
}

// The wanted states are those that kubelet 1.37.2 showed on kind.
func TestEachCauseGivesAKubeletsStates(t *testing.T) {
	const creating, neverRan = "Pending ContainerCreating", "Failed ContainerStatusUnknown=137"
	for name, test := range map[string]struct {
		edit    func(*corev1.PodSpec, *corev1.Container)
		states  []string
		deleted string
	}{
		"healthy": {healthy, []string{creating, "Running running Ready"}, "Succeeded Completed=0"},
		"bad image": {func(_ *corev1.PodSpec, c *corev1.Container) { c.Image = app.BadImage },
			[]string{creating, "Pending ErrImagePull", "Pending ImagePullBackOff", "Pending ErrImagePull"}, neverRan},
		"missing Secret": {needsSecret, []string{creating, "Pending CreateContainerConfigError"}, neverRan},
		"missing Secret volume": {func(pod *corev1.PodSpec, _ *corev1.Container) {
			pod.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{}}}}
		}, []string{creating}, neverRan},
		"crash loop": {func(_ *corev1.PodSpec, c *corev1.Container) {
			c.Env, c.ReadinessProbe = behaving(app.Crash), &corev1.Probe{}
		},
			[]string{creating, "Running running", "Running Error=1", "Running running", "Running Error=1", "Running CrashLoopBackOff",
				"Running running", "Running Error=1", "Running CrashLoopBackOff"}, "Failed Error=1"},
		"failing probe": {func(_ *corev1.PodSpec, c *corev1.Container) {
			c.Env, c.ReadinessProbe = behaving(app.NeverListens), &corev1.Probe{}
		},
			[]string{creating, "Running running"}, "Succeeded Completed=0"},
		"unmet readiness gate": {func(pod *corev1.PodSpec, _ *corev1.Container) {
			pod.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "x"}}
		},
			[]string{creating, "Running running"}, "Succeeded Completed=0"},
		"failing init container": {func(pod *corev1.PodSpec, _ *corev1.Container) {
			pod.InitContainers = []corev1.Container{{Name: "init", Image: "busybox:1", Env: behaving(app.Crash)}}
		}, []string{
			"Pending PodInitializing PodInitializing", "Pending running PodInitializing", "Pending Error=1 PodInitializing",
			"Pending running PodInitializing", "Pending Error=1 PodInitializing", "Pending CrashLoopBackOff PodInitializing",
			"Pending running PodInitializing", "Pending Error=1 PodInitializing", "Pending CrashLoopBackOff PodInitializing",
		}, "Failed Error=1 PodInitializing"},
	} {
		t.Run(name, func(t *testing.T) {
			g, b := NewWithT(t), newBench(test.edit)
			g.Expect(b.run(25 * time.Second)).To(Equal(test.states))
			g.Expect(b.delete()).To(Equal([]string{test.deleted, "gone"}))
		})
	}
}

func TestACrashWithNoProbeFlickersReady(t *testing.T) {
	b := newBench(func(_ *corev1.PodSpec, c *corev1.Container) { c.Env = behaving(app.CrashLate) })
	NewWithT(t).Expect(b.run(3 * time.Second)[1:]).To(Equal([]string{"Running running Ready", "Running Error=1", "Running running Ready"}))
}

func TestAPodStartsWhenItsSecretAppears(t *testing.T) {
	b := newBench(needsSecret)
	b.run(time.Minute)
	b.hasSecret = true
	NewWithT(t).Expect(b.run(time.Second)).To(Equal([]string{"Running running Ready"}))
}

func TestAnImageChangedInPlaceRestartsTheContainer(t *testing.T) {
	g, b := NewWithT(t), newBench(healthy)
	b.run(time.Second)
	before := b.pod.Status.ContainerStatuses[0]
	b.pod.Spec.Containers[0].Image = "busybox:2"
	g.Expect(b.run(time.Second)).To(Equal([]string{"Running Completed=0", "Running running Ready"}))
	g.Expect(b.pod.Status.ContainerStatuses[0]).To(And(
		HaveField("Image", "docker.io/library/busybox:2"), HaveField("RestartCount", int32(1)), HaveField("ImageID", Not(Equal(before.ImageID)))))
}

func TestARemovalThatWasRefusedHalfWayIsTriedAgain(t *testing.T) {
	g, b := NewWithT(t), newBench(healthy)
	b.run(time.Second)
	b.delete()
	b.pod.DeletionGracePeriodSeconds = new(int64(0))
	g.Expect(b.run(time.Second)).To(Equal([]string{"gone"}))
	b.pod.Finalizers = []string{"example.com/hold"}
	g.Expect(b.run(time.Second)).NotTo(ContainElement("gone"))
}

func TestAPodsFirstStatusIsWrittenWithItsSecond(t *testing.T) {
	g, b := NewWithT(t), newBench(healthy)
	lacks := func(string, app.Reference) bool { return false }
	first := advanceCoalesced(b.pod, memory{}, lacks, b.now)
	g.Expect(first.status).To(Equal(b.pod.Status))
	g.Expect(first.again).To(Equal(stepTime))
	b.run(stepTime + stepTime/2)
	g.Expect(advanceCoalesced(newBench(healthy).pod, first.memory, lacks, time.Unix(1000, 0).Add(stepTime)).status).To(Equal(b.pod.Status))
}
