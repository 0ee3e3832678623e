package check

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/enforcer"
	"github.com/rollcall/rollcall/framework/engine"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/console"
	"github.com/rollcall/rollcall/internal/plural"
)

// fix is a change to a StatefulSet that may cure its failures.
type fix struct {
	label, advice string
	// apply makes the change, and reports whether there was one to make.
	apply func(*appsv1.StatefulSet) bool
}

var fixes = []fix{
	{
		"parallel", "Set spec.podManagementPolicy: Parallel. Pods then start in any order. The field is immutable, " +
			"so delete the StatefulSet with --cascade=orphan and apply it again.",
		func(set *appsv1.StatefulSet) bool {
			changed := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			return changed
		},
	},
	{
		"enforcer", fmt.Sprintf("Install rollcall-enforcer, and annotate the StatefulSet with %s: %s. That keeps its policy.", enforcer.PolicyAnnotation, enforcer.Enforced),
		func(set *appsv1.StatefulSet) bool {
			changed := set.Annotations[enforcer.PolicyAnnotation] != string(enforcer.Enforced)
			set.Annotations[enforcer.PolicyAnnotation] = string(enforcer.Enforced)
			return changed
		},
	},
}

// addRollingUpdate cures the bare strategy form. Without it neither of the other fixes is sound: the enforcer
// cannot replace a low pod, and under Parallel the stock controller deletes and recreates one without end.
var addRollingUpdate = fix{"rolling-update", "Add rollingUpdate: {partition: 0} to spec.updateStrategy.", func(set *appsv1.StatefulSet) bool {
	set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))}
	return true
}}

// fixesFor returns the fixes that are worth a try.
func fixesFor(set *appsv1.StatefulSet) (worth []fix) {
	if !hasBareStrategy(set) {
		return fixes
	}
	if set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || set.Annotations[enforcer.PolicyAnnotation] != "" {
		worth = append(worth, addRollingUpdate)
	}
	for _, f := range fixes {
		worth = append(worth, fix{f.label, addRollingUpdate.advice + " " + f.advice, func(set *appsv1.StatefulSet) bool {
			return addRollingUpdate.apply(set) && f.apply(set)
		}})
	}
	return worth
}

// established returns a target's results without what the rules newer than the check's edition found.
func established(whole *report.Report, target string) (results []report.Result) {
	for _, result := range whole.Results {
		if counted, counts := result.Counted(false); counts && result.Target == target {
			results = append(results, counted)
		}
	}
	return results
}

// Trial is a check that is ready to run.
type Trial struct {
	subjects  []*Subject
	scenarios []*scenario.Scenario
	catalog   *plan.Catalog
	options   engine.Options
	out       *console.Console
	run       *engine.Run
}

// New plans the check of subjects, which came from files, with the scenarios that patterns match.
func New(files []string, subjects []*Subject, patterns []string, options engine.Options, out *console.Console) (*Trial, error) {
	catalog, err := plan.Builtin()
	if err != nil {
		return nil, err
	}
	t := &Trial{subjects: subjects, catalog: catalog, options: options, out: out}
	if t.scenarios, err = (plan.Selection{Scenarios: patterns}).Find(catalog); err != nil {
		return nil, err
	}
	if err := nameApart(subjects); err != nil {
		return nil, err
	}
	t.options.Cluster, t.options.Progress = clusters.Local, out.WithoutCases()
	stock, err := catalog.Loader().Load("statefulset")
	if err != nil {
		return nil, err
	}
	t.options.Foreseen = func(r report.Result) bool {
		return slices.ContainsFunc(stock.Gaps(r.Scenario, r.Mode, ""), func(gap target.KnownGap) bool { return gap.Signature == r.Signature })
	}
	t.options.Rerun = func(c plan.Case) []string {
		words := []string{"rollcall", "check", "--scenario", c.Scenario.Source()}
		for _, file := range files {
			words = append(words, "-f", file)
		}
		return words
	}
	var cases []plan.Case
	for _, subject := range subjects {
		own, err := subject.cases(subject.name, t.scenarios, catalog)
		if err != nil {
			return nil, err
		}
		if len(own) == 0 {
			return nil, subject.errorf("no selected scenario suits %s, whose mode is %s", subject.name, subject.mode())
		}
		cases = append(cases, own...)
		for _, note := range subject.notes {
			t.options.Notes = append(t.options.Notes, subject.name+": "+note)
		}
	}
	t.run, err = engine.New(cases, t.options)
	return t, err
}

// nameApart adds the namespace to the names that several sets share.
func nameApart(subjects []*Subject) error {
	count := map[string]int{}
	for _, subject := range subjects {
		count[subject.name]++
	}
	for i, subject := range subjects {
		if count[subject.name] > 1 {
			subject.name = cmp.Or(subject.namespace, "default") + "/" + subject.name
		}
		if slices.ContainsFunc(subjects[:i], func(other *Subject) bool { return other.name == subject.name }) {
			return subject.errorf("the StatefulSet %s is here twice; keep the one to check", subject.name)
		}
	}
	return nil
}

// Run tries each set as it is, then tries each fix on what failed, and says what it found.
func (t *Trial) Run(ctx context.Context) (*report.Report, error) {
	whole, err := t.run.Complete(ctx)
	for _, subject := range t.subjects {
		t.describe(subject, whole)
	}
	if err == nil {
		err = t.tryFixes(ctx, whole)
		t.out.Say("\nReport: " + filepath.Join(t.options.Out, report.HTMLFile))
	}
	return whole, err
}

func (t *Trial) describe(subject *Subject, whole *report.Report) {
	t.out.Say(fmt.Sprintf("\nStatefulSet %s (%s, %s)", subject.name, subject.set.Spec.PodManagementPolicy, subject.set.Spec.UpdateStrategy.Type))
	for _, note := range subject.notes {
		t.out.Say("  " + note)
	}
	t.out.Say("")
	for _, result := range whole.Select(func(result report.Result) bool { return result.Target == subject.name }) {
		line := fmt.Sprintf("  %-11s %s", result.Verdict, result.Scenario)
		if result.Verdict != judge.Pass {
			line += ": " + strings.TrimSpace(result.Reason+" "+result.Proviso())
		} else if doubt := result.Doubt(); doubt != "" {
			line += ". " + doubt
		}
		t.out.Say(line)
	}
	results := established(whole, subject.name)
	tally := report.Count(results)
	switch {
	case tally.Stuck+tally.Unsafe > 0:
		t.out.Say(fmt.Sprintf("\n%s will get stuck in %d of %s, and is unsafe in %d.", subject.name, tally.Stuck, plural.Of(len(results), "scenario"), tally.Unsafe))
	case tally.Error > 0 || tally.Pass == 0 || whole.Interrupted:
		t.out.Say(fmt.Sprintf("\n%s could not be fully checked.", subject.name))
	case subject.mode() == scenario.OnDelete:
		t.out.Say(fmt.Sprintf("\n%s stays safe, and leaves every update and every recovery to you.", subject.name))
	case len(whole.Select(func(r report.Result) bool { return r.Target == subject.name && r.Verdict.Failed() })) > 0:
		t.out.Say(fmt.Sprintf("\n%s has only provisional failures, which do not change the exit status.", subject.name))
	default:
		t.out.Say(fmt.Sprintf("\n%s recovers, and stays safe, in the %s that it supports.", subject.name, plural.Of(tally.Pass, "scenario")))
	}
}

// tryFixes runs the failed scenarios again with each fix. It writes that report beside the first.
func (t *Trial) tryFixes(ctx context.Context, whole *report.Report) error {
	var cases []plan.Case
	advice := map[string]string{}
	for _, subject := range t.subjects {
		results := established(whole, subject.name)
		failed := slices.DeleteFunc(slices.Clone(t.scenarios), func(s *scenario.Scenario) bool {
			return !slices.ContainsFunc(results, func(r report.Result) bool { return r.Scenario == s.Name && r.Verdict.Failed() })
		})
		for _, f := range fixesFor(subject.set) {
			fixed, name := *subject, subject.name+"+"+f.label
			if fixed.set = subject.set.DeepCopy(); subject.mode().Rolls() && f.apply(fixed.set) {
				own, err := fixed.cases(name, failed, t.catalog)
				if err != nil {
					return err
				}
				cases, advice[name] = append(cases, own...), subject.name+": "+f.advice
			}
		}
	}
	if len(cases) == 0 {
		return nil
	}
	t.out.Say("\nTrying what failed again, with each possible fix.")
	options := t.options
	options.Out, options.Notes, options.Progress = filepath.Join(options.Out, "fixes"), nil, nil
	run, err := engine.New(cases, options)
	if err != nil {
		return err
	}
	again, err := run.Complete(ctx)
	if err != nil {
		return err
	}
	for _, tried := range again.Targets {
		var left []string
		results := established(again, tried.Name)
		for _, result := range results {
			if result.Verdict != judge.Pass {
				left = append(left, fmt.Sprintf("%s (%s)", result.Scenario, result.Verdict))
			}
		}
		text := fmt.Sprintf("Fixes all %d. %s", len(results), advice[tried.Name])
		if len(left) > 0 {
			text = fmt.Sprintf("Fixes %d of %d, and leaves %s. %s", len(results)-len(left), len(results), strings.Join(left, ", "), advice[tried.Name])
		}
		t.out.Say("  " + text)
		whole.Notes = append(whole.Notes, text)
	}
	return whole.Write(t.options.Out)
}
