// Package runflags defines the flags of a run once, for the binary and for `go test`.
package runflags

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/internal/runner"
	"github.com/rollcall/rollcall/internal/text/names"
)

// Flags holds the values of the flags.
type Flags struct {
	Selection plan.Selection
	Options   engine.Options
	GapsFile  string
	Warm      bool
	Verbose   bool
}

// GapsFlag is the name of the flag that sets GapsFile.
const GapsFlag = "write-known-gaps"

// Bind defines the flags in set.
func (f *Flags) Bind(set *pflag.FlagSet) {
	s := &f.Selection
	set.Var((*list)(&s.Targets), "target", "a built-in target or a target `file`; repeat it for more (default: the default targets)")
	f.BindScenarios(set)
	set.Var((*list)(&s.Suites), "suite", "only this `suite`: recovery, safety, queueing or upgrade")
	set.Var((*list)(&s.Modes), "mode", "only this `mode`, such as ordered, parallel or recreate")
	set.StringVar(&s.UpgradeFromKubernetes, "upgrade-from-kubernetes", "", "the `release` whose controller manager the stock targets start from, in the suite upgrade")
	set.Var(&s.Shard, "shard", "run only part I of N even parts")
	set.IntVar(&f.Options.Repeat, "repeat", 1, "run every case `N` times, and fail if a verdict varies")
	set.BoolVar(&f.Verbose, "verbose", false, "print a line for each case, and every verdict and bug in the summary")
	f.BindCluster(set)
}

// BindExploration defines the flags that the explorer shares with a run.
func (f *Flags) BindExploration(set *pflag.FlagSet) {
	s := &f.Selection
	set.Var((*list)(&s.Targets), "target", "a built-in target or a target `file`")
	set.Var((*list)(&s.Modes), "mode", "only this `mode`; repeat it for more (default: all of the target's)")
	set.Var(&s.Shard, "shard", "draw other scenarios than the other N-1 shards with the same seed")
	f.BindCluster(set)
}

// BindDisturb defines the flag that adds cases to those selected.
func (f *Flags) BindDisturb(set *pflag.FlagSet) {
	set.Func("disturb", "also disturb the controller in this `way`: crash, stale or conflict; repeat it for more", func(text string) error {
		for kind := range strings.SplitSeq(text, ",") {
			f.Options.Disturb = append(f.Options.Disturb, strings.TrimSpace(kind))
		}
		return nil
	})
}

// BindCommandOnly defines the flags that only `rollcall run` can act on.
func (f *Flags) BindCommandOnly(set *pflag.FlagSet) {
	set.StringVar(&f.GapsFile, GapsFlag, "", "record this run's failures as known gaps in a target `file`, the one under test or a new one")
	set.BoolVar(&f.Warm, "warm", false, "keep the cluster, and on each Enter restart the controller and run again")
}

// RefuseCommandOnly defines those flags for `go test`, where each says why it cannot be used.
func (f *Flags) RefuseCommandOnly(set *pflag.FlagSet) {
	refuse := func(reason string) func(string) error {
		return func(string) error { return errors.New(reason) }
	}
	const usage = "only for `rollcall run`"
	set.Func(GapsFlag, usage, refuse("a test does not edit the target that it tests. Use `rollcall run --write-known-gaps`"))
	set.BoolFunc("warm", usage, refuse("Ginkgo runs its specs once, and reads no keyboard. Use `rollcall run --warm`"))
}

// BindCluster defines the flags that say where and how cases run, and none that picks them.
func (f *Flags) BindCluster(set *pflag.FlagSet) {
	o := &f.Options
	o.Repeat = 1
	set.StringVar(&o.Cluster, "cluster", clusters.Auto, "the `provider`: auto, kind, local or existing")
	set.StringVar(&o.Access.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` of an existing cluster")
	set.StringVar(&o.Access.Context, "context", "", "the `name` of an existing cluster's context")
	set.BoolVar(&o.Access.InCluster, "in-cluster", false, "use the cluster that this pod runs in")
	set.BoolVar(&o.Install, "install", false, "install or start the target's controller on an existing cluster, and remove it afterwards")
	set.StringVar(&o.NodeImage, "node-image", "", "kind's node `image`")
	set.Var((*list)(&o.WorkloadImages), "workload-image", "a busybox `image` for the test pods; repeat it for more")
	set.StringVar(&o.StorageClass, "storage-class", "", "the storage `class` of claims (default: the cluster's default)")

	set.Var((*span)(&o.Deadline), "deadline", fmt.Sprintf("the controller's time for each expectation (default: the target's own, or else %s)", runner.DefaultDeadline))
	set.DurationVar(&o.Patience, "patience", 0, "the cluster's time for each expectation (default: 2m on local, 5m elsewhere)")
	set.IntVar(&o.Parallel, "parallel", 0, "run at most `N` cases at once (default: what the machine can carry)")
	set.BoolVar(&o.Strict, "strict", false, "fail on known gaps too")
	set.BoolVar(&o.Keep, "keep", false, "leave the clusters up, and say how to get in")
	set.BoolVar(&o.NoTap, "no-tap", false, "let the controllers talk to the API server directly, so that their writes are not recorded")
	set.BoolVar(&o.RBAC, "rbac", false, "give the controller only the rights that its manifests grant, and not an administrator's")
	f.BindLocal(set)
}

// BindLocal defines only the flags that bear on any throwaway local cluster.
func (f *Flags) BindLocal(set *pflag.FlagSet) {
	o := &f.Options
	set.StringVar(&o.KubernetesVersion, "kubernetes-version", "", "the `release` of Kubernetes, such as 1.37.2")
	set.StringVar(&o.KubernetesBinDir, "kubernetes-bin-dir", "", "a `folder` with kube-apiserver, kube-controller-manager and kube-scheduler")
	set.Var((*gates)(&o.FeatureGates), "feature-gates", "feature gates to add to each target's, as A=true,B=false")
	set.BoolVar(&o.Offline, "offline", false, "contact nothing but the cluster and the Go module source")
	set.StringVar(&o.Out, "out", "_artifacts", "the `folder` for the report and the artifacts")
}

// BindScenarios defines --scenario.
func (f *Flags) BindScenarios(set *pflag.FlagSet) {
	set.Var((*list)(&f.Selection.Scenarios), "scenario", "a scenario's name, a `glob`, a file or a folder; repeat it for more (default: all)")
}

// Cases checks the flags and returns the cases that they select.
func (f *Flags) Cases() ([]plan.Case, error) {
	// To the runner a zero means the default, which is not what someone who typed one meant.
	if f.Options.Repeat == 0 || f.Options.Out == "" {
		return nil, errors.New("--repeat cannot be 0, nor --out empty")
	}
	return f.Selection.Cases()
}

// Runner checks the flags and returns the runner that they ask for. warm may be nil.
func (f *Flags) Runner(progress engine.Progress, warm *runner.Warm) (*runner.Runner, error) {
	cases, err := f.Cases()
	if err != nil {
		return nil, err
	}
	options := f.RunnerOptions(progress)
	options.Warm = warm
	return runner.New(cases, options)
}

// RunnerOptions returns the options that the flags ask for, unchecked.
func (f *Flags) RunnerOptions(progress engine.Progress) runner.Options {
	options := runner.Options{Options: f.Options, Shard: f.Selection.Shard.String()}
	options.Progress = progress
	return options
}

// list is a flag that may be repeated, or hold several values with commas between them.
type list []string

func (l *list) String() string { return strings.Join(*l, ",") }
func (*list) Type() string     { return "strings" }

func (l *list) Set(text string) error {
	if _, err := os.Stat(text); err == nil {
		*l = append(*l, text)
		return nil
	}
	for value := range strings.SplitSeq(text, ",") {
		if value = strings.TrimSpace(value); value == "" {
			return errors.New("it has an empty name")
		}
		*l = append(*l, value)
	}
	return nil
}

// span is a duration that stays zero unless it is given.
type span time.Duration

func (*span) Type() string { return "duration" }

func (s *span) String() string {
	if *s == 0 {
		return ""
	}
	return time.Duration(*s).String()
}

func (s *span) Set(text string) error {
	given, err := time.ParseDuration(text)
	if *s = span(given); err == nil && given == 0 {
		return errors.New("it cannot be 0")
	}
	return err
}

type gates map[string]bool

func (g *gates) String() string { return names.FeatureGates(*g) }
func (*gates) Type() string     { return "gates" }

func (g *gates) Set(text string) error {
	if *g == nil {
		*g = gates{}
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		enabled, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("%q must be NAME=true or NAME=false", pair)
		}
		(*g)[strings.TrimSpace(name)] = enabled
	}
	return nil
}
