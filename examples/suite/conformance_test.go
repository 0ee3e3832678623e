// Package suite shows Rollcall inside a project's own tests. It is a module of its own, as yours would be.
package suite

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/clusters/local"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/matchers"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/rollout"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/suites"
)

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "My controller")
}

// config stands for the cluster that your suite already has, with your controller on it.
var config *rest.Config

var _ = BeforeSuite(func(ctx context.Context) {
	cluster := local.New(local.Options{})
	DeferCleanup(cluster.Destroy)
	Expect(cluster.Create(ctx)).Error().NotTo(HaveOccurred())
	config = cluster.KubernetesRestConfig()
})

// One spec for each selected case.
var _ = suites.Describe(
	plan.Selection{Targets: []string{"deployment"}, Scenarios: []string{"rolling-update", "crashloop-rollback"}},
	engine.Options{RESTConfig: func() *rest.Config { return config }})

// Or one case, with matchers.
var _ = It("updates a StatefulSet within its budget", func(ctx context.Context) {
	Expect(suites.RunCase(ctx, config, "statefulset", "rolling-update", "parallel")).
		To(And(matchers.Pass(), Not(matchers.Break(scenario.Budget))))
})

// Or write the steps yourself.
var _ = It("rolls a Deployment back from a missing Secret", func(ctx context.Context) {
	lab, err := rollout.Open(ctx, plan.Selection{Targets: []string{"deployment"}}, engine.Options{RESTConfig: func() *rest.Config { return config }})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(lab.Close)

	web := lab.Begin(ctx, suites.Spec(), rollout.Case{Mode: scenario.Parallel, Workload: scenario.Settings{Replicas: new(2)}})
	web.Apply("v1")
	Expect(web).To(rollout.Converge())

	web.Break("v2", scenario.MissingSecret)
	Expect(web).To(rollout.ShowTheFault())

	web.RollBack()
	Expect(web).To(rollout.Recover())
})
