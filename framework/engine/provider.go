package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/clusters/existing"
	"github.com/rollcall/rollcall/clusters/kind"
	"github.com/rollcall/rollcall/clusters/local"
	"github.com/rollcall/rollcall/internal/lab/drive"
	"github.com/rollcall/rollcall/internal/plural"
)

// site is the provider that a run has settled on, and how much the machine can carry with it.
type site struct {
	name, why, node string
	// create returns a cluster that has yet to be created.
	create func(gates map[string]bool) clusters.Provider
	// fault is why no cluster can be had.
	fault error
	// trial is a cluster that is running already, or nil.
	trial *trial

	patience time.Duration
	cleanup  drive.Cleanup
	// clusters bounds those running and feeding those that have cases yet to begin. cases is for each cluster, and busy for the run.
	clusters, feeding, cases, busy int
}

func (r *Run) chooseSite(ctx context.Context) site {
	o := r.options
	switch {
	case o.namesCluster():
		return r.existingSite()
	case o.Cluster == clusters.Local:
		return r.localSite("as asked")
	case o.KubernetesBinDir != "":
		return r.localSite("to run the programs in --kubernetes-bin-dir")
	}
	s, err := r.kindSite(ctx)
	mayFallBack := o.Cluster == clusters.Auto && o.NodeImage == ""
	// A run that is only being prepared has not been started, and starts no cluster.
	if err == nil && mayFallBack && !r.started.IsZero() {
		if err = r.try(ctx, &s); err != nil {
			err = fmt.Errorf("a kind cluster did not start: %w", err)
		}
	}
	switch {
	case err == nil:
	case mayFallBack:
		// A program's log ends in its cause, and the report has room for one line.
		lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
		why := lines[0]
		if len(lines) > 1 {
			r.say("%s", drive.Sentence(err))
			why += " … " + lines[len(lines)-1]
		}
		return r.localSite(why)
	default:
		s.why, s.fault = "as asked", fmt.Errorf("kind cannot run: %w", err)
	}
	return s
}

// kindSite also returns why the engine cannot run a node.
func (r *Run) kindSite(ctx context.Context) (site, error) {
	o := r.options
	options := kind.Options{Image: o.NodeImage, Version: o.KubernetesVersion, WorkloadImages: o.WorkloadImages, Cache: r.cache}
	engine, err := kind.DetectEngine(ctx)
	if err == nil {
		options.Image, err = engine.NodeImage(ctx, options)
	}
	if err == nil {
		err = engine.CanRun(ctx, options.Image)
	}
	var machine kind.Machine
	if err == nil {
		machine = engine.Machine(ctx, options.Image)
	}
	cores := runtime.GOMAXPROCS(0)
	machine.Cores = min(cmp.Or(machine.Cores, cores), cores)
	if free := freeMemoryMiB(); free > 0 {
		machine.MemoryMiB = min(cmp.Or(machine.MemoryMiB, free), free)
	}
	capacity := machine.Capacity()
	s := site{
		name: clusters.Kind, why: fmt.Sprintf("%s answers and has %s", engine, options.Image), node: "a real kubelet",
		create: func(gates map[string]bool) clusters.Provider {
			own := options
			own.FeatureGates = gates
			return kind.New(own)
		},
		patience: 5 * time.Minute, cleanup: drive.RemoveWorkloads,
		clusters: capacity.Clusters, feeding: machine.Cores, cases: capacity.Cases, busy: 4 * machine.Cores,
	}
	if err == nil && capacity.Advice != "" && len(r.cases) > capacity.Cases {
		r.say("A kind cluster runs %s at a time here, because %s", plural.Of(capacity.Cases, "case"), capacity.Advice)
	}
	return s, err
}

func (r *Run) localSite(why string) site {
	o, cores := r.options, runtime.GOMAXPROCS(0)
	return site{
		name: clusters.Local, why: why, node: "simulated, under a real control plane and real controllers",
		create: func(gates map[string]bool) clusters.Provider {
			return local.New(local.Options{Version: o.KubernetesVersion, BinDir: o.KubernetesBinDir, FeatureGates: gates, Cache: r.cache})
		},
		patience: 2 * time.Minute, cleanup: drive.RemoveNothing,
		clusters: max(min(4*cores, memoryGiB()*2/3), 1), feeding: cores, cases: 200, busy: 16 * cores,
	}
}

func (r *Run) existingSite() site {
	s := site{
		name: clusters.Existing, why: "as asked", node: "the cluster's own",
		patience: 5 * time.Minute, cleanup: drive.RemoveNamespaces, clusters: 1, feeding: 1, cases: 16, busy: 8,
	}
	config, err := r.options.Access.Config()
	if r.options.RESTConfig != nil {
		config, err = r.options.RESTConfig(), nil
	}
	if s.fault = err; config != nil {
		s.why = "the server is " + config.Host
	}
	s.create = func(map[string]bool) clusters.Provider { return existing.New(config) }
	return s
}

// memoryGiB returns the memory that is free for clusters, or a laptop's worth where that cannot be read.
func memoryGiB() int { return cmp.Or(freeMemoryMiB(), 8<<10) >> 10 }

// freeMemoryMiB returns 0 on any system but Linux.
func freeMemoryMiB() int {
	var total, free, available int
	info, _ := os.ReadFile("/proc/meminfo")
	_, _ = fmt.Sscanf(string(info), "MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB", &total, &free, &available)
	// In a container, that is the whole node's. The container's own limit is in one of these files.
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			available = min(available, limit>>10)
		}
	}
	return available >> 10
}
