package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/clusters/existing"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/runner/disturb"
	"github.com/rollcall/rollcall/internal/runner/outdir"
	"github.com/rollcall/rollcall/internal/text/suggest"
)

// DefaultDeadline is the controller's time for each expectation, unless the options or the target give another.
const DefaultDeadline = 30 * time.Second

// Bounds on the options. Every round's result is held in memory, and spans are added up.
const (
	mostRounds = 1000
	longest    = 1000 * time.Hour
)

// Options are those of package engine, with what only Rollcall's own commands set.
type Options struct {
	engine.Options
	// Warm, if set, gives the run the lab of the run before, and keeps it for the next.
	Warm *Warm
	// Shard goes into the report.
	Shard string
	// Rerun replaces the command and the selection in the line that a result gives for repeating its case.
	Rerun func(plan.Case) []string
	// Foreseen picks failures that are no surprise, though no known gap lists them. They are not run a second time to make sure.
	Foreseen func(report.Result) bool
	// Cache, if set, stands in for the cases of a batch that it has, and is given the others.
	Cache Cache
}

// Cache holds the records of cases that have run before.
type Cache interface {
	Get(plan.Case) (_ lab.Record, found bool)
	// Put is given each case that passed or failed as foreseen, at its first attempt.
	Put(plan.Case, lab.Record)
}

type silent struct{}

func (silent) Say(string)                       {}
func (silent) Finished(report.Result, int, int) {}

// complete fills in defaults, and returns the first error that shows without a cluster.
func (o *Options) complete(targets []*target.Target) error {
	o.Cluster, o.Repeat = cmp.Or(o.Cluster, clusters.Auto), cmp.Or(o.Repeat, 1)
	if o.Progress == nil {
		o.Progress = silent{}
	}
	if err := suggest.Check("cluster", o.Cluster, clusters.Names()); err != nil {
		return err
	}
	if o.KubernetesVersion != "" {
		o.KubernetesVersion = "v" + strings.TrimPrefix(o.KubernetesVersion, "v")
	}
	if err := cmp.Or(o.checkValues(), o.checkProvider(), checkFolder(o.Out)); err != nil {
		return err
	}
	if o.Warm != nil && (len(targets) != 1 || o.Repeat > 1 || o.Keep) {
		return errors.New("--warm keeps one cluster, so it needs one --target, and cannot go with --repeat or --keep")
	}
	if err := o.checkTap(targets); err != nil {
		return err
	}
	traits := cmp.Or(o.Source, &clusters.Source{Traits: clusters.TraitsOf(o.Cluster)}).Traits
	if o.namesCluster() {
		traits = clusters.TraitsOf(clusters.Existing)
	}
	for _, t := range targets {
		if err := cmp.Or(install.CheckConsent(t.Controller, traits, o.Install), install.Check(t.Controller, traits), o.checkUpgrade(t)); err != nil {
			return fmt.Errorf("target %s: %w", t.Source(), err)
		}
	}
	return nil
}

func (o *Options) checkValues() error {
	switch {
	case o.Deadline != 0 && o.Deadline < time.Second, o.Patience != 0 && o.Patience < time.Second:
		return errors.New("--deadline and --patience must be at least 1s")
	case max(o.Deadline, o.Patience) > longest:
		return fmt.Errorf("--deadline and --patience can be at most %gh", longest.Hours())
	case o.Parallel < 0, o.Repeat < 1:
		return errors.New("--parallel and --repeat must be at least 1")
	case o.Repeat > mostRounds:
		return fmt.Errorf("--repeat can be at most %d", mostRounds)
	case o.StorageClass != "" && len(validation.IsDNS1123Subdomain(o.StorageClass)) > 0:
		return fmt.Errorf("--storage-class %q is not the name of a storage class: that has only lower-case letters, digits, dashes and dots", o.StorageClass)
	case o.KubernetesVersion != "" && !isRelease(o.KubernetesVersion):
		return fmt.Errorf("--kubernetes-version %s is not an exact release such as 1.37.2", o.KubernetesVersion[1:])
	case o.KubernetesVersion != "" && o.KubernetesBinDir != "":
		return errors.New("--kubernetes-version and --kubernetes-bin-dir each choose Kubernetes; give one")
	}
	for gate := range o.FeatureGates {
		if err := target.CheckGate(gate); err != nil {
			return fmt.Errorf("--feature-gates: %w", err)
		}
	}
	for _, image := range append([]string{o.NodeImage}, o.WorkloadImages...) {
		if _, err := name.ParseReference(image); err != nil && image != "" {
			return fmt.Errorf("%q is not the name of an image", image)
		}
	}
	if o.KubernetesBinDir != "" {
		return programs.CheckBinDir(o.KubernetesBinDir)
	}
	return nil
}

// checkTap refuses what needs a tap where there would be none. If the provider is still open, it picks the one that has.
func (o *Options) checkTap(targets []*target.Target) error {
	for _, kind := range o.Disturb {
		if err := suggest.Check("disturbance", disturb.Kind(kind), disturb.Kinds()); err != nil {
			return err
		}
	}
	o.Disturb = slices.Compact(slices.Sorted(slices.Values(o.Disturb)))
	flag := "--disturb"
	switch {
	case len(o.Disturb) == 0 && !o.RBAC:
		return nil
	case len(o.Disturb) == 0:
		flag = "--rbac"
	case o.Repeat > 1:
		return errors.New("--disturb derives its cases from one round, so it cannot go with --repeat. Repeat the scenario files that it saves")
	}
	provider := o.Cluster
	switch {
	case o.NoTap:
		return fmt.Errorf("%s needs the tap, so it cannot go with --no-tap", flag)
	case o.namesCluster():
		provider = clusters.Existing
	case provider == clusters.Auto && o.NodeImage == "" && o.Source == nil:
		provider, o.Cluster = clusters.Local, clusters.Local
	}
	for _, t := range targets {
		if err := lab.CheckTap(t, cmp.Or(o.Source, &clusters.Source{Traits: clusters.TraitsOf(provider)}).Traits); err != nil {
			return fmt.Errorf("%s needs the tap, and %w", flag, err)
		}
	}
	return nil
}

func isRelease(version string) bool {
	parsed, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil && parsed.Major() == 1 && parsed.Metadata() == ""
}

func (o *Options) namesCluster() bool { return o.Access != existing.Access{} || o.RESTConfig != nil }

// checkProvider refuses an option that the provider would ignore.
func (o *Options) checkProvider() error {
	provider := o.Cluster
	if o.Source != nil {
		return o.checkSource()
	}
	for _, need := range []struct {
		given          bool
		flag, provider string
	}{
		{o.namesCluster(), "--kubeconfig, --context or --in-cluster", clusters.Existing},
		{o.Install, "--install", clusters.Existing},
		{o.KubernetesBinDir != "", "--kubernetes-bin-dir", clusters.Local},
		{o.NodeImage != "", "--node-image", clusters.Kind},
	} {
		if !need.given {
			continue
		}
		if provider != clusters.Auto && provider != need.provider {
			return fmt.Errorf("%s is for --cluster %s, not %s", need.flag, need.provider, provider)
		}
		provider = need.provider
	}
	if provider != clusters.Existing {
		return nil
	}
	if o.KubernetesVersion != "" {
		return errors.New("--kubernetes-version cannot change an existing cluster")
	}
	if o.RESTConfig != nil {
		return nil
	}
	_, err := o.Access.Config()
	return err
}

func (o *Options) checkSource() error {
	switch {
	case o.Source.Name == "" || o.Source.New == nil:
		return errors.New("a clusters.Source needs a Name and a New")
	case o.Cluster != clusters.Auto || o.namesCluster() || o.KubernetesVersion+o.KubernetesBinDir+o.NodeImage != "":
		return fmt.Errorf("the source %s makes the clusters, so the options cannot choose a cluster, a Kubernetes or a node image too", o.Source.Name)
	}
	return nil
}

func checkFolder(dir string) error {
	if dir == "" {
		return nil
	}
	return outdir.Check(dir)
}
