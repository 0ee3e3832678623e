package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// Object is a Kubernetes object of any kind.
type Object map[string]any

// Unstructured returns a deep copy that a client can send.
func (o Object) Unstructured() *unstructured.Unstructured {
	return (&unstructured.Unstructured{Object: o}).DeepCopy()
}

// Name returns the object's kind and name.
func (o Object) Name() ObjectName {
	object := unstructured.Unstructured{Object: o}
	return ObjectName{Kind: object.GetKind(), Name: object.GetName()}
}

// IsList reports whether the object is a List of others.
func (o Object) IsList() bool { return o["apiVersion"] == "v1" && o["kind"] == "List" }

// Items returns the objects of a List, or else the object itself. They are not copies.
func (o Object) Items() (objects []Object) {
	if !o.IsList() {
		return []Object{o}
	}
	items, _ := o["items"].([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		objects = append(objects, fields)
	}
	return objects
}

// ObjectName identifies an object in the case's namespace.
type ObjectName = stepapi.ObjectName

// clusterScopedKinds are Kubernetes' own. For a custom resource, only the cluster can tell.
var clusterScopedKinds = []string{
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
	"CustomResourceDefinition", "DeviceClass", "FlowSchema", "IngressClass", "MutatingAdmissionPolicy",
	"MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume",
	"PriorityClass", "PriorityLevelConfiguration", "RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
}

func isClusterScoped(kind schema.GroupVersionKind) bool {
	builtIn := kind.Group == "" || strings.HasSuffix(kind.Group, ".k8s.io")
	return builtIn && slices.Contains(clusterScopedKinds, kind.Kind)
}

func (h *history) admitObject(object Object, mustExist bool) error {
	name, parsed := object.Name(), object.Unstructured()
	switch {
	case parsed.GetAPIVersion() == "" || name.Kind == "" || name.Name == "":
		return errors.New("the object needs apiVersion, kind and metadata.name")
	case isClusterScoped(parsed.GroupVersionKind()):
		return fmt.Errorf("a %s is cluster-scoped, and a case touches only its own namespace", name.Kind)
	case parsed.GetNamespace() != "":
		return errors.New("leave out metadata.namespace: the object goes into the case's own namespace")
	case !mustExist && h.objects[name]:
		return fmt.Errorf("an earlier step has created %s; use update", name)
	}
	h.objects[name] = true
	return nil
}

// inert reports whether objects of a kind can neither be nor own the workload and its pods.
func inert(kind string) bool {
	return slices.Contains([]string{"Secret", "ConfigMap", "PersistentVolumeClaim", "Service", "ResourceQuota"}, kind)
}

// write takes the model through the creation or update of an object.
func (r simulation) write(object Object) model.Outlook {
	name := object.Name()
	if name.Kind != "ResourceQuota" && inert(name.Kind) {
		return r.model.Create(name.String())
	}
	// A quota on anything but the count of all pods depends on the target's template.
	spec, _ := object["spec"].(map[string]any)
	hard, _, _ := unstructured.NestedFieldNoCopy(spec, "hard")
	limits, _ := hard.(map[string]any)
	pods, limitsPods := object.roomForPods()
	if name.Kind != "ResourceQuota" || len(spec) != 1 || len(limits) != 1 || !limitsPods {
		return r.model.Meddle()
	}
	return r.model.Limit(name.String(), pods)
}
