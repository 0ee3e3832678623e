// Package node simulates a kubelet. It reacts to causes, such as an image that
// cannot be pulled or a Secret that is absent, and knows nothing of scenarios.
package node

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/rollcall/rollcall/internal/app"
)

const (
	// Name is the node's name.
	Name = "simulated"
	// StorageClass is the cluster's default class. It has the name of kind's.
	StorageClass = "standard"
	workers      = 16
)

type node struct {
	client     kubernetes.Interface
	pods       corelisters.PodLister
	secrets    corelisters.SecretLister
	configMaps corelisters.ConfigMapLister
	queue      workqueue.TypedDelayingInterface[cache.ObjectName]
	// memories holds a *memory for each pod, by UID.
	memories sync.Map
}

// Start registers the node and runs its pods until stop is called.
func Start(ctx context.Context, config *rest.Config) (stop func(), err error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if err := register(ctx, client); err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(dropManagedFields))
	core := factory.Core().V1()
	n := &node{
		client: client, pods: core.Pods().Lister(), secrets: core.Secrets().Lister(), configMaps: core.ConfigMaps().Lister(),
		queue: workqueue.NewTypedDelayingQueue[cache.ObjectName](),
	}
	enqueue := func(object any) { n.queue.Add(cache.MetaObjectToName(object.(*corev1.Pod))) }
	_, err = core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) },
		DeleteFunc: func(object any) {
			if pod, ok := object.(*corev1.Pod); ok {
				n.memories.Delete(pod.UID)
			}
		},
	})
	if err != nil {
		return nil, err
	}

	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	factory.Start(life.Done())
	running.Go(func() { provisionVolumes(life, client.CoreV1()) })
	for range workers {
		running.Go(func() { n.work(life) })
	}
	return func() {
		cancel()
		n.queue.ShutDown()
		running.Wait()
		factory.Shutdown()
	}, nil
}

func dropManagedFields(object any) (any, error) {
	if object, ok := object.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
	return object, nil
}

func register(ctx context.Context, client kubernetes.Interface) error {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("100k"), corev1.ResourceMemory: resource.MustParse("500Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("500Ti"), corev1.ResourcePods: resource.MustParse("100k"),
	}
	created, err := client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Name, Labels: map[string]string{corev1.LabelHostname: Name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated"}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	// Admission taints every new node, and the controller that would lift the taint is off.
	_, untaintErr := client.CoreV1().Nodes().Patch(ctx, created.Name, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	_, err = client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: StorageClass, Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	return errors.Join(untaintErr, err)
}

func (n *node) work(ctx context.Context) {
	for {
		name, done := n.queue.Get()
		if done || ctx.Err() != nil {
			return
		}
		if pod, err := n.pods.Pods(name.Namespace).Get(name.Name); err == nil && pod.Spec.NodeName == Name {
			again, err := n.sync(ctx, pod)
			if err != nil && !apierrors.IsNotFound(err) {
				again = stepTime
			}
			if again > 0 {
				n.queue.AddAfter(name, again)
			}
		}
		n.queue.Done(name)
	}
}

// sync takes the pod one step on, and returns when to look at it again.
func (n *node) sync(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	stored, _ := n.memories.LoadOrStore(pod.UID, &memory{})
	remembered := stored.(*memory)
	if pod.ResourceVersion == remembered.superseded {
		return 0, nil
	}
	next := advance(pod, *remembered, n.lacks, time.Now())
	pods := n.client.CoreV1().Pods(pod.Namespace)
	switch {
	case next.remove:
		err := pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
		if err != nil {
			return 0, err
		}
	case !equality.Semantic.DeepEqual(next.status, pod.Status):
		updated := pod.DeepCopy()
		updated.Status = next.status
		if _, err := pods.UpdateStatus(ctx, updated, metav1.UpdateOptions{}); err != nil {
			return 0, err
		}
		next.memory.superseded = pod.ResourceVersion
	}
	if next.warning.reason != "" && next.warning != remembered.warned {
		if err := n.warn(ctx, pod, next.warning); err != nil {
			return 0, err
		}
		next.memory.warned = next.warning
	}
	*remembered = next.memory
	return next.again, nil
}

func (n *node) warn(ctx context.Context, pod *corev1.Pod, w warning) error {
	_, err := n.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning, Reason: w.reason, Message: w.message,
		Source: corev1.EventSource{Component: "kubelet", Host: Name}, Count: 1, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}, metav1.CreateOptions{})
	return err
}

func (n *node) lacks(namespace string, ref app.Reference) bool {
	if ref.Kind == "Secret" {
		secret, err := n.secrets.Secrets(namespace).Get(ref.Name)
		return err != nil || ref.Key != "" && !hasKey(secret.Data, ref.Key)
	}
	configMap, err := n.configMaps.ConfigMaps(namespace).Get(ref.Name)
	return err != nil || ref.Key != "" && !hasKey(configMap.Data, ref.Key) && !hasKey(configMap.BinaryData, ref.Key)
}

func hasKey[V any](values map[string]V, key string) bool {
	_, has := values[key]
	return has
}
