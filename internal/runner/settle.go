package runner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/runner/admission"
	"github.com/rollcall/rollcall/internal/text/plural"
)

// settleProviders makes the pools, before any result names its provider. It may start the lab of one of the
// targets, to see that the provider works.
func (r *Runner) settleProviders() {
	warm := r.options.Warm
	if warm != nil && warm.provider != nil {
		r.makePools(*warm.provider)
		return
	}
	r.makePools(r.chooseProvider(r.ctx))
	if p := r.labs.provider; p.optional && len(r.labs.cases) > 0 {
		if err := r.labs.try(); err != nil {
			r.makePools(r.fallBack(fmt.Errorf("a %s cluster did not start: %w", p.source.Name, err)))
		}
	}
	r.announceProviders()
	if warm != nil {
		warm.provider = new(r.labs.provider)
	}
}

// makePools gives the cases to a provider. If they are too many for its real nodes, it gives local all that can do without.
func (r *Runner) makePools(p provider) {
	cases := r.cases
	if r.batchOnly {
		cases = slices.DeleteFunc(supported(cases), func(c plan.Case) bool {
			_, cached := r.cached[c]
			return cached
		})
	}
	r.tail = nil
	tail, rest := partition(cases, suitsSimulatedNodes)
	if !r.mayUseLocalToo(p) || len(cases) <= p.cases || len(tail) == 0 {
		r.labs = r.newPool(p, cases, r.newMachine(p))
		return
	}
	local := r.localProvider("none of these many cases needs a real kubelet")
	machine := r.newMachine(local)
	if len(rest) == 0 {
		r.labs = r.newPool(local, cases, machine)
		return
	}
	r.labs, r.tail = r.newPool(p, rest, machine), r.newPool(local, tail, machine)
	r.labs.busyWeight = max(local.busy/p.busy, 1)
}

func (r *Runner) mayUseLocalToo(p provider) bool {
	return p.optional && r.batchOnly && r.options.Warm == nil && r.cache.CanServeThisSystem()
}

// suitsSimulatedNodes leaves out the founding reproductions, and whatever may depend on a container that runs:
// a user's own scenario, a real application, and a controller that is only an image.
func suitsSimulatedNodes(c plan.Case) bool {
	needsPods := c.Target.NeedsRealPods() || install.CheckTraits(c.Target.Controller, clusters.TraitsOf(clusters.Local)) != nil
	return c.Scenario.Builtin && !c.Founding() && !needsPods
}

func (r *Runner) newMachine(p provider) *admission.Machine {
	return admission.NewMachine(admission.Limits{Cases: r.options.Parallel, Busy: p.busy, MaxWait: p.patience / 10})
}

// pools returns the pools, in the order in which their labs start.
func (r *Runner) pools() []*pool {
	if r.tail == nil {
		return []*pool{r.labs}
	}
	return []*pool{r.labs, r.tail}
}

func (r *Runner) poolOf(c plan.Case) *pool {
	if r.tail != nil && suitsSimulatedNodes(c) {
		return r.tail
	}
	return r.labs
}

// try starts the lab that asks least of its cluster, and leaves it open for its cases. It returns why the provider is of no use.
func (p *pool) try() error {
	demands := func(t *target.Target) int {
		if t.Controller != nil {
			return 100 + len(t.FeatureGates)
		}
		return len(t.FeatureGates)
	}
	ctx := p.runner.ctx
	l := p.acquire(slices.MinFunc(targetsOf(p.cases), func(a, b *target.Target) int { return demands(a) - demands(b) }), 1)
	err := l.await(ctx)
	// Another provider would do no better with an interruption, or with a fault of the target's.
	if _, ofCluster := errors.AsType[*lab.ClusterError](err); ofCluster && ctx.Err() == nil {
		p.finish(l, false)
		return err
	}
	p.release(l)
	return nil
}

// setting returns what a report says of the providers: their names, and what runs the pods.
func (r *Runner) setting() (cluster, node string) {
	p := r.labs.provider
	if r.tail == nil {
		return p.source.Name, p.node
	}
	node = fmt.Sprintf("%s for %s on %s, and simulated for %d on %s",
		p.node, plural.Of(len(r.labs.cases), "case"), p.source.Name, len(r.tail.cases), r.tail.provider.source.Name)
	return p.source.Name + "+" + r.tail.provider.source.Name, node
}

func (r *Runner) announceProviders() {
	cluster, node := r.setting()
	r.say("Cluster: %s (%s). Node: %s.", cluster, r.labs.provider.why, node)
	for _, p := range r.pools() {
		if !p.provider.source.Traits.RunsPods && r.options.Source == nil {
			r.announceBuilds(targetsOf(p.cases))
		}
	}
}
