package driver

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
)

// prepare makes the case's namespace, and all that must be in it before the first step.
func (s *Session) prepare(ctx context.Context, purpose string) (err error) {
	for _, part := range s.workload.Target.Workload.Object.Items() {
		if err := s.watchKindOf(ctx, part.Unstructured()); err != nil {
			return err
		}
	}
	if s.namespaceUID, err = s.driver.janitor.CreateNamespace(ctx, s.namespace, purpose); err != nil {
		return err
	}
	objects, err := s.workload.Prerequisites()
	if err != nil {
		return err
	}
	for _, object := range objects {
		if s.workload.HoldsQuota(object) {
			if err := s.watchKindOf(ctx, object); err != nil {
				return err
			}
			s.quotaHolder = object
		}
		if err := s.createPrerequisite(ctx, object); err != nil {
			return err
		}
	}
	if err := s.createDefaultAccount(ctx, s.namespace); err != nil {
		return err
	}
	if err := s.startOwnController(ctx); err != nil {
		return err
	}
	return s.startClient(ctx)
}

// createSecondNamespace makes a namespace for what must stay outside the case's own, unless there is one already.
func (s *Session) createSecondNamespace(ctx context.Context) error {
	if s.second.Namespace != "" {
		return nil
	}
	s.second.Namespace = s.driver.janitor.NextNamespace()
	_, err := s.driver.janitor.CreateNamespace(ctx, s.second.Namespace, "beside "+s.namespace)
	s.second.Created = err == nil
	return err
}

// createDefaultAccount does not leave that to the cluster. Pods are refused until it exists, and a controller would back off meanwhile.
func (s *Session) createDefaultAccount(ctx context.Context, namespace string) error {
	return s.client.Retry(ctx, "creating the default service account", func(ctx context.Context) error {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		_, err := s.client.Typed.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{})
		return ctrlclient.IgnoreAlreadyExists(err)
	})
}

func (s *Session) watchKindOf(ctx context.Context, object *unstructured.Unstructured) error {
	mapping, err := s.client.Mapping(ctx, object.GroupVersionKind())
	if err != nil {
		return err
	}
	s.recorder.TrackDeliveries(mapping.Resource.Resource)
	return s.driver.watcher.Watch(ctx, mapping.Resource)
}

// createPrerequisite makes the namespace the owner of a cluster-scoped object, so that they go together.
func (s *Session) createPrerequisite(ctx context.Context, object *unstructured.Unstructured) error {
	mapping, err := s.client.Mapping(ctx, object.GroupVersionKind())
	if err != nil {
		return err
	}
	clusterScoped := mapping.Scope.Name() == meta.RESTScopeNameRoot
	if clusterScoped {
		own := s.driver.janitor.Labels()
		own[recorder.NamespaceLabel] = s.namespace
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: s.namespace, UID: s.namespaceUID}
		object.SetNamespace("")
		object.SetLabels(labels.Merge(object.GetLabels(), own))
		object.SetOwnerReferences([]metav1.OwnerReference{owner})
	}
	stored, err := s.createObject(ctx, object)
	if err != nil {
		return err
	}
	if clusterScoped && s.workload.HoldsQuota(object) && stored.GetLabels()[recorder.NamespaceLabel] != s.namespace {
		const format = "the queue's %s %s belongs to someone else; put ${NAMESPACE} in its name"
		return fmt.Errorf(format, object.GetKind(), object.GetName())
	}
	return nil
}

// addScarceResource gives the node the resource that an oversized pod requests, if the scenario has such a pod.
func (s *Session) addScarceResource(ctx context.Context) error {
	if s.scarceNode != "" || !s.workload.Scenario.FillsNode() {
		return nil
	}
	return s.client.Retry(ctx, "giving the node a scarce resource", func(ctx context.Context) error {
		nodes, err := s.client.Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil || len(nodes.Items) == 0 {
			return errors.Join(err, errors.New("found no node"))
		}
		s.scarceNode = nodes.Items[0].Name
		return s.setScarceResource(ctx)
	})
}

func (s *Session) setScarceResource(ctx context.Context) error {
	return s.patchScarceResource(ctx, fmt.Sprintf(`"%d"`, s.workload.ScarceAmount()))
}

// patchScarceResource takes the amount as JSON, in which null removes the resource.
func (s *Session) patchScarceResource(ctx context.Context, amount string) error {
	const format = `{"status":{"capacity":{%[1]q:%[2]s},"allocatable":{%[1]q:%[2]s}}}`
	patch := fmt.Appendf(nil, format, s.workload.ScarceResource(), amount)
	nodes := s.client.Typed.CoreV1().Nodes()
	_, err := nodes.Patch(ctx, s.scarceNode, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
