package provider

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/clusters/local"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/matchers"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/rollout"
	"github.com/rollcall/rollcall/framework/scenario"
)

// mine stands for a provider of your own.
var mine = &clusters.Source{
	Name:   "mine",
	Traits: clusters.Traits{ReachesHost: true},
	New:    func(gates map[string]bool) clusters.Provider { return local.New(local.Options{FeatureGates: gates}) },
}

func TestARolloutAsAFeature(t *testing.T) {
	lab, err := rollout.Open(t.Context(), plan.Selection{Targets: []string{"statefulset"}}, engine.Options{Source: mine, Deadline: 8 * time.Second})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer lab.Close()

	environment.Test(t, features.New("an OrderedReady StatefulSet").Assess("stays stuck after a rollback", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		g, web := NewWithT(t), lab.Begin(ctx, t, rollout.Case{Mode: scenario.Ordered})
		web.Apply("v1")
		g.Expect(web).To(rollout.Converge())
		web.Break("v2", scenario.BadImage)
		g.Expect(web).To(rollout.ShowTheFault())
		web.RollBack()
		g.Expect(web).NotTo(rollout.Recover())
		g.Expect(web.Result()).To(And(matchers.HaveVerdict(judge.Stuck), HaveField("Cluster", "mine")))
		return ctx
	}).Feature())
}
