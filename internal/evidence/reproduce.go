package evidence

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/workload"
	"github.com/rollcall/rollcall/internal/lab/drive"
	"github.com/rollcall/rollcall/internal/names"
)

//go:embed prelude.sh
var prelude string

// script is a case's steps as kubectl commands, with the manifests that they apply.
type script struct {
	strings.Builder
	workload *workload.Workload
	dir      string
	quiet    float64
	deadline time.Duration
	files    int
	// holder is the object that has the queue's quota.
	holder *unstructured.Unstructured
	faults []error
}

func writeReproduction(dir string, record drive.Record, result report.Result) error {
	w := record.Workload.In(names.Slug("repro-"+result.Scenario, 50))
	s := &script{workload: w, dir: dir, quiet: record.Timeline.Rules.Quiet.Seconds(), deadline: record.Timeline.Rules.Deadline.Duration()}
	s.WriteString("#!/bin/sh\n")
	for line := range strings.Lines(report.Printable(fmt.Sprintf(
		"Reproduces this with kubectl alone: %s\nExpected: %s\nSeen: %s\n", result.Name(), result.Rule, result.Reason))) {
		s.WriteString("# " + line)
	}
	fmt.Fprintf(s, "namespace=%s\nselector=%s\n%s\n", w.Namespace, report.Printable(names.Command(w.Target.Workload.Pods.Selector)), prelude)

	prerequisites, err := w.Prerequisites()
	for _, object := range prerequisites {
		if s.apply(object); w.HoldsQuota(object) {
			s.holder = object
		}
	}
	if w.Scenario.Injects(scenario.Oversized) {
		amount := fmt.Sprintf(`{%q:"%d"}`, w.ScarceResource(), w.ScarceAmount())
		fmt.Fprintf(s, "kubectl patch \"$(kubectl get nodes --output name | sed -n 1p)\" --subresource=status --type=merge --patch %s\n",
			names.Command(fmt.Sprintf(`{"status":{"capacity":%s,"allocatable":%s}}`, amount, amount)))
	}
	for i, state := range w.Scenario.States() {
		step := w.Scenario.Steps[i]
		s.WriteString("\n")
		s.command("echo", fmt.Sprintf("== %d. %s", i+1, step))
		s.step(step, state)
	}
	return errors.Join(append(s.faults, err, write(dir, "steps.sh", []byte(s.String()), 0o755))...)
}

// command writes a line that is safe to run, and to print: a user's text may hold control characters.
func (s *script) command(words ...string) {
	s.WriteString(report.Printable(names.Command(words...)) + "\n")
}

func (s *script) save(object *unstructured.Unstructured) string {
	s.files++
	file := fmt.Sprintf("%02d-%s.yaml", s.files, names.Slug(strings.ToLower(object.GetKind()), 40))
	object = object.DeepCopy()
	object.SetNamespace("")
	data, err := yaml.Marshal(object)
	s.faults = append(s.faults, err, write(s.dir, file, data, 0o644))
	return file
}

func (s *script) apply(object *unstructured.Unstructured) {
	s.command("k", "apply", "-f", s.save(object))
}

func (s *script) step(step scenario.Step, state scenario.State) {
	w := s.workload
	if ordinal := step.Ordinal(); ordinal != nil {
		if w.Target.Workload.Pods.Unnumbered {
			fmt.Fprintf(s, "pod=$(pod %d)\n", *ordinal+1)
		} else {
			fmt.Fprintf(s, "pod=$(pods | sed -n '/^[^ ]*-%d /{s/ .*//p;q;}')\n", *ordinal)
		}
	}
	switch {
	case step.Apply != nil:
		object, err := w.Object(state)
		if s.faults = append(s.faults, err); err == nil {
			s.apply(object)
		}
	case step.Create != nil:
		s.apply(w.Plain(step.Create))
	case step.Update != nil:
		name := step.Update.Name()
		s.command("k", "patch", "--type=merge", "--patch-file", s.save(w.Plain(step.Update)), "--", name.Kind, name.Name)
	case step.Delete != nil:
		s.command("k", "delete", "--", step.Delete.Kind, step.Delete.Name)
	case step.SetQuota != nil:
		s.faults = append(s.faults, w.SetQuota(s.holder, w.PodsIn(*step.SetQuota)))
		s.apply(s.holder)
	case step.DeletePod != nil:
		s.WriteString(`k delete pod "$pod"` + "\n")
	case step.EvictPod != nil:
		s.WriteString(`echo "{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":\"$pod\"}}" |` + "\n" +
			`  kubectl create --raw "/api/v1/namespaces/$namespace/pods/$pod/eviction" -f -` + "\n")
	case step.EndPod != nil:
		s.WriteString(`k patch pod "$pod" --subresource=status --type=merge --patch '{"status":{"phase":"Succeeded"}}'` + "\n")
	case step.HoldPod != nil:
		fmt.Fprintf(s, "held%d=$pod\nk patch pod \"$pod\" --patch %s\nk delete pod \"$pod\" --wait=false\n", *step.HoldPod, names.Command(workload.HoldPatch))
	case step.ReleasePod != nil:
		fmt.Fprintf(s, "k patch pod \"$held%d\" --patch %s\n", *step.ReleasePod, names.Command(workload.ReleasePatch))
	case step.Wait != "":
		s.command("sleep", fmt.Sprint(step.Wait.Duration(s.deadline).Seconds()))
	case step.ExpectPod != nil:
		s.command("await", "pod_is", fmt.Sprint(step.ExpectPod.Ordinal), string(step.ExpectPod.State), w.Token(state))
	case step.DeleteClaim != nil:
		s.WriteString(`k delete "$(k get pvc --output name | grep -e "-$pod\$" | sed -n 1p)"` + "\n")
	case step.DeleteWorkload:
		kind := w.Target.Workload.Object.Unstructured().GroupVersionKind().GroupKind()
		s.command("k", "delete", "--", kind.String(), w.Name())
		s.expect(scenario.Converged, state)
	case step.RestartController:
		s.WriteString("echo 'Restart the controller, then press Enter.'\nread -r _\n")
	default:
		s.expect(step.Expect, state)
	}
}

func (s *script) expect(expectation scenario.Expectation, state scenario.State) {
	w := s.workload
	switch expectation {
	case scenario.Converged:
		if state.Revision.Only != nil {
			// Such a revision's pods look like the old ones here, so the rollout gets time to begin.
			s.command("sleep", fmt.Sprintf("%.0f", s.quiet))
		}
		s.command("await", "converged", fmt.Sprint(w.PodsIn(state.Replicas)), fmt.Sprint(w.PodsIn(max(state.Replicas-state.Partition, 0))), w.Token(state))
		if state.MinReadySeconds > 0 {
			s.command("sleep", fmt.Sprint(state.MinReadySeconds))
		}
		return
	case scenario.FaultVisible:
		s.command("await", "has_revision", w.Token(state))
	}
	s.command("sleep", fmt.Sprintf("%.0f", 2*s.quiet))
	switch expectation {
	case scenario.QuotaBalanced:
		s.command("k", "get", "--output", "jsonpath={."+string(w.Target.Queue.Quota.Used)+`}{"\n"}`, "--", s.holder.GetKind(), s.holder.GetName())
	case scenario.ClaimsRemoved:
		s.command("k", "get", "pvc")
	case scenario.StatusDone, scenario.StatusReady:
		kind := w.Target.Workload.Object.Unstructured().GroupVersionKind().GroupKind()
		s.command("k", "get", "--output", `jsonpath={.status}{"\n"}`, "--", kind.String(), w.Name())
	}
}
