//go:build campaign

// Package bugs runs the kubectl reproduction of each page in docs/bugs, and holds it to the output that the page shows.
package bugs

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/internal/host/provider"
	"github.com/rollcall/rollcall/internal/runner"
)

// limit is how long one reproduction may take. That of a race tries many times.
const limit = 8 * time.Minute

var (
	targetFlag   = regexp.MustCompile("`rollcall run --target ([\\w.-]+)")
	reproduction = regexp.MustCompile("(?s)\n## Reproduction\n.*?```sh\n(.*?)```")
	actual       = regexp.MustCompile("(?s)\n## Actual\n.*?```text\n(.*?)```")
)

// page is what the test reads of one bug report.
type page struct {
	name, script, output string
	needsThreeNodes      bool
}

func pagesByTarget(g Gomega) map[string][]page {
	files, err := filepath.Glob("../../docs/bugs/*.md")
	g.Expect(err).NotTo(HaveOccurred())
	pages := map[string][]page{}
	// Stored reports link to this page where it is.
	for _, file := range append(files, "../../docs/bare-strategy.md") {
		text, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		part := func(pattern *regexp.Regexp) string {
			match := pattern.FindSubmatch(text)
			g.Expect(match).NotTo(BeNil(), "%s has nothing like %s", file, pattern)
			return string(match[1])
		}
		name, target := strings.TrimSuffix(filepath.Base(file), ".md"), part(targetFlag)
		pages[target] = append(pages[target], page{
			name: name, script: part(reproduction), output: part(actual),
			needsThreeNodes: bytes.Contains(text, []byte("three workers")),
		})
	}
	return pages
}

func TestEachReproductionShowsItsBug(t *testing.T) {
	for target, pages := range pagesByTarget(NewWithT(t)) {
		t.Run(target, func(t *testing.T) {
			g := NewWithT(t)
			cases, err := plan.Selection{Targets: []string{target}, Scenarios: []string{"rolling-update"}}.Cases()
			g.Expect(err).NotTo(HaveOccurred())
			cluster := startCluster(t, cases)
			// A page for an operator that runs its own application leaves the image to its reader.
			image := append(slices.Clone(cases[0].Target.Workload.Images), "")[0]
			if slices.ContainsFunc(pages, func(one page) bool { return one.needsThreeNodes }) {
				addTwoNodes(t, cluster)
			}
			kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
			g.Expect(provider.WriteKubeconfig(cluster.KubernetesRestConfig(), kubeconfig)).To(Succeed())
			for _, one := range pages {
				t.Run(one.name, func(t *testing.T) {
					// A taint would sway the other pages' pods.
					if !strings.Contains(one.script, "kubectl taint") {
						t.Parallel()
					}
					one.reproduce(t, kubeconfig, image)
				})
			}
		})
	}
}

// startCluster returns a cluster that runs the cases' controller until the test ends.
func startCluster(t *testing.T, cases []plan.Case) clusters.Provider {
	g := NewWithT(t)
	options := engine.Options{Cluster: "local"}
	if cases[0].Target.NeedsRealPods() {
		options.Cluster = "kind"
	}
	run, err := runner.New(cases, runner.Options{Options: options})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run.Open(t.Context())).To(Succeed())
	t.Cleanup(func() {
		_, _ = run.Close()
		run.Release()
	})
	lab, err := run.Lab(t.Context(), cases[0].Target)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(lab.Admit(t.Context(), cases[0])).To(Succeed())
	return lab.Cluster()
}

// addTwoNodes takes nodes from the cluster's pool, and opens them to every pod.
func addTwoNodes(t *testing.T, cluster clusters.Provider) {
	g := NewWithT(t)
	client, err := kubernetes.NewForConfig(cluster.KubernetesRestConfig())
	g.Expect(err).NotTo(HaveOccurred())
	lease, err := cluster.(clusters.NodePool).LeaseNodes(t.Context(), "worker", 2, true)
	g.Expect(err).NotTo(HaveOccurred())
	for _, name := range lease.Names() {
		g.Expect(lease.Join(t.Context(), name, nil)).To(Succeed())
		_, err := client.CoreV1().Nodes().Patch(t.Context(), name, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
		g.Expect(err).NotTo(HaveOccurred())
	}
}

// reproduce runs the page's commands in a namespace of their own.
func (p page) reproduce(t *testing.T, shared, image string) {
	g, dir := NewWithT(t), t.TempDir()
	config, err := clientcmd.LoadFromFile(shared)
	g.Expect(err).NotTo(HaveOccurred())
	config.Contexts[config.CurrentContext].Namespace = p.name
	kubeconfig := filepath.Join(dir, "kubeconfig")
	g.Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())

	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	const prepare = "kubectl create namespace \"$0\"\nkubectl wait --for=create serviceaccount/default\n"
	shell := exec.CommandContext(ctx, "sh", "-euc", prepare+p.script, p.name)
	var output bytes.Buffer
	shell.Dir, shell.Env = dir, append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Dir(shared), "IMAGE="+image)
	shell.Stdout, shell.Stderr, shell.WaitDelay = &output, &output, time.Second
	err = shell.Run()
	t.Log(output.String())
	g.Expect(err).NotTo(HaveOccurred())
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	g.Expect(words(p.output)).NotTo(BeEmpty())
	g.Expect(words(output.String())).To(HaveSuffix(words(p.output)))
}
