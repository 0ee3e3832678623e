package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/internal/host/await"
	"github.com/rollcall/rollcall/internal/host/podlog"
	"github.com/rollcall/rollcall/internal/host/process"
)

// podProgram is a controller that runs in the cluster.
type podProgram struct {
	client                                     kubernetes.Interface
	namespace, deployment, selector, container string
	// lastReady is the pod as it was when it became ready.
	lastReady atomic.Pointer[corev1.Pod]
}

func (p *podProgram) status(pod *corev1.Pod) corev1.ContainerStatus {
	at := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == p.container })
	if at >= 0 {
		return pod.Status.ContainerStatuses[at]
	}
	return corev1.ContainerStatus{}
}

func (p *podProgram) awaitReady(ctx context.Context) error {
	// A kubelet may take a minute to refresh a mounted Secret, and an image may have to be pulled.
	return await.Ready(ctx, 3*process.StartLimit, "the controller's pod", func(ctx context.Context) error {
		pods, err := p.client.CoreV1().Pods(p.namespace).List(ctx, metav1.ListOptions{LabelSelector: p.selector})
		if err != nil {
			return err
		}
		at := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
		if at < 0 || len(pods.Items) > 1 {
			return p.whyNoPod(ctx)
		}
		pod := &pods.Items[at]
		switch status := p.status(pod); {
		case status.Ready:
			p.lastReady.Store(pod)
			return nil
		// One restart is let pass: a pod can start before the node has a route to the API server.
		case status.RestartCount > 1:
			return await.Fatal{Cause: podlog.Exited(ctx, p.client, p.namespace, pod.Name, status)}
		case status.State.Waiting != nil:
			return fmt.Errorf("%s is %s: %s", pod.Name, status.State.Waiting.Reason, status.State.Waiting.Message)
		}
		return fmt.Errorf("%s is %s and not Ready", pod.Name, pod.Status.Phase)
	})
}

// whyNoPod gives up at once on a pod that the cluster's security level will never admit.
func (p *podProgram) whyNoPod(ctx context.Context) error {
	deployment, err := p.client.AppsV1().Deployments(p.namespace).Get(ctx, p.deployment, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, condition := range deployment.Status.Conditions {
		if condition.Type != appsv1.DeploymentReplicaFailure {
			continue
		}
		refusal := fmt.Errorf("the cluster refuses the controller's pod: %s", condition.Message)
		if strings.Contains(condition.Message, "violates PodSecurity") {
			return await.Fatal{Cause: refusal}
		}
		return refusal
	}
	return errors.New("its Deployment has no pod")
}

// Health leaves an API server that does not answer to the driver, which knows for how long it has not.
func (p *podProgram) Health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	lastReady := p.lastReady.Load()
	pod, err := p.client.CoreV1().Pods(p.namespace).Get(ctx, lastReady.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the controller's pod %s is gone", lastReady.Name)
	}
	if err == nil && (p.status(pod).State.Running == nil || p.status(pod).RestartCount > p.status(lastReady).RestartCount) {
		return podlog.Exited(ctx, p.client, p.namespace, pod.Name, p.status(pod))
	}
	return nil
}

func (p *podProgram) Restart(ctx context.Context) error {
	err := p.client.CoreV1().Pods(p.namespace).Delete(ctx, p.lastReady.Load().Name,
		metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))})
	if err != nil {
		return err
	}
	return p.awaitReady(ctx)
}

// remove deletes the Deployment, and waits until its pod has gone.
func (p *podProgram) remove(ctx context.Context) error {
	deployments := p.client.AppsV1().Deployments(p.namespace)
	if err := deployments.Delete(ctx, p.deployment, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}); err != nil {
		return err
	}
	return await.Ready(ctx, process.StartLimit, "the end of the controller's pod", func(ctx context.Context) error {
		_, err := deployments.Get(ctx, p.deployment, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return cmp.Or(err, errors.New("its Deployment is still there"))
	})
}

func (p *podProgram) Follow() clusters.Log {
	return podlog.Follow(p.client, p.namespace, p.container, func() string { return p.lastReady.Load().Name })
}
