// Package provider shows one of Rollcall's providers in an e2e-framework suite.
package provider

import (
	"context"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient/wait"
	"sigs.k8s.io/e2e-framework/klient/wait/conditions"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/rollcall/rollcall/clusters/local"
)

var environment = env.New()

func TestMain(m *testing.M) {
	environment.Setup(envfuncs.CreateCluster(local.New(local.Options{}), "example"), envfuncs.CreateNamespace("example"))
	environment.Finish(envfuncs.DestroyCluster("example"))
	os.Exit(environment.Run(m))
}

func TestAPodRuns(t *testing.T) {
	environment.Test(t, features.New("pod").Assess("becomes Ready", func(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
		resources := config.Client().Resources()
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "app", Namespace: "example"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "busybox"}}},
		}
		if err := resources.Create(ctx, pod); err != nil {
			t.Fatal(err)
		}
		if err := wait.For(conditions.New(resources).PodReady(pod), wait.WithInterval(200*time.Millisecond), wait.WithTimeout(time.Minute)); err != nil {
			t.Fatal(err)
		}
		return ctx
	}).Feature())
}
