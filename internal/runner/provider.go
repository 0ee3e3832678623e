package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/clusters/existing"
	"github.com/rollcall/rollcall/clusters/kind"
	"github.com/rollcall/rollcall/clusters/local"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/internal/host/kindengine"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/text/plural"
)

// provider is the source of clusters that a run has settled on, and how much the machine can carry with it.
// This file and the options' checks are all that know the built-in providers by name.
type provider struct {
	source    clusters.Source
	why, node string
	// fault is why no cluster can be had.
	fault error
	// optional says that the user has not asked for this provider. The run may then give local some of the
	// cases, and gives it all of them if the first cluster does not start.
	optional bool

	patience time.Duration
	// clusters bounds those that are running, and filling those that have cases yet to start.
	clusters, filling int
	// cases bounds those under way on each cluster, and busy those that make work, on all clusters together.
	cases, busy int
	// heavyCases takes the place of cases where they run a real application.
	heavyCases int
	// advice says how to make room for more cases.
	advice string
	// caseTime is about how much longer each case makes a large run. The estimate of the time left starts from it.
	caseTime time.Duration
}

// nodeKind returns what each result says of the provider's nodes.
func (p provider) nodeKind() report.Node {
	if p.source.Traits.RunsPods {
		return report.RealNode
	}
	return report.SimulatedNode
}

// newProvider assumes little of real nodes, since it cannot know what they run on.
func newProvider(source clusters.Source, why string) provider {
	p := provider{source: source, why: why}
	if source.Traits.RunsPods {
		p.node, p.patience = "the cluster's own", 5*time.Minute
		p.clusters, p.filling = 1, 1
		p.cases, p.busy, p.heavyCases = 16, 8, 4
		p.caseTime = 5 * time.Second
		return p
	}
	cores := runtime.GOMAXPROCS(0)
	p.node, p.patience = "simulated, under a real control plane and real controllers", 2*time.Minute
	// One cluster keeps two cores busy while it starts its cases. Two more can meanwhile wait for their last.
	p.filling = max(cores/2, 1)
	p.clusters = max(min(3*p.filling, memoryGiB()*2/3), 1)
	p.cases, p.busy = 200, 16*cores
	p.caseTime = 600 * time.Millisecond / time.Duration(cores)
	return p
}

func builtin(name string, create func(gates map[string]bool) clusters.Provider) clusters.Source {
	return clusters.Source{Name: name, Traits: clusters.TraitsOf(name), New: create}
}

// chooseProvider starts no cluster.
func (r *Runner) chooseProvider(ctx context.Context) provider {
	o := r.options
	switch {
	case o.Source != nil:
		return newProvider(*o.Source, "the caller's own provider")
	case o.namesCluster():
		return r.existingProvider()
	case o.Cluster == clusters.Local:
		return r.localProvider("as asked")
	case o.KubernetesBinDir != "":
		return r.localProvider("to run the programs in --kubernetes-bin-dir")
	}
	p, err := r.findKind(ctx)
	mayFallBack := o.Cluster == clusters.Auto && o.NodeImage == ""
	switch {
	case err == nil:
		p.optional = mayFallBack
	case mayFallBack:
		return r.fallBack(err)
	default:
		p.why, p.advice = "as asked", ""
		p.fault = fmt.Errorf("kind cannot run: %w", err)
	}
	return p
}

// fallBack returns the local provider, with why kind is of no use.
func (r *Runner) fallBack(cause error) provider {
	// A program's log ends in its cause, and the report has room for one line.
	lines := strings.Split(strings.TrimSpace(cause.Error()), "\n")
	why := lines[0]
	if len(lines) > 1 {
		r.say("%s", abort.Reason(cause))
		why += " … " + lines[len(lines)-1]
	}
	return r.localProvider(why)
}

// kindProvider also returns why the engine cannot run a node.
func (r *Runner) kindProvider(ctx context.Context) (provider, error) {
	o := r.options
	options := kind.Options{Image: o.NodeImage, Version: o.KubernetesVersion, WorkloadImages: o.WorkloadImages, Cache: r.cache}
	engine, err := kindengine.Detect(ctx)
	if err == nil {
		options.Image, err = engine.NodeImage(ctx, options.Image, options.Version, options.Cache)
	}
	if err == nil {
		err = engine.CanRun(ctx, options.Image)
	}
	var machine kindengine.Machine
	if err == nil {
		machine = engine.Machine(ctx, options.Image)
	}
	cores := runtime.GOMAXPROCS(0)
	machine.Cores = min(cmp.Or(machine.Cores, cores), cores)
	if free := freeMemoryMiB(); free > 0 {
		machine.MemoryMiB = min(cmp.Or(machine.MemoryMiB, free), free)
	}
	capacity := machine.Capacity()
	p := newProvider(builtin(clusters.Kind, func(gates map[string]bool) clusters.Provider {
		own := options
		own.FeatureGates = gates
		return kind.New(own)
	}), fmt.Sprintf("%s answers and has %s", engine, options.Image))
	p.node = "a real kubelet"
	p.clusters, p.filling = capacity.Clusters, max(machine.Cores/2, 1)
	p.cases, p.busy, p.heavyCases = capacity.Cases, 4*machine.Cores, capacity.HeavyCases
	if capacity.Advice != "" {
		p.advice = fmt.Sprintf("A kind cluster runs %s at a time here, because %s", plural.Of(capacity.Cases, "case"), capacity.Advice)
	}
	return p, err
}

func (r *Runner) localProvider(why string) provider {
	return newProvider(builtin(clusters.Local, func(gates map[string]bool) clusters.Provider {
		return local.New(local.Options{Version: r.options.KubernetesVersion, BinDir: r.options.KubernetesBinDir, FeatureGates: gates, Cache: r.cache})
	}), why)
}

func (r *Runner) existingProvider() provider {
	config, err := r.options.Access.Config()
	if r.options.RESTConfig != nil {
		config, err = r.options.RESTConfig(), nil
	}
	p := newProvider(builtin(clusters.Existing, func(map[string]bool) clusters.Provider { return existing.New(config) }), "as asked")
	p.fault = err
	if config != nil {
		p.why = "the server is " + config.Host
	}
	return p
}
