package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/klient/decoder"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/internal/host/provider"
)

// restrictAll labels every new namespace with the restricted Pod Security level.
const restrictAll = `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: restricted}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces]}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: 'Object{metadata: Object.metadata{labels: {"pod-security.kubernetes.io/enforce": "restricted"}}}'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: restricted}
spec: {policyName: restricted}
`

func TestAnExistingClusterIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	u, cluster, ctx := newUser(t), startCluster(t), t.Context()
	client, err := klient.New(cluster.KubernetesRestConfig())
	u.Expect(err).NotTo(HaveOccurred())
	create, namespaces := decoder.CreateHandler(client.Resources()), cluster.Client().CoreV1().Namespaces()
	u.Expect(decoder.DecodeEachFile(ctx, os.DirFS("../deploy"), "rbac.yaml", create)).To(Succeed())
	u.Expect(decoder.DecodeEach(ctx, strings.NewReader(restrictAll), create)).To(Succeed())
	u.Eventually(func() (*corev1.Namespace, error) {
		return namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}, "30s").Should(HaveField("Labels", HaveKey("pod-security.kubernetes.io/enforce")))

	limited := rest.CopyConfig(cluster.KubernetesRestConfig())
	limited.Impersonate.UserName = "tester"
	u.Expect(provider.WriteKubeconfig(limited, filepath.Join(u.dir, "kubeconfig"))).To(Succeed())
	kubeconfig := u.read("kubeconfig")
	run := func(code int, args ...string) string {
		return u.rollcall(code, append([]string{"run", "--kubeconfig", "kubeconfig"}, args...)...)
	}
	u.Expect(run(3, "--target", "statefulset")).To(And(ContainSubstring("the server is "+limited.Host), ContainSubstring("may not create namespaces")))

	u.Expect(client.Resources().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "tester"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "rollcall"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "tester"}},
	})).To(Succeed())
	before, err := namespaces.List(ctx, metav1.ListOptions{})
	u.Expect(err).NotTo(HaveOccurred())
	run(0, "--target", "statefulset,statefulset-no-max-unavailable,kruise", "--mode", "parallel", "--storage-class", "standard", "--scenario",
		"failing-init-container,secret-appears-later,quota-refuses-*,evicted-*,pending-*,recreated-*,last-pod-*,controller-restart")
	for _, result := range u.report().Results {
		wanted := judge.Pass
		if result.Target != "statefulset" || result.Scenario == "controller-restart" || result.Scenario == "last-pod-does-not-fit" {
			wanted = judge.Unsupported
		}
		u.Expect(result.Verdict).To(Equal(wanted), result.Details())
	}
	u.Expect(namespaces.List(ctx, metav1.ListOptions{})).To(HaveField("Items", before.Items))
	u.Expect(u.read("kubeconfig")).To(Equal(kubeconfig))

	// --install removes what it installed, and refuses to adopt what it did not.
	roles := cluster.Client().RbacV1().ClusterRoles()
	install := []string{"run", "--kubeconfig", cluster.GetKubeconfig(), "--install", "--target", "enforcer", "--scenario", "broken-first-revision", "--mode", "ordered"}
	u.rollcall(0, install...)
	_, err = roles.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "rollcall-enforcer"}}, metav1.CreateOptions{})
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(u.rollcall(3, install...)).To(ContainSubstring("ClusterRole rollcall-enforcer: the cluster has it already"))
	u.Expect(roles.Get(ctx, "rollcall-enforcer", metav1.GetOptions{})).To(HaveField("Rules", BeEmpty()))

	// clean takes a dead run's namespace, and leaves a live run's and a stranger's.
	host, _ := os.Hostname()
	live := fmt.Sprintf("%05s00000", strconv.FormatInt(int64(os.Getpid()), 36))
	for name, id := range map[string]string{"rollcall-zzzzz00000-1": "zzzzz00000", "rollcall-" + live + "-1": live, "rollcall-notes": ""} {
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"rollcall/run": id}, Annotations: map[string]string{"rollcall/host": host}}
		u.Expect(client.Resources().Create(ctx, &corev1.Namespace{ObjectMeta: meta})).To(Succeed())
	}
	u.Expect(u.rollcall(0, "clean", "--kubeconfig", "kubeconfig")).To(Equal("Removing the namespace rollcall-zzzzz00000-1\n"))
	u.Expect(namespaces.List(ctx, metav1.ListOptions{})).To(HaveField("Items", HaveLen(len(before.Items)+2)))
}
