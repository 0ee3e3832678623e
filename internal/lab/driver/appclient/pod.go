package appclient

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/workload/app"
)

//go:embed write.sh
var writeScript string

// writeCommand returns the command that keeps writing records. It needs a folder that it can write to.
func writeCommand(spec *target.Client, dir string) []string {
	timeout, pause := fmt.Sprint(spec.WriteTimeout().Seconds()), fmt.Sprint(spec.Pause().Seconds())
	return []string{"sh", "-c", writeScript, name, spec.Write, timeout, pause, dir + "/output"}
}

func newPod(spec *target.Client, application string) *corev1.Pod {
	container := corev1.Container{
		Name: "client", Image: spec.Image, ImagePullPolicy: corev1.PullIfNotPresent, SecurityContext: app.Restricted(),
		Env: []corev1.EnvVar{{Name: "NAMESPACE", Value: application}},
		// A client that is starved of CPU would time out on an application that is well.
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m")}},
	}
	for _, word := range writeCommand(spec, "/dev/shm") {
		container.Command = append(container.Command, literal(word))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Env)) {
		app.SetVar(&container, key, literal(strings.ReplaceAll(spec.Env[key], "${NAMESPACE}", application)))
	}
	if spec.Secret != "" {
		source := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
		container.EnvFrom = []corev1.EnvFromSource{{Prefix: "SECRET_", SecretRef: source}}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{container},
			// A second start would number its records from 1 again.
			RestartPolicy:                 corev1.RestartPolicyNever,
			AutomountServiceAccountToken:  new(false),
			TerminationGracePeriodSeconds: new(int64(1)),
		},
	}
}

// literal keeps the kubelet from expanding anything in a text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
