package evidence

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver"
	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/text/redact"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

//go:embed prelude.sh
var prelude string

// script is a case's steps as kubectl commands, with the manifests that they apply. It is a stepapi.Script.
type script struct {
	strings.Builder
	workload *workload.Workload
	dir      string
	rules    timeline.Rules
	files    int
	// index is that of the step being written, and state the workload that is wanted after it.
	index int
	state scenario.State
	// holder is the object that has the queue's quota.
	holder *unstructured.Unstructured
	faults []error
	// secrets are those of the target and the scenario. redacted lists the manifests that have placeholders for them.
	secrets  redact.Secrets
	redacted []string
}

func writeReproduction(dir string, record driver.Record, result report.Result) error {
	w := record.Workload.In(names.Slug("repro-"+result.Scenario, 50))
	s := &script{workload: w, dir: dir, rules: record.Timeline.Rules}
	s.secrets.Learn(w.Target, w.Scenario)

	s.askToChangeNodes()
	s.Line("start")
	s.labelNodes()
	prerequisites, err := w.Prerequisites()
	for _, object := range prerequisites {
		s.Command("k", "apply", "-f", s.save(object))
		if w.HoldsQuota(object) {
			s.holder = object
		}
	}
	if w.Scenario.FillsNode() {
		s.addScarceResource()
	}
	if promotion := w.Target.Workload.Promote; promotion != nil {
		s.explainPromotion(promotion)
	}
	if client := w.Target.Client; client != nil {
		s.Command("printf", `%s\n`, "This script runs no client. In a pod of "+client.Image+", these write a record and read them all:",
			client.Write, client.Read)
	}
	for i, state := range w.Scenario.States() {
		s.index, s.state = i, state
		s.WriteString("\n")
		s.Command("echo", fmt.Sprintf("== %d. %s", i+1, w.Scenario.Steps[i]))
		w.Scenario.StepAt(i).Reproduce(s)
	}
	return errors.Join(append(s.faults, err, write(dir, "steps.sh", []byte(s.header(result)+s.String()), 0o755))...)
}

// header is written last, since it names the manifests that have placeholders.
func (s *script) header(result report.Result) string {
	var header strings.Builder
	header.WriteString("#!/bin/sh\n")
	summary := fmt.Sprintf("Reproduces this with kubectl alone: %s\nExpected: %s\nSeen: %s\n", result.Name(), result.Rule,
		result.Reason)
	for line := range strings.Lines(names.Printable(summary)) {
		header.WriteString("# " + line)
	}
	selector := names.Printable(names.Command(s.workload.Target.Workload.Pods.Selector))
	fmt.Fprintf(&header, "namespace=%s\nselector=%s\n%s\n", s.workload.Namespace, selector, prelude)
	if len(s.redacted) > 0 {
		fmt.Fprintln(&header, names.Command("echo", redact.Notice+" See "+strings.Join(s.redacted, ", ")+"."))
	}
	return header.String()
}

// explainPromotion leaves pauses to the reader, since kubectl cannot evaluate the expression that tells of one.
func (s *script) explainPromotion(promotion *target.Promotion) {
	patch := []string{"kubectl", "--namespace", s.workload.Namespace, "patch", "--type=merge", "--patch", promotion.Patch}
	if promotion.Subresource != "" {
		patch = append(patch, "--subresource="+promotion.Subresource)
	}
	s.Command("printf", `%s\n`, "Whenever the rollout pauses, run this in another terminal:",
		names.Command(append(patch, "--", s.Facts().Workload[0])...))
}

// Command writes a line that is safe to run, and to print: a user's text may hold control characters.
func (s *script) Command(words ...string) {
	s.WriteString(names.Printable(names.Command(words...)) + "\n")
}

func (s *script) save(object *unstructured.Unstructured) string {
	s.files++
	file := fmt.Sprintf("%02d-%s.yaml", s.files, names.Slug(strings.ToLower(object.GetKind()), 40))
	fields, redacted := s.secrets.Object(object.Object)
	unstructured.RemoveNestedField(fields, "metadata", "namespace")
	data, err := yaml.Marshal(fields)
	if redacted {
		s.redacted = append(s.redacted, file)
		data = fmt.Appendf(nil, "# %s\n%s", redact.Notice, data)
	}
	s.faults = append(s.faults, err, write(s.dir, file, data, 0o644))
	return file
}

func (s *script) Line(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

func (s *script) Pick(ordinal int) {
	if pods := s.workload.Target.Workload.Pods; !pods.HasOrdinals() {
		s.Line("pod=$(pod %d)", ordinal-s.state.StartOrdinal+1)
	} else {
		s.Line("pod=$(pods | sed -n '/^[^ ]*-%d /{s/ .*//p;q;}')", ordinal+pods.FirstOrdinal)
	}
}

func (s *script) Save(object map[string]any) string { return s.save(s.workload.InNamespace(object)) }

func (s *script) SaveWorkload() string {
	object, err := s.workload.Object(s.state)
	if err != nil {
		s.faults = append(s.faults, err)
		return ""
	}
	return s.save(object)
}

func (s *script) SaveQuota(replicas int) string {
	s.faults = append(s.faults, s.workload.SetQuota(s.holder, s.workload.PodsIn(replicas)))
	return s.save(s.holder)
}

func (s *script) Facts() stepapi.Facts {
	w := s.workload
	facts := stepapi.Facts{
		Token: w.Token(s.state), PodsPerReplica: w.PodsIn(1),
		Replicas: s.state.As(w.Target.Workload.Pods.Identity()).Replicas,
		Quiet:    s.rules.Quiet.Duration(), Deadline: s.rules.Deadline.Duration(),
		FirstOrdinal: w.Target.Workload.Pods.FirstOrdinal, Namespace: w.Namespace,
	}
	for _, part := range w.Target.Workload.Object.Items() {
		placed := w.InNamespace(part)
		facts.Workload = append(facts.Workload, placed.GroupVersionKind().GroupKind().String()+"/"+placed.GetName())
	}
	if s.holder != nil {
		facts.Queue = stepapi.ObjectName{Kind: s.holder.GetKind(), Name: s.holder.GetName()}
		facts.QuotaUsed = string(w.Target.Queue.Quota.Used)
	}
	return facts
}
