package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	goruntime "runtime"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/image"
	"github.com/rollcall/rollcall/internal/host/process"
)

const (
	builtImage = "localhost/rollcall/controller:built"
	podDir     = "/etc/rollcall"
	// podCertDir is where controller-runtime looks by default.
	podCertDir = "/tmp/k8s-webhook-server/serving-certs"
)

// startPod runs the controller from the first Deployment of its own manifests.
func (i *Installation) startPod(ctx context.Context) error {
	objects := slices.Clone(i.manifests)
	var added []runtime.Object
	deployment := &appsv1.Deployment{}
	at := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return object.GetKind() == "Deployment" })
	if at < 0 {
		deployment, added = plainDeployment()
	} else {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[at].Object, deployment); err != nil {
			return err
		}
		objects = slices.Delete(objects, at, at+1)
	}
	pod := &deployment.Spec.Template.Spec
	pod.Containers = slices.DeleteFunc(pod.Containers, func(c corev1.Container) bool {
		return slices.Contains(i.spec.Skip.Containers, c.Name)
	})
	if len(pod.Containers) == 0 {
		return errors.New("the controller's Deployment has no container left")
	}
	manager := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "manager" })
	container := &pod.Containers[max(manager, 0)]
	deployment.Spec.Replicas = new(int32(1))
	if err := i.provideImage(ctx, container); err != nil {
		return err
	}
	configuration, err := i.configure(deployment, container, webhooksOf(objects))
	if err != nil {
		return err
	}
	for _, typed := range slices.Concat(added, configuration, []runtime.Object{deployment}) {
		object := &unstructured.Unstructured{}
		if err := scheme.Scheme.Convert(typed, object, nil); err != nil {
			return err
		}
		objects = append(objects, object)
	}
	if err := i.apply(ctx, objects); err != nil {
		return err
	}
	program := &podProgram{
		client: i.core, namespace: cmp.Or(deployment.Namespace, metav1.NamespaceDefault), deployment: deployment.Name,
		selector: metav1.FormatLabelSelector(deployment.Spec.Selector), container: container.Name,
	}
	i.setProgram(program)
	return program.awaitReady(ctx)
}

func (i *Installation) provideImage(ctx context.Context, container *corev1.Container) error {
	container.ImagePullPolicy = corev1.PullIfNotPresent
	node, loadable := i.cluster.(Node)
	if i.binary == "" {
		container.Image = cmp.Or(i.spec.Image, container.Image)
		if container.Image == "" {
			return errors.New("the chart has no Deployment to run the controller from. Give the target a command, " +
				"a module or an image")
		}
		if loadable {
			return node.Provide(ctx, container.Image)
		}
		return nil
	}
	if !loadable {
		return fmt.Errorf("the provider %T says that it takes images, but has no methods to load one", i.cluster)
	}
	built := i.moduleImage()
	if i.spec.Builtin != "" {
		built = builtinImage(i.binary)
	}
	container.Image, container.Command = built.Tag, built.Entrypoint
	return node.Load(built.Write)
}

// moduleImage has the built program wherever the controller expects it, since it may copy itself into its pods.
func (i *Installation) moduleImage() image.Image {
	places := (&variables{arch: goruntime.GOARCH, ports: map[string]int{}, pick: process.FreePort}).expandAll(i.spec.ProgramAt)
	if len(places) == 0 {
		places = []string{"/controller"}
	}
	built := image.Program(i.imageTag, i.binary, places[0])
	built.Links = map[string]string{}
	for _, place := range places[1:] {
		built.Links[place] = places[0]
	}
	return built
}

// configure gives the container the target's settings, and returns the objects that it then mounts.
func (i *Installation) configure(deployment *appsv1.Deployment, container *corev1.Container, webhooks []webhook) (objects []runtime.Object, err error) {
	next := 20000
	v := &variables{dir: podDir, certDir: podCertDir, host: "0.0.0.0", image: container.Image, ports: map[string]int{"webhook": 9443},
		pick: func() (int, error) {
			next++
			return next, nil
		}}
	maps.Copy(v.ports, i.spec.Ports)
	if len(i.spec.Args) > 0 {
		container.Args = v.expandAll(i.spec.Args)
	}
	for _, name := range slices.Sorted(maps.Keys(i.spec.Env)) {
		container.Env = slices.DeleteFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == name })
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: v.expand(i.spec.Env[name])})
	}
	// Production's requests would fill a small node and its limits throttle, and no probe should kill for the machine being busy.
	container.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("200m")}}
	container.LivenessProbe = nil
	if probe := container.ReadinessProbe; probe != nil {
		probe.InitialDelaySeconds, probe.PeriodSeconds, probe.TimeoutSeconds, probe.FailureThreshold = 0, 1, 5, 60
	}

	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Namespace: deployment.Namespace}
	}
	pod := &deployment.Spec.Template.Spec
	if len(i.spec.Files) > 0 {
		files := &corev1.ConfigMap{ObjectMeta: meta("rollcall-files"), Data: map[string]string{}}
		for name, content := range i.spec.Files {
			files.Data[name] = v.expand(content)
		}
		objects = append(objects, files)
		mount(pod, container, files.Name, podDir, corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: files.Name}},
		})
	} else {
		mount(pod, container, "rollcall-files", podDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}
	if len(webhooks) > 0 && i.certificates() == target.Issued {
		pair, err := issue(webhooks)
		if err != nil {
			return nil, err
		}
		secret := &corev1.Secret{
			ObjectMeta: meta("rollcall-certs"),
			Data:       map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key},
		}
		objects = append(objects, secret)
		mount(pod, container, secret.Name, podCertDir,
			corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}})
	}
	return objects, nil
}

// certificates leaves a chart that runs its own image to get a certificate as it does under Helm.
func (i *Installation) certificates() target.Certificates {
	if onlyImage(i.spec) && i.spec.Image == "" {
		return cmp.Or(i.spec.Certificates, target.SelfManaged)
	}
	return cmp.Or(i.spec.Certificates, target.Issued)
}

// mount puts a volume at path, in place of any that the manifests had there.
func mount(pod *corev1.PodSpec, container *corev1.Container, name, path string, source corev1.VolumeSource) {
	for _, existing := range container.VolumeMounts {
		at := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == existing.Name })
		if existing.MountPath == path && at >= 0 {
			pod.Volumes[at].VolumeSource = source
			return
		}
	}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
}

// plainDeployment runs a controller whose manifests have no Deployment, with the rights that it would have on the host.
func plainDeployment() (*appsv1.Deployment, []runtime.Object) {
	const name = "rollcall-controller"
	labels := map[string]string{"app": name}
	meta := metav1.ObjectMeta{Name: name, Namespace: name}
	deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{ServiceAccountName: name, Containers: []corev1.Container{{Name: "manager"}}},
		},
	}}
	return deployment, []runtime.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
		&corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name, Namespace: name}},
		},
	}
}
