package scenario

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// LacksRoom returns an object of the scenario that has room for the replicas if each is one pod, and not if each is this many,
// at a step that expects them all to run.
func (s *Scenario) LacksRoom(podsPerReplica int) (ObjectName, bool) {
	var standing []Object
	states := s.States()
	for i, step := range s.Steps {
		switch {
		case step.Create != nil:
			standing = append(standing, step.Create)
		case step.Update != nil:
			standing = append(without(standing, step.Update.Name()), step.Update)
		case step.Delete != nil:
			standing = without(standing, *step.Delete)
		case step.Expect == Converged:
			replicas := states[i].Replicas
			for _, object := range standing {
				if room, limits := object.roomForPods(); limits && replicas <= room && room < replicas*podsPerReplica {
					return object.Name(), true
				}
			}
		}
	}
	return ObjectName{}, false
}

func without(objects []Object, name ObjectName) []Object {
	return slices.DeleteFunc(objects, func(object Object) bool { return object.Name() == name })
}

// roomForPods returns how many pods a ResourceQuota admits, or can use a claim at once. It returns false if the object sets no limit.
func (o Object) roomForPods() (int, bool) {
	switch o.Name().Kind {
	case "ResourceQuota":
		limit, _, _ := unstructured.NestedFieldNoCopy(o, "spec", "hard", "pods")
		pods, err := resource.ParseQuantity(fmt.Sprint(limit))
		return int(pods.Value()), err == nil
	case "PersistentVolumeClaim":
		modes, _, _ := unstructured.NestedStringSlice(o, "spec", "accessModes")
		return 1, slices.Contains(modes, string(corev1.ReadWriteOncePod))
	}
	return 0, false
}
