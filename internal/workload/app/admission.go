package app

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// This file has what makes the API server or a kubelet turn a pod away.

const (
	// DeadWebhookName is in the error of each request that DeadWebhook fails.
	DeadWebhookName = "down.rollcall.test"
	// ForbiddenSysctl is one that no kubelet can be told to allow.
	ForbiddenSysctl = "rollcall.forbidden"
	// SysctlForbidden is a kubelet's reason for rejecting such a pod.
	SysctlForbidden = "SysctlForbidden"
)

// DeadWebhook returns a webhook that every new pod of one namespace must pass. Its Service does not exist, so no request leaves the API server.
func DeadWebhook(namespace string) *unstructured.Unstructured {
	// The type always converts.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&admissionv1.ValidatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:              DeadWebhookName,
			ClientConfig:      admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: namespace, Name: "rollcall-absent"}},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	return &unstructured.Unstructured{Object: fields}
}

// SetForbiddenSysctl makes the pod one that the scheduler places, and that its kubelet then rejects.
func (p *Pod) SetForbiddenSysctl() {
	if p.Spec.SecurityContext == nil {
		p.Spec.SecurityContext = &corev1.PodSecurityContext{}
	}
	p.Spec.SecurityContext.Sysctls = append(p.Spec.SecurityContext.Sysctls, corev1.Sysctl{Name: ForbiddenSysctl, Value: "1"})
}

// HasForbiddenSysctl reports whether a kubelet would reject the pod for it.
func HasForbiddenSysctl(pod *corev1.PodSpec) bool {
	isForbidden := func(sysctl corev1.Sysctl) bool { return sysctl.Name == ForbiddenSysctl }
	return pod.SecurityContext != nil && slices.ContainsFunc(pod.SecurityContext.Sysctls, isForbidden)
}
