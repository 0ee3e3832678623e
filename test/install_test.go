package test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/rollcall/rollcall/clusters"
)

// owner is a user with a cluster of their own.
type owner struct {
	*user
	cluster clusters.Provider
	client  client.Client
}

func newOwner(t *testing.T, cluster clusters.Provider) *owner {
	o := &owner{user: newUser(t), cluster: cluster}
	var err error
	o.client, err = client.New(cluster.KubernetesRestConfig(), client.Options{})
	o.Expect(err).NotTo(HaveOccurred())
	return o
}

// on returns the arguments of a command on the owner's cluster.
func (o *owner) on(command string, args ...string) []string {
	return append([]string{command, "--kubeconfig", o.cluster.GetKubeconfig()}, args...)
}

func (o *owner) start(args ...string) *exec.Cmd {
	cmd := o.command(args...)
	cmd.Stdout, cmd.Stderr = o.t.Output(), o.t.Output()
	o.Expect(cmd.Start()).To(Succeed())
	return cmd
}

func (o *owner) parse(text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	o.Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
	return object
}

func (o *owner) create(text string) *unstructured.Unstructured {
	object := o.parse(text)
	o.ExpectWithOffset(1, o.client.Create(o.t.Context(), object)).To(Succeed())
	return object
}

// admits asks whether a pod could be created in a namespace.
func (o *owner) admits(namespace string) error {
	pod := o.parse(`{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: a, image: a}]}}`)
	pod.SetNamespace(namespace)
	return o.client.Create(o.t.Context(), pod, client.DryRunAll)
}

// admitsInRun is admits for the first namespace of any run.
func (o *owner) admitsInRun() error {
	var namespaces corev1.NamespaceList
	if err := o.client.List(o.t.Context(), &namespaces, client.HasLabels{"rollcall/run"}); err != nil || len(namespaces.Items) == 0 {
		return fmt.Errorf("found no namespace of a run (%v)", err) //nolint:errorlint // it may be nil
	}
	return o.admits(namespaces.Items[0].Name)
}

// inventory names every object in the cluster but its Events, which expire by themselves.
func (o *owner) inventory(ctx context.Context) (all []string, err error) {
	config := o.cluster.KubernetesRestConfig()
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list"}}, lists))
	if err != nil {
		return nil, err
	}
	for resource := range resources {
		if resource.Resource == "events" {
			continue
		}
		list, err := metadata.NewForConfigOrDie(config).Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			all = append(all, fmt.Sprintf("%s %s/%s %s %v %v", resource.GroupResource(), item.Namespace, item.Name, item.UID, item.Labels, item.Finalizers))
		}
	}
	slices.Sort(all)
	return all, nil
}

// settled returns the inventory of a new cluster, once its controllers have furnished each namespace and nothing more appears.
func (o *owner) settled() (all []string) {
	o.Eventually(func(g Gomega) {
		var err error
		before := all
		all, err = o.inventory(o.t.Context())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(all).To(Equal(before))
		count := func(pattern ...string) int {
			return len(slices.DeleteFunc(slices.Clone(all), func(line string) bool {
				return !strings.HasPrefix(line, pattern[0]) || !strings.Contains(line, pattern[1])
			}))
		}
		g.Expect([]int{count("serviceaccounts ", "/default "), count("configmaps ", "/kube-root-ca.crt ")}).To(HaveEach(count("namespaces ", "")))
	}, "1m", "3s").Should(Succeed())
	return all
}

func TestAnInstalledControllerHarmsNoOneAndLeavesNothing(t *testing.T) {
	t.Parallel()
	o, ctx := newOwner(t, startCluster(t)), t.Context()
	manifests, err := filepath.Abs("testdata/dead-webhooks.yaml")
	o.Expect(err).NotTo(HaveOccurred())
	o.write("gate.yaml", targetFile("name: gate\nextends: statefulset\ncontroller: {manifests: ["+manifests+"]}\n"))
	install := o.on("run", "--install", "--target", "gate.yaml", "--scenario", "rolling-update", "--mode", "ordered", "--deadline", "10m")
	underWay := func() *exec.Cmd {
		cmd := o.start(install...)
		o.Eventually(o.admitsInRun, "1m", "100ms").Should(MatchError(ContainSubstring("failed calling webhook")))
		return cmd
	}
	webhooks := func(name, namespace string) string {
		return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %s}, webhooks: [{name: a.example.com,
			admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: a, namespace: %s}}}]}`, name, namespace)
	}

	// An object that is in the way stops the run before it has made anything.
	role := o.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: gate, namespace: kube-system}}`)
	before := o.settled()
	o.Expect(o.rollcall(3, install...)).To(ContainSubstring("Role gate: the cluster has it already, and Rollcall changes nothing"))
	o.Expect(o.inventory(ctx)).To(Equal(before))
	o.Expect(o.client.Delete(ctx, role)).To(Succeed())

	o.create(webhooks("a-strangers", "default"))
	before = o.settled()
	killed := underWay()
	o.Expect(o.admits("default")).To(Succeed())
	o.Expect(o.client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, client.DryRunAll)).To(Succeed())
	o.Expect(o.rollcall(0, o.on("clean")...)).To(Equal("Nothing to clean.\n"))

	// The controller makes things for itself, and a stranger starts to use one of its kinds.
	o.create(`{apiVersion: example.com/v1alpha1, kind: Gate, metadata: {name: held, finalizers: [example.com/in-use]}}`)
	o.create(webhooks("its-own", "gate-system"))
	note := o.create(`{apiVersion: example.com/v1alpha1, kind: Note, metadata: {name: precious, namespace: default}}`)
	o.Expect(killed.Process.Kill()).To(Succeed())
	_ = killed.Wait()
	o.Expect(o.rollcall(3, install...)).To(ContainSubstring("from another run of Rollcall"))
	o.Expect(o.rollcall(0, o.on("clean", "--dry-run")...)).To(ContainSubstring("Would remove the installed ValidatingWebhookConfiguration gate\n"))
	o.Expect(o.rollcall(3, o.on("clean")...)).To(ContainSubstring("left CustomResourceDefinition notes.example.com, because Note default/precious"))
	o.Expect(o.client.Delete(ctx, note)).To(Succeed())
	o.Expect(o.rollcall(0, o.on("clean")...)).To(Equal("Removing the installed CustomResourceDefinition notes.example.com\n"))
	o.Eventually(o.inventory, "30s", "200ms").WithContext(ctx).Should(Equal(before))

	// A namespace that will not go does not keep the webhooks there.
	stopped := underWay()
	var namespaces corev1.NamespaceList
	o.Expect(o.client.List(ctx, &namespaces, client.HasLabels{"rollcall/run"})).To(Succeed())
	hold := o.create(`{apiVersion: v1, kind: Secret, metadata: {name: hold, finalizers: [example.com/hold], namespace: ` + namespaces.Items[0].Name + `}}`)
	o.Expect(stopped.Process.Signal(syscall.SIGTERM)).To(Succeed())
	o.Eventually(func() error {
		return o.client.Get(ctx, client.ObjectKey{Name: "gate"}, o.parse(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}`))
	}, "30s", "100ms").Should(MatchError(ContainSubstring("not found")))
	o.Expect(o.client.Patch(ctx, hold, client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"finalizers":null}}`)))).To(Succeed())
	o.Expect(exitCode(stopped.Wait())).To(Equal(130))
	o.Eventually(o.inventory, "30s", "200ms").WithContext(ctx).Should(Equal(before))
}
