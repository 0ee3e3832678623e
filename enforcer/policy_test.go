package enforcer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var now = time.Unix(10_000, 0)

// podsOf reads one "revision:state" for each ordinal. The wanted revision is "new", and the current one "old".
func podsOf(set *appsv1.StatefulSet, description string) (pods []corev1.Pod) {
	for ordinal, word := range strings.Fields(description) {
		revision, state, _ := strings.Cut(word, ":")
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("web-", ordinal), Labels: map[string]string{appsv1.ControllerRevisionHashLabelKey: revision},
			OwnerReferences: []metav1.OwnerReference{{UID: set.UID, Controller: new(true)}},
		}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now.Add(-time.Hour))}
		switch state {
		case "missing":
			continue
		case "ready":
			ready.Status = corev1.ConditionTrue
		case "just-failed":
			ready.LastTransitionTime = metav1.NewTime(now.Add(-time.Second))
		case "terminating":
			pod.DeletionTimestamp = new(metav1.NewTime(now))
		case "stranger":
			pod.OwnerReferences, pod.Status.Phase = nil, corev1.PodPending
		case "init-ran":
			pod.Status.Phase, pod.Status.InitContainerStatuses = corev1.PodPending, []corev1.ContainerStatus{{RestartCount: 1}}
		case "pending":
			pod.Status.Phase = corev1.PodPending
		}
		pod.Status.Conditions = []corev1.PodCondition{ready}
		pods = append(pods, pod)
	}
	return pods
}

func TestWhichPodIsDeleted(t *testing.T) {
	parallel := func(set *appsv1.StatefulSet) { set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement }
	for _, test := range []struct {
		name, pods             string
		edit                   func(*appsv1.StatefulSet)
		neverStarted, enforced string
	}{
		{"one that never started", "old:ready old:ready bad:pending", nil, "web-2", "web-2"},
		{"one that crashes", "old:ready old:ready bad:crashing", nil, "", "web-2"},
		{"one whose init container has run", "old:ready old:ready bad:init-ran", nil, "", "web-2"},
		{"not one that has only just failed", "old:ready old:ready bad:just-failed", nil, "", ""},
		{"not an available one", "old:ready old:ready old:ready", nil, "", ""},
		{"a broken first revision, unlike prometheus-operator", "old:pending", nil, "web-0", "web-0"},
		{"one at a time, unlike UnitedDeployment", "bad:pending bad:pending bad:pending", parallel, "web-2", "web-2"},
		{"none while the last is terminating", "bad:pending bad:pending bad:terminating", parallel, "", ""},
		{"none while its replacement is unavailable", "bad:pending bad:pending new:pending", parallel, "", ""},
		{"nor in an ordered set, where it may be a higher pod", "old:crashing old:ready new:pending", nil, "", ""},
		{"none while its replacement is missing", "bad:pending bad:pending bad:missing", parallel, "", ""},
		{"not one on the wanted revision that cannot pull, unlike argocd-operator", "new:pending", nil, "", ""},
		{"nor one that crashes, which makes druid-operator loop", "old:ready old:ready new:crashing", nil, "", ""},
		{"only the blocking one when all are down, unlike Elastic's operator", "old:crashing old:crashing old:crashing", nil, "", "web-0"},
		{"not one that could not be recreated yet", "new:crashing old:ready bad:pending", nil, "", ""},
		{"nor one above a missing pod", "old:ready old:missing bad:pending", nil, "", ""},
		{"not someone else's", "bad:stranger", nil, "", ""},
		{"not below the partition", "old:ready bad:pending", func(set *appsv1.StatefulSet) { set.Spec.UpdateStrategy.RollingUpdate.Partition = new(int32(2)) }, "", ""},
		{"which counts from the start ordinal", "x:missing old:ready bad:pending", func(set *appsv1.StatefulSet) {
			set.Spec.Ordinals, set.Spec.UpdateStrategy.RollingUpdate.Partition = &appsv1.StatefulSetOrdinals{Start: 1}, new(int32(2))
		}, "", ""},
		{"not one that would come back on the old revision", "old:pending old:ready old:ready", func(set *appsv1.StatefulSet) {
			set.Spec.UpdateStrategy.RollingUpdate, set.Status.CurrentReplicas = nil, 3
		}, "", ""},
		{"none before the status has caught up", "bad:pending", func(set *appsv1.StatefulSet) { set.Generation++ }, "", ""},
		{"none under OnDelete", "bad:pending", func(set *appsv1.StatefulSet) { set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType }, "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			set := &appsv1.StatefulSet{
				ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "set"},
				Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3)), UpdateStrategy: appsv1.StatefulSetUpdateStrategy{
					Type: appsv1.RollingUpdateStatefulSetStrategyType, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{},
				}},
				Status: appsv1.StatefulSetStatus{CurrentRevision: "old", UpdateRevision: "new"},
			}
			if test.edit != nil {
				test.edit(set)
			}
			for policy, wanted := range map[Policy]string{NeverStarted: test.neverStarted, Enforced: test.enforced} {
				deleted := ""
				if d := decide(set, podsOf(set, test.pods), settings{policy, time.Minute}, now); d.pod != nil {
					deleted = d.pod.Name
				}
				NewWithT(t).Expect(deleted).To(Equal(wanted), "under %s", policy)
			}
		})
	}
}
