package suites_test

import (
	"flag"
	"os"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/spf13/pflag"

	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/internal/console"
	"github.com/rollcall/rollcall/internal/runflags"
	"github.com/rollcall/rollcall/suites"
)

var flags runflags.Flags

// Every flag of `rollcall run` is a flag here too, as in -rollcall.target=kruise.
func init() {
	set := pflag.NewFlagSet("rollcall", pflag.PanicOnError)
	flags.Bind(set)
	set.VisitAll(func(f *pflag.Flag) { flag.Var(f.Value, "rollcall."+f.Name, f.Usage) })
}

func TestRollcall(t *testing.T) {
	cases, err := flags.Cases()
	if err != nil {
		t.Fatal(err)
	}
	flags.Options.Progress = console.New(os.Stdout).WithoutCases()
	run, err := engine.New(cases, flags.Options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(run.Release)
	suites.DescribeRun(t.Context(), run)
	config, _ := ginkgo.GinkgoConfiguration()
	config.FailOnEmpty = true
	ginkgo.RunSpecs(t, "Rollcall", config)
}
