package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/clusters/kind"
	"github.com/rollcall/rollcall/clusters/local"
	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/internal/evidence"
	"github.com/rollcall/rollcall/internal/lab/drive"
	"github.com/rollcall/rollcall/internal/names"
	"github.com/rollcall/rollcall/internal/scratch"
)

const (
	// runsFolder holds a folder for each run, so that a run never overwrites the artifacts of a report that still stands.
	runsFolder = "runs"
	// setAsideFolder, inside a case's folder, holds the attempt that did not count.
	setAsideFolder = "set-aside"
)

// artifacts returns a folder of this round, relative to the report.
func (s *session) artifacts(target, name string) string {
	if s.options.Repeat > 1 {
		name = fmt.Sprintf("%s.%d", name, s.round)
	}
	return path.Join(runsFolder, s.folder.ID, names.Slug(target, 60), name)
}

// runCase runs a case and saves what it leaves. It returns false if the result does not count,
// because the case was interrupted, or has to run again in better company.
func (s *session) runCase(ctx context.Context, c plan.Case, begun func(), beside company) bool {
	var logs []clusters.Log
	if manager := s.cluster.ControllerManager(); manager != nil {
		logs = append(logs, manager.Follow())
	}
	if s.installation != nil && s.installation.Program != nil {
		logs = append(logs, s.installation.Program.Follow())
	}
	began := time.Now()
	record := s.driver.Run(ctx, c, drive.Terms{Begun: begun})
	outcome := judge.Timeline(record.Timeline)
	if ctx.Err() != nil && outcome.Verdict == judge.Error {
		return false
	}
	result := s.result(c, outcome)
	result.Seconds = tenths(time.Since(began))
	folder := s.artifacts(c.Target.Name, names.Slug(c.Scenario.Name, 80)+"."+string(c.Mode))
	if beside.mayHaveSpoilt(outcome, result.Expected, result.Known() || s.options.Foreseen != nil && s.options.Foreseen(result)) {
		s.mu.Lock()
		// Of two attempts that do not count, a failure is the one worth reporting.
		keep := s.setAside[c] == nil || !s.setAside[c].Verdict.Failed()
		if keep {
			s.setAside[c] = &report.Attempt{Verdict: outcome.Verdict, Reason: outcome.Reason, Signature: outcome.Signature}
		}
		s.mu.Unlock()
		if keep {
			s.save(ctx, path.Join(folder, setAsideFolder), record, &result, logs)
		}
		return false
	}
	s.mu.Lock()
	result.SetAside = s.setAside[c]
	s.mu.Unlock()
	if outcome.Verdict == judge.Error || result.Objection(s.options.Strict) != "" {
		s.failed.Store(true)
	}
	s.save(ctx, folder, record, &result, logs)
	s.record(c, result)
	return true
}

// save writes an attempt's artifacts into a folder of the report, if there is one, and names it in the result.
func (s *session) save(ctx context.Context, folder string, record drive.Record, result *report.Result, logs []clusters.Log) {
	if s.options.Out == "" {
		return
	}
	result.Artifacts = folder
	dir := filepath.Join(s.options.Out, folder)
	err := evidence.WriteTimeline(dir, record.Timeline)
	if err == nil && (result.Verdict.Failed() || result.Verdict == judge.Error) {
		err = evidence.WriteFailure(dir, record, *result, readLogs(ctx, logs))
	}
	if err != nil {
		s.say("Could not save the artifacts of %s: %v", result.Name(), err)
	}
}

func readLogs(ctx context.Context, logs []clusters.Log) (all []byte) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, log := range logs {
		text, err := log(ctx)
		if all = append(all, text...); err != nil {
			all = fmt.Appendf(all, "The log could not be read: %v\n", err)
		}
	}
	return all
}

func (s *session) exportLogs(ctx context.Context) {
	if s.options.Out == "" || s.site.name == clusters.Existing {
		return
	}
	dir := filepath.Join(s.options.Out, s.artifacts(s.cases[0].Target.Name, "cluster-logs"))
	// A cluster that is broken enough has only some of its logs, and those are the ones wanted.
	_ = s.cluster.ExportLogs(ctx, dir)
}

// keep leaves the cluster up, and says how to get in.
func (s *session) keep(ctx context.Context) error {
	switch cluster := s.cluster.(type) {
	case *kind.Cluster:
		// A controller on the host cannot outlive us.
		var err error
		if s.installation != nil {
			err = s.installation.Stop(ctx)
		}
		kubeconfig, absErr := filepath.Abs(filepath.Join(s.options.Out, cluster.ClusterName()+".kubeconfig"))
		err = errors.Join(err, absErr, clusters.WriteKubeconfig(cluster.KubernetesRestConfig(), kubeconfig))
		s.say("Kept the kind cluster %s of %s. `rollcall clean` removes it. To get in: %s",
			cluster.ClusterName(), s.title(), names.Command("kubectl", "--kubeconfig", kubeconfig, "get", "pods", "-A"))
		return errors.Join(err, cluster.Release())
	case *local.Cluster:
		s.say("Keeping the cluster of %s while Rollcall runs. To get in: %s",
			s.title(), names.Command("kubectl", "--kubeconfig", cluster.GetKubeconfig(), "get", "pods", "-A"))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.kept = append(s.kept, func() { _ = s.destroy(context.Background()) })
		return nil
	}
	s.say("Kept the namespaces of any failed case of %s. `rollcall clean` removes them.", s.title())
	return s.destroy(ctx)
}

// pruneArtifacts removes what earlier runs left in the output folder, now that their report is replaced.
func (r *Run) pruneArtifacts() {
	runs := filepath.Join(r.options.Out, runsFolder)
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		id := entry.Name()
		if dir := filepath.Join(runs, id); scratch.IsID(id) && !scratch.Alive(id) && holdsArtifacts(dir) {
			_ = os.RemoveAll(dir)
		}
	}
}

// holdsArtifacts tells a run's folder from a user's folder that happens to be named like one.
func holdsArtifacts(dir string) bool {
	return slices.ContainsFunc([]string{"*/*/" + report.TimelineFile, "*/*/" + setAsideFolder, "*/cluster-logs*"}, func(pattern string) bool {
		found, _ := fs.Glob(os.DirFS(dir), pattern)
		return len(found) > 0
	})
}
