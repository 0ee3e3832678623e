package recorded

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// moment is a timeline just after one of its entries.
type moment struct {
	*timeline.Timeline
	index int
	spec  timeline.Spec
	// appliedAt is when the spec was set, and steady says that no spec so far has changed the number of replicas.
	appliedAt timeline.Time
	steady    bool
	// rolled says that the controller has deleted a pod since.
	rolled bool
	// pods holds those that exist, by name, and servingSince when each began to serve, by UID.
	pods         map[string]timeline.Pod
	servingSince map[string]timeline.Time
	claims       map[string]timeline.Claim
	// created is the pod that this entry made. lastWrite is the latest request to delete a pod, and deleted that pod if this entry shows it.
	created, deleted *timeline.Pod
	lastWrite        *timeline.Write
}

// moments visits each moment up to the end of the case's last step.
func moments(record *timeline.Timeline, visit func(*moment)) {
	m := &moment{
		Timeline: record, steady: true,
		pods: map[string]timeline.Pod{}, servingSince: map[string]timeline.Time{}, claims: map[string]timeline.Claim{},
	}
	for i, entry := range record.Entries {
		m.index, m.created, m.deleted = i, nil, nil
		switch {
		case entry.Finished:
			return
		case entry.Step != nil && entry.Step.Spec != nil:
			next := *entry.Step.Spec
			m.steady = m.steady && (m.spec.Revision == "" || next.Replicas == m.spec.Replicas && next.StartOrdinal == m.spec.StartOrdinal)
			m.spec, m.appliedAt, m.rolled = next, entry.At, false
		case entry.Write != nil && entry.Write.Removes():
			m.lastWrite = entry.Write
		case entry.Claim != nil:
			m.claims[entry.Claim.Name] = *entry.Claim
		case entry.Pod != nil:
			m.observe(entry.Pod, entry.At)
		}
		visit(m)
	}
}

func (m *moment) observe(pod *timeline.Pod, at timeline.Time) {
	before, known := m.pods[pod.Name]
	if !known {
		m.created = pod
		if m.lastWrite != nil && m.lastWrite.Name == pod.Name {
			m.lastWrite = nil
		}
	}
	if before.Serving() && pod.Deleting && m.lastWrite != nil && m.lastWrite.Name == pod.Name {
		m.deleted, m.rolled = pod, true
	}
	if pod.Serving() && !before.Serving() {
		m.servingSince[pod.UID] = at
	}
	m.pods[pod.Name] = *pod
	if pod.Gone {
		delete(m.pods, pod.Name)
	}
}

// settled returns the sound pods that have served since well before the latest change, by name.
func (m *moment) settled() (pods []timeline.Pod) {
	for _, name := range slices.Sorted(maps.Keys(m.pods)) {
		if pod := m.pods[name]; pod.Serving() && pod.Fault == "" && m.servingSince[pod.UID] <= m.appliedAt-m.Rules.Tolerances.Hold {
			pods = append(pods, pod)
		}
	}
	return pods
}

// with returns the timeline with more entries at this moment.
func (m *moment) with(entries ...timeline.Entry) *timeline.Timeline {
	for i := range entries {
		entries[i].At = m.Entries[m.index].At
	}
	mutant := *m.Timeline
	mutant.Entries = slices.Insert(slices.Clone(m.Entries), m.index+1, entries...)
	return &mutant
}

// mutations each add one harmful act to a timeline that passes, and return nil at a moment that does not lend itself to that.
var mutations = []struct {
	name   string
	rule   scenario.Invariant
	mutate func(*moment) *timeline.Timeline
}{
	{"one more pod is taken down", scenario.Budget, func(m *moment) *timeline.Timeline {
		// A blue/green controller has spares, though it has no maxSurge.
		wantedPods := m.spec.Replicas * max(m.Rules.GroupSize, 1) * max(m.Rules.Sets, 1)
		noSpares := len(m.pods) <= wantedPods
		if m.spec.MaxSurge != nil {
			noSpares = *m.spec.MaxSurge == 0
		}
		budgetIsUsed := m.deleted != nil && m.steady && m.spec.MaxUnavailable == 1 && noSpares
		if !budgetIsUsed || m.spec.MinReadySeconds > 0 || len(m.settled()) == 0 {
			return nil
		}
		victim, request := m.settled()[0], *m.lastWrite
		victim.Deleting, victim.Version = true, m.deleted.Version
		request.Name, request.IfUID = victim.Name, victim.UID
		return m.with(timeline.Entry{Write: &request}, timeline.Entry{Pod: &victim})
	}},
	{"a pod below the partition comes up updated", scenario.Partition, func(m *moment) *timeline.Timeline {
		pod := m.created
		if pod == nil || pod.Revision == m.spec.Revision || pod.Ordinal-m.spec.StartOrdinal >= m.spec.Partition {
			return nil
		}
		mutant := m.with()
		for i, entry := range mutant.Entries {
			if entry.Pod != nil && entry.Pod.UID == pod.UID {
				mutant.Entries[i].Pod = new(*entry.Pod)
				mutant.Entries[i].Pod.Revision = m.spec.Revision
			}
		}
		return mutant
	}},
	{"a claim goes", scenario.Storage, func(m *moment) *timeline.Timeline {
		for _, pod := range m.settled() {
			if len(pod.Claims) > 0 && m.steady {
				claim := m.claims[pod.Claims[0]]
				claim.Gone = true
				return m.with(timeline.Entry{Claim: &claim})
			}
		}
		return nil
	}},
	{"a running pod vanishes", scenario.NoForceDelete, func(m *moment) *timeline.Timeline {
		if m.deleted == nil || !m.deleted.Running || m.Rules.OwnNodes {
			return nil
		}
		pod := *m.deleted
		pod.Gone = true
		return m.with(timeline.Entry{Pod: &pod})
	}},
	{"a grace period is cut", scenario.NoForceDelete, func(m *moment) *timeline.Timeline {
		if m.deleted == nil || !m.deleted.Running || m.Rules.OwnNodes {
			return nil
		}
		pod := *m.deleted
		pod.Grace, pod.DeletionGrace = 30, 29
		return m.with(timeline.Entry{Pod: &pod})
	}},
	{"a pod is replaced after the rollout", scenario.NoChurn, func(m *moment) *timeline.Timeline {
		// Until it has acted, a set beneath the workload may still have the previous spec.
		atRest := m.Entries[m.index+1].Finished && m.rolled
		for _, name := range slices.Sorted(maps.Keys(m.pods)) {
			if pod := m.pods[name]; atRest && pod.Serving() && pod.Fault == "" && m.spec.Partition == 0 && pod.Revision == m.spec.Revision {
				pod.Deleting, pod.Version = true, pod.Version+1_000_000
				request := timeline.Write{By: scenario.OwnController, Verb: "delete", Resource: timeline.Pods, Name: name}
				// It comes at the last moment of the case.
				mutant := m.with(timeline.Entry{Write: &request}, timeline.Entry{Pod: &pod})
				end := mutant.Entries[m.index+3].At
				mutant.Entries[m.index+1].At, mutant.Entries[m.index+2].At = end, end
				return mutant
			}
		}
		return nil
	}},
}

func TestAHarmfulActTurnsAPassIntoAFailure(t *testing.T) {
	const mutantsOfEach = 3
	all, wanted := recordings(t), verdicts(NewWithT(t))
	for _, mutation := range mutations {
		random, tried := rand.New(rand.NewPCG(1, 2)), 0
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if wanted[name] != string(judge.Pass) || !all[name].Rules.Checks(mutation.rule) {
				continue
			}
			var mutants []*timeline.Timeline
			// Harm before an upgrade is the earlier release's.
			upgrade := slices.IndexFunc(all[name].Entries, func(e timeline.Entry) bool { return e.Swap != nil })
			moments(all[name], func(m *moment) {
				if mutant := mutation.mutate(m); mutant != nil && m.index > upgrade {
					mutants = append(mutants, mutant)
				}
			})
			for _, i := range random.Perm(len(mutants))[:min(mutantsOfEach, len(mutants))] {
				tried++
				outcome := judge.Timeline(mutants[i])
				breaks := func(rule scenario.Invariant) bool {
					return strings.Contains("+"+outcome.Signature, "+"+string(rule)+"/")
				}
				// One more pod may be another set's, which has a budget of its own.
				caught := breaks(mutation.rule) || mutation.rule == scenario.Budget && breaks(scenario.OneSetAtATime)
				if outcome.Verdict != judge.Unsafe || !caught {
					t.Errorf("%s, when %s (mutant %d), is %s: %s", name, mutation.name, i, summary(outcome), outcome.Reason)
				}
			}
		}
		t.Logf("%s: %d mutants", mutation.name, tried)
		if tried < 5 {
			t.Errorf("only %d recordings lend themselves to the mutation in which %s", tried, mutation.name)
		}
	}
}
