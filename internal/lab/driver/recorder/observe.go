package recorder

import (
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload"
)

const claimsResource = "persistentvolumeclaims"

// Observe takes in a change from a watch. It records an object's state only if something that timelines hold has changed.
func (r *Recorder) Observe(object runtime.Object, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var name string
	switch object := object.(type) {
	case *corev1.Event:
		r.observeEvent(object)
		return
	case *corev1.Pod:
		// A typed client leaves the kind out, and the evidence needs it.
		object.APIVersion, object.Kind = "v1", "Pod"
		name = object.Name
		r.observePod(object, gone)
	case *corev1.PersistentVolumeClaim:
		object.APIVersion, object.Kind = "v1", "PersistentVolumeClaim"
		name = object.Name
		r.observeClaim(object, gone)
	case *unstructured.Unstructured:
		name = object.GetName()
		r.observeUnstructured(object, gone)
	}
	key := object.GetObjectKind().GroupVersionKind().Kind + "/" + name
	if gone {
		delete(r.objects, key)
		return
	}
	if r.objects[key] != nil {
		r.recordUpdate(key)
	}
	r.objects[key] = object
}

// recordUpdate lets the judge see a hot loop without the tap.
func (r *Recorder) recordUpdate(object string) {
	if r.config.Rules.Tapped || r.updates >= maxWrites {
		return
	}
	r.updates++
	r.add(timeline.Entry{Update: &timeline.Update{Object: object}})
}

func (r *Recorder) observeEvent(event *corev1.Event) {
	r.add(timeline.Entry{Event: &timeline.Event{
		Object:  event.InvolvedObject.Kind + "/" + event.InvolvedObject.Name,
		UID:     string(event.InvolvedObject.UID),
		Warning: event.Type == corev1.EventTypeWarning,
		Reason:  event.Reason,
		Message: event.Message,
	}})
}

func (r *Recorder) observePod(object *corev1.Pod, gone bool) {
	before, known := r.state.pods[string(object.UID)]
	if !known && !r.workload.Owns(object) {
		r.observeJobPod(object, gone)
		return
	}
	pod, err := r.workload.Pod(object, r.origin())
	if err != nil {
		r.abort(err)
		return
	}
	pod.Gone = gone
	pod.Lacks = r.essentials.MissingFrom(object)
	// A new version alone is no change.
	before.Version = pod.Version
	if !reflect.DeepEqual(before, pod) {
		r.state.pods[pod.UID] = pod
		r.add(timeline.Entry{Pod: &pod})
	}
}

// origin returns the timeline's start by the cluster's clock.
func (r *Recorder) origin() time.Time { return r.state.Timeline.Start.Add(r.config.ClockSkew()) }

func (r *Recorder) observeJobPod(object *corev1.Pod, gone bool) {
	pod, isJobs := r.workload.JobPod(object, r.origin())
	pod.Gone, pod.Version = gone, 0
	if isJobs && !reflect.DeepEqual(r.state.JobPods[pod.UID], pod) {
		r.state.JobPods[pod.UID] = pod
		r.add(timeline.Entry{JobPod: &pod})
	}
}

// ObserveOperation takes in a write of the client's, with its times by the cluster's clock.
func (r *Recorder) ObserveOperation(operation timeline.Operation, began, ended time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	operation.Began = max(timeline.Span(began.Sub(r.origin())), 0)
	operation.Ended = operation.Began + max(timeline.Span(ended.Sub(began)), 0)
	r.state.LastOperation = operation
	r.add(timeline.Entry{Operation: &operation})
}

func (r *Recorder) observeClaim(object *corev1.PersistentVolumeClaim, gone bool) {
	before, known := r.state.Claims[object.Name]
	if owner := metav1.GetControllerOf(object); !known && owner != nil && owner.Kind == "Pod" {
		// An ephemeral volume's claim is meant to go with its pod.
		return
	}
	claim := timeline.Claim{Name: object.Name, UID: string(object.UID), Deleting: object.DeletionTimestamp != nil, Gone: gone}
	if claim != before {
		r.state.Claims[claim.Name] = claim
		r.writes.track(claimsResource)
		r.add(timeline.Entry{Claim: &claim})
	}
}

func (r *Recorder) observeUnstructured(object *unstructured.Unstructured, gone bool) {
	switch {
	case r.workload.HasPart(scenario.Object(object.Object).Name()):
		r.observePart(object, gone)
	case r.workload.HoldsQuota(object):
		if queue := r.workload.Queue(object); queue.Used != r.queue.Used {
			r.queue = queue
			r.add(timeline.Entry{Queue: &queue})
		}
	}
}

// part is the latest state of one of the workload's objects.
type part struct {
	object *unstructured.Unstructured
	gone   bool
}

// observePart records the workload's state, once all of its objects have been seen.
func (r *Recorder) observePart(object *unstructured.Unstructured, gone bool) {
	r.parts[scenario.Object(object.Object).Name()] = part{object, gone}
	var objects []*unstructured.Unstructured
	var finalizers []string
	for _, name := range r.workload.PartNames() {
		one, seen := r.parts[name]
		if !seen {
			return
		}
		objects = append(objects, one.object)
		if one.object.GetDeletionTimestamp() != nil && !one.gone {
			finalizers = append(finalizers, one.object.GetFinalizers()...)
		}
	}
	r.observeWorkload(r.workload.Join(objects), finalizers)
}

func (r *Recorder) observeWorkload(object *unstructured.Unstructured, heldBy []string) {
	status := r.workload.Status(object)
	status.HeldBy = strings.Join(heldBy, ", ")
	// A new version alone is no change.
	r.status.Version = status.Version
	if r.status != status {
		r.status = status
		r.add(timeline.Entry{Workload: &status})
	}
	r.observeConditions(workload.Conditions(object))
	select {
	case <-r.paused:
	default:
	}
	if status.Paused {
		r.paused <- object
	}
}

func (r *Recorder) observeConditions(conditions []timeline.Condition) {
	for _, before := range r.conditions {
		if !slices.ContainsFunc(conditions, func(c timeline.Condition) bool { return c.Type == before.Type }) {
			r.add(timeline.Entry{Condition: &timeline.Condition{Type: before.Type}})
		}
	}
	for _, condition := range conditions {
		if !slices.Contains(r.conditions, condition) {
			r.add(timeline.Entry{Condition: &condition})
		}
	}
	r.conditions = conditions
}

// ObserveNode takes in the state of a node.
func (r *Recorder) ObserveNode(node timeline.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state.Nodes[node.Name] != node {
		r.state.Nodes[node.Name] = node
		r.add(timeline.Entry{Node: &node})
	}
}
