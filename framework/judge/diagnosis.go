package judge

import (
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/text/plural"
)

// diagnose explains a wait whose deadline has run out.
func (j *Judge) diagnose(w *wait) *Finding {
	s := j.intent.latest()
	blocker, why := j.present.obstacleTo(w)
	// The signature names what was expected, which says more than that a deadline passed.
	finding := new(j.stepFinding(string(w.expect), blocker, why))
	finding.Rule = Deadline
	if w == j.remedied {
		return finding
	}
	since := s.change
	if w.expect == scenario.Gone {
		since = "its deletion"
	}
	if w.longest >= timeline.Second {
		since = "the last progress since " + since
	}
	finding.Message = fmt.Sprintf("%s %s after %s", why, w.deadline, since)
	switch {
	case w.expect == scenario.Gone || s.deleted || !j.rules.ReportsGeneration:
	case s.kind == upgrade || s.kind == downgrade:
		// The status may still be the other release's.
	case !j.present.caughtUp():
		finding.Message += ", which the controller's status has not acknowledged"
	case j.present.claimsDone() && w.expect == scenario.Converged:
		finding.Message += ", though the controller's status calls the rollout complete"
	default:
		finding.Message += ", and the controller has seen " + s.change
	}
	finding.Message += "."
	refusal := j.world.failedCreate
	if refusal != nil && (blocker == nil || j.world.stillRefused) && w.expect != scenario.ClaimsRemoved {
		finding.Message += " The last refusal was: " + strings.TrimSuffix(refusal.Message, ".") + "."
	}
	return finding
}

// obstacle names what most plainly stands between the pods and the latest spec.
func (v *view) obstacle() (*pod, string) {
	s := v.spec
	for _, describe := range []func(*pod) string{
		func(p *pod) string {
			return when(!p.Live() && len(p.Finalizers) > 0, "is %s and held by the finalizer %s",
				p.State, strings.Join(p.Finalizers, ", "))
		},
		func(p *pod) string {
			return when(p.Terminal, "has ended (%s) and is not replaced", p.State)
		},
		func(p *pod) string {
			return when(p.Live() && p.Fault == scenario.TurnedUnready && !v.wants(p), "has turned unready on %s, and is not replaced", p.Revision)
		},
		func(p *pod) string {
			return when(p.Live() && v.faulty(p) && !v.wants(p), "is still on the broken revision (%s)", p.State)
		},
		func(p *pod) string {
			return when(len(p.SchedulingGates) > 0, "is held by the scheduling gate %s",
				strings.Join(p.SchedulingGates, ", "))
		},
		func(p *pod) string {
			return when(p.Live() && len(p.ReadinessGates) > 0, "is held by the readiness gate %s",
				strings.Join(p.ReadinessGates, ", "))
		},
		func(p *pod) string {
			return when(!p.Scheduled && v.missingClaim(p) != "", "is Pending without its claim %s", v.missingClaim(p))
		},
		func(p *pod) string {
			holder := v.claimHolder(p)
			return when(holder != nil, "cannot start while %s holds the claim %s,", holder.name(), sharedClaim(p, holder))
		},
		func(p *pod) string { return when(v.fitsNoNode(p), "fits on no node") },
		func(p *pod) string { return when(!v.belongs(p) && !v.keptSurge(p), "is one replica too many") },
		func(p *pod) string {
			return when(p.Live() && !v.available(p), "is %s", p.unavailability())
		},
		func(p *pod) string { return when(v.lags(p), "is still on the older template %s", p.Template) },
		func(p *pod) string {
			return when(v.awaitsNewRelease(p), "is still the pod that the release before made")
		},
	} {
		for _, p := range v.pods {
			if text := describe(p); text != "" && !v.leftover(p) {
				return p, p.Name + " " + text
			}
		}
	}
	if job := v.brokenJob(); job != "" {
		return nil, job
	}
	counted := func(p *pod) bool { return p.Live() && !v.leftover(p) }
	live, wanted := v.count(counted), v.allPods()
	if p := v.find(func(p *pod) bool { return counted(p) && !v.wants(p) }); p != nil && live >= wanted {
		if v.protects(p) {
			return p, fmt.Sprintf("%s is on %s, not %s,", p.Name, p.Revision, s.old)
		}
		return p, fmt.Sprintf("%s is still on %s, not %s,", p.Name, p.Revision, s.Revision)
	}
	if live == wanted && v.intent.expects == scenario.FaultVisible {
		return nil, "No pod has been given the faulty revision"
	}
	if live == wanted && v.shape.boundToNode() {
		return nil, "One node has two pods, and a node has none,"
	}
	return nil, fmt.Sprintf("The workload has %s, not %d,", plural.Of(live, "pod"), wanted)
}

// Remedy returns what a person would try on a stuck rollout, or nil if no one pod is in the way.
func (j *Judge) Remedy() *timeline.Remedy {
	if j.stuck == nil || j.stuck.Rule != Deadline {
		return nil
	}
	p, _ := j.present.obstacleTo(j.wait)
	if p == nil {
		return nil
	}
	remedy := &timeline.Remedy{Pod: p.Name, UID: p.UID}
	if !p.Live() {
		remedy.Finalizers = p.Finalizers
	}
	return remedy
}

func (j *Judge) remedyResult() string {
	if j.remedy == nil {
		return ""
	}
	w, act := j.remedied, fmt.Sprintf("Deleting %s by hand", j.remedy.Pod)
	if len(j.remedy.Finalizers) > 0 {
		act = "Removing the finalizer by hand"
	}
	switch {
	case w.state == Met && w.expect == scenario.Converged && w.until == nil:
		return fmt.Sprintf("%s finished the rollout in %s.", act, w.reached-w.began)
	case w.state == Met:
		return fmt.Sprintf("%s got it past this step in %s.", act, w.reached-w.began)
	case w.expiry != nil:
		return fmt.Sprintf("%s did not finish it: %s.", act, strings.TrimSuffix(w.expiry.Message, ","))
	}
	return act + " was tried, but its effect was not seen."
}

func (p *pod) name() string {
	if p == nil {
		return ""
	}
	return p.Name
}

func (p *pod) condition() string {
	if p.Message == "" {
		return p.State
	}
	return p.State + ": " + p.Message
}

func (p *pod) unavailability() string {
	switch {
	case p.Deleting:
		return "terminating"
	case p.Serving():
		return "Ready for less than minReadySeconds"
	case p.Ready && len(p.Lacks) > 0:
		return "running without its template's " + strings.Join(p.Lacks, " and ")
	}
	return "down (" + p.State + ")"
}
