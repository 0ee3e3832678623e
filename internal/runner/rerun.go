package runner

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/internal/text/names"
)

// rerun returns the command that repeats one case under the same conditions.
func (o *Options) rerun(c plan.Case, provider string) string {
	words := []string{"rollcall", "run", "--target", c.Target.Source(), "--scenario", c.Scenario.Source(), "--mode", string(c.Mode), "--cluster", provider}
	if o.Rerun != nil {
		words = o.Rerun(c)
	} else if o.Source != nil || len(c.Scenario.Steps) == 0 {
		// No flag names a provider of the caller's own, or steps that are written in Go.
		return ""
	}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	add("--kubeconfig", o.Access.Kubeconfig)
	add("--context", o.Access.Context)
	add("--kubernetes-version", o.KubernetesVersion)
	add("--upgrade-from-kubernetes", c.Target.UpgradeFromKubernetes)
	add("--kubernetes-bin-dir", o.KubernetesBinDir)
	add("--node-image", o.NodeImage)
	add("--feature-gates", names.FeatureGates(o.FeatureGates))
	add("--workload-image", strings.Join(o.WorkloadImages, ","))
	add("--storage-class", o.StorageClass)
	if o.Deadline != 0 {
		add("--deadline", o.Deadline.String())
	}
	if o.Patience != 0 {
		add("--patience", o.Patience.String())
	}
	for _, flag := range []struct {
		name string
		set  bool
	}{{"--in-cluster", o.Access.InCluster}, {"--install", o.Install}, {"--offline", o.Offline}, {"--no-tap", o.NoTap}, {"--rbac", o.RBAC}} {
		if flag.set {
			words = append(words, flag.name)
		}
	}
	// In the same folder it would replace the report that it came from.
	add("--out", filepath.Join(cmp.Or(o.Out, "_artifacts"), "rerun"))
	return names.Command(words...)
}
