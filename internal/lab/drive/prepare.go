package drive

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollcall/rollcall/framework/scenario"
)

// prepare makes the case's namespace, and all that must be in it before the first step.
func (r *run) prepare(ctx context.Context, purpose string) (err error) {
	if err := r.watchObject(ctx, r.workload.Target.Workload.Object.Unstructured()); err != nil {
		return err
	}
	if r.namespaceUID, err = r.createNamespace(ctx, r.namespace, purpose); err != nil {
		return err
	}
	objects, err := r.workload.Prerequisites()
	if err != nil {
		return err
	}
	for _, object := range objects {
		if r.workload.HoldsQuota(object) {
			if err := r.watchObject(ctx, object); err != nil {
				return err
			}
			r.holder = object
		}
		if err := r.createPrerequisite(ctx, object); err != nil {
			return err
		}
	}
	// Pods are refused until this account exists, and a controller would back off meanwhile.
	err = r.persist(ctx, "creating the default service account", func(ctx context.Context) error {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		_, err := r.core.CoreV1().ServiceAccounts(r.namespace).Create(ctx, account, metav1.CreateOptions{})
		return ignoreExists(err)
	})
	if err == nil && r.workload.Scenario.Injects(scenario.Oversized) {
		err = r.persist(ctx, "giving the node a scarce resource", r.offerScarceResource)
	}
	return err
}

func (r *run) watchObject(ctx context.Context, object *unstructured.Unstructured) error {
	mapping, err := r.mapping(ctx, object.GroupVersionKind())
	if err != nil {
		return err
	}
	return r.watchKind(ctx, mapping.Resource)
}

// createPrerequisite makes the namespace the owner of a cluster-scoped object, so that they go together.
func (r *run) createPrerequisite(ctx context.Context, object *unstructured.Unstructured) error {
	mapping, err := r.mapping(ctx, object.GroupVersionKind())
	if err != nil {
		return err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		object.SetNamespace("")
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Merge(r.labels(), labels.Set{namespaceLabel: r.namespace})))
		object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: r.namespace, UID: r.namespaceUID}})
	}
	stored, err := r.createObject(ctx, object)
	if err == nil && r.workload.HoldsQuota(object) && stored.GetNamespace() == "" && stored.GetLabels()[namespaceLabel] != r.namespace {
		return fmt.Errorf("the queue's %s %s belongs to someone else; put ${NAMESPACE} in its name", object.GetKind(), object.GetName())
	}
	return err
}

func (r *run) offerScarceResource(ctx context.Context) error {
	nodes, err := r.core.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(nodes.Items) == 0 {
		return errors.Join(err, errors.New("found no node"))
	}
	amount := fmt.Sprintf("{%q:%q}", r.workload.ScarceResource(), strconv.Itoa(r.workload.ScarceAmount()))
	patch := fmt.Appendf(nil, `{"status":{"capacity":%s,"allocatable":%s}}`, amount, amount)
	_, err = r.core.CoreV1().Nodes().Patch(ctx, nodes.Items[0].Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
