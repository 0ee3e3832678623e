package driver

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
	"github.com/rollcall/rollcall/internal/workload/app"
)

func (s *stepper) RefusePods(ctx context.Context, refuse bool) error {
	if refuse {
		s.deadWebhook = app.DeadWebhook(s.namespace)
		if err := s.createPrerequisite(ctx, s.deadWebhook); err != nil {
			return err
		}
	} else {
		if err := s.deleteObject(ctx, s.deadWebhook); err != nil {
			return err
		}
		s.deadWebhook = nil
	}
	// Only a request shows when the API server has taken the change in.
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "rollcall-dry-run"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: app.BadImage}}},
	}
	return s.client.Retry(ctx, "waiting for admission to follow the webhook's change", func(ctx context.Context) error {
		_, err := s.client.Typed.CoreV1().Pods(s.namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if refused := err != nil && strings.Contains(err.Error(), app.DeadWebhookName); refused != refuse {
			return recorder.ErrTimeout
		}
		return nil
	})
}
