package scenario_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/app"
)

const (
	unschedulable = "conditions: [{type: PodScheduled, reason: Unschedulable}]"
	misconfigured = "containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError}}}]"
)

// symptoms holds, for each fault, the status of a pod that shows it, or else the reason of the event that does.
var symptoms = map[scenario.Fault]struct{ status, event string }{
	scenario.BadImage:            {status: "containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]"},
	scenario.Unschedulable:       {status: unschedulable},
	scenario.Oversized:           {status: unschedulable},
	scenario.UnmatchedSelector:   {status: unschedulable},
	scenario.MissingSecret:       {status: misconfigured},
	scenario.MissingSecretVolume: {event: "FailedMount"},
	scenario.MissingConfigMap:    {status: misconfigured},
	scenario.MissingClaim:        {status: unschedulable},
	scenario.Crashloop:           {status: "containerStatuses: [{lastState: {terminated: {exitCode: 1}}}]"},
	scenario.CrashWithoutProbe:   {status: "containerStatuses: [{state: {terminated: {exitCode: 1}}}]"},
	scenario.FailingReadiness:    {event: "Unhealthy"},
	scenario.ForbiddenSysctl:     {status: "{phase: Failed, reason: SysctlForbidden}"},
	scenario.FailingInit:         {status: "initContainerStatuses: [{state: {terminated: {exitCode: 1}}}]"},
}

func podWith(g *WithT, status string) *corev1.Pod {
	pod := &corev1.Pod{}
	g.Expect(yaml.UnmarshalStrict([]byte(status), &pod.Status)).To(Succeed())
	return pod
}

func TestEachFaultIsKnownByItsSymptom(t *testing.T) {
	g := NewWithT(t)
	starting := podWith(g, "containerStatuses: [{state: {waiting: {reason: ContainerCreating}}, lastState: {terminated: {exitCode: 0}}}]")
	for _, fault := range scenario.Faults() {
		g.Expect(symptoms).To(HaveKey(fault))
		wanted, symptom := symptoms[fault], fault.Symptom()
		g.Expect(symptom.Event).To(Equal(wanted.event), string(fault))
		g.Expect(symptom.ShownBy(podWith(g, wanted.status))).To(Equal(wanted.event == ""), string(fault))
		g.Expect(symptom.ShownBy(starting)).To(BeFalse(), string(fault))
		g.Expect(symptom.Spares(&corev1.Pod{Spec: corev1.PodSpec{NodeName: "node"}})).To(Equal(fault.FillsNode()), string(fault))
	}
}

func TestEachFaultChangesThePodAndNamesItsCure(t *testing.T) {
	g := NewWithT(t)
	for _, fault := range scenario.Faults() {
		g.Expect(fault.Injections()).NotTo(BeEmpty(), string(fault))
		for _, inject := range fault.Injections() {
			sound := &corev1.PodSpec{Containers: []corev1.Container{{}}}
			faulty := sound.DeepCopy()
			inject(&app.Pod{Spec: faulty, BadImage: app.BadImage, ScarceResource: "scarce"})
			g.Expect(faulty).NotTo(Equal(sound), string(fault))
			if missing, curable := fault.Missing(); curable {
				g.Expect(yaml.Marshal(faulty)).To(ContainSubstring(missing.Name), string(fault))
			}
		}
	}
}
