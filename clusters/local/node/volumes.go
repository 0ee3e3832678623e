package node

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

const provisioner = "rollcall/volumes"

// provisionVolumes makes a volume for each claim, and deletes it with the claim, until ctx is done. The real volume controller binds them.
func provisionVolumes(ctx context.Context, client corev1client.CoreV1Interface) {
	// A failure is tried again at the next resync.
	const resync = 5 * time.Second
	provision := func(object any) {
		claim := object.(*corev1.PersistentVolumeClaim)
		if claim.Spec.VolumeName != "" || claim.Annotations["volume.kubernetes.io/storage-provisioner"] != provisioner {
			return
		}
		_, _ = client.PersistentVolumes().Create(ctx, volumeFor(claim), metav1.CreateOptions{})
	}
	reclaim := func(object any) {
		if claim, is := object.(*corev1.PersistentVolumeClaim); is {
			_ = client.PersistentVolumes().Delete(ctx, volumeName(claim), metav1.DeleteOptions{})
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "persistentvolumeclaims", "", fields.Everything()),
		ObjectType:    &corev1.PersistentVolumeClaim{},
		ResyncPeriod:  resync,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: provision, UpdateFunc: func(_, object any) { provision(object) }, DeleteFunc: reclaim},
	})
	informer.RunWithContext(ctx)
}

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	name := volumeName(claim)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:         corev1.ResourceList{corev1.ResourceStorage: claim.Spec.Resources.Requests[corev1.ResourceStorage]},
			AccessModes:      claim.Spec.AccessModes,
			VolumeMode:       claim.Spec.VolumeMode,
			StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef:         &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: "/never-mounted/" + name},
			},
		},
	}
}
