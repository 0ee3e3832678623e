package judge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

var _ = define(invariant{
	name: scenario.NoHotLoop,
	start: func() check {
		s := &spin{podStates: map[string]bool{}, streaks: map[string]*streak{}}
		r := &rejections{counted: map[string]bool{}, times: map[string][]timeline.Time{}}
		return check{entry: s.note, pod: r.count}
	},
})

// spin counts the writes since anything changed, in two ways. Their rate shows a fast loop, however many objects it
// goes through. A streak shows a loop that a rate limit or a busy machine holds below that rate.
type spin struct {
	// podStates holds each state that a pod has had.
	podStates map[string]bool
	rate      writeRate
	// streaks is by the words for the write, which name its object.
	streaks map[string]*streak
	found   bool
}

func (s *spin) note(v *present, entry timeline.Entry) *breach {
	if s.found {
		return nil
	}
	if s.isChange(entry) {
		s.rate = writeRate{}
		clear(s.streaks)
	}
	message := s.count(v, entry)
	s.found = message != ""
	return v.objection(nil, noPod, message)
}

// isChange reports whether the entry gives a controller cause to write. A pod that is flipped back and forth does not.
func (s *spin) isChange(entry timeline.Entry) bool {
	if entry.Pod == nil {
		objectChanges := entry.Claim != nil || entry.Queue != nil || entry.Node != nil
		scenarioActs := entry.Step != nil && entry.Step.Expect == ""
		return objectChanges || scenarioActs
	}
	unversioned := *entry.Pod
	unversioned.Version = 0
	state := fmt.Sprint(unversioned)
	isNew := !s.podStates[state]
	s.podStates[state] = true
	return isNew
}

// count describes the hot loop that the entry completes, or returns "".
func (s *spin) count(v *present, entry timeline.Entry) string {
	tolerances := v.rules.Tolerances
	switch w := entry.Write; {
	case w != nil && s.rate.add(v.clock.active, tolerances):
		return fmt.Sprintf("%s made %d or more writes a second for %d seconds, while no pod changed. The last was to %s.",
			author(w), tolerances.HotLoopRate, tolerances.HotLoopSeconds, w)
	case w != nil:
		own := s.streakOf(w.String())
		return when(own.add(v.clock.now, w.Latency, tolerances), "%s asked to %s %d times with no pause, while no pod changed.",
			author(w), w, own.writes)
	case entry.Update != nil:
		own := s.streakOf(entry.Update.Object)
		return when(own.add(v.clock.now, 0, tolerances), "%s was updated %d times with no pause, while no pod changed.",
			entry.Update.Object, own.writes)
	}
	return ""
}

func (s *spin) streakOf(key string) *streak {
	if s.streaks[key] == nil {
		s.streaks[key] = &streak{}
	}
	return s.streaks[key]
}

// writeRate counts writes by the second.
type writeRate struct {
	// began is when the present second did, by the active clock.
	began timeline.Time
	// writes counts those of this second, and hot the seconds before it that had as many as a hot loop.
	writes, hot int
}

// add counts one more write, and reports whether that shows a hot loop.
func (r *writeRate) add(now timeline.Time, tolerances timeline.Tolerances) bool {
	switch age := now - r.began; {
	case r.writes > 0 && age < timeline.Second:
	case r.writes >= tolerances.HotLoopRate && age < 2*timeline.Second:
		*r = writeRate{began: r.began + timeline.Second, hot: r.hot + 1}
	default:
		*r = writeRate{began: now}
	}
	r.writes++
	return r.writes >= tolerances.HotLoopRate && r.hot >= tolerances.HotLoopSeconds-1
}

// streak is a run of like writes to one object, with no pause. A controller that polls or backs off does pause.
// To wait for the API server is no pause, so a slow machine only makes the streak take longer.
type streak struct {
	writes int
	// began is when the first was sent, and answered when the last was answered.
	began, answered timeline.Time
}

// add counts one more write, and reports whether that shows a hot loop.
func (s *streak) add(now, latency timeline.Time, tolerances timeline.Tolerances) bool {
	if s.writes == 0 || now-s.answered >= tolerances.BurstGap {
		*s = streak{began: now}
	}
	s.writes++
	s.answered = now + latency
	enough := s.writes >= tolerances.HotLoopRate*tolerances.HotLoopSeconds
	return enough && now-s.began >= timeline.Time(tolerances.HotLoopSeconds)*timeline.Second
}

// rejections follows the pods that a kubelet rejects. Each is a change, so spin never sees this loop.
type rejections struct {
	// counted holds their UIDs, and times when each lineage's were rejected, by the active clock.
	counted map[string]bool
	times   map[string][]timeline.Time
}

func (r *rejections) count(v *present, p podChange) *breach {
	if !p.Rejected || r.counted[p.UID] {
		return nil
	}
	r.counted[p.UID] = true
	key, limit := lineage(&v.view, p.pod), v.rules.Tolerances.RejectedPods*v.podsPerLineage()
	times := append(r.times[key], v.clock.active)
	r.times[key] = times
	if len(times) < limit {
		return nil
	}
	span := v.clock.active - times[len(times)-limit]
	if span > v.rules.Tolerances.RejectionWindow {
		return nil
	}
	clear(r.times)
	found := v.breach(p.pod, looping, "The kubelet rejected %d pods in %s (%s), and the controller made each next one with no backoff.", limit, span, p.State)
	found.change = anyChange
	return found
}

// nearlyLooped reports whether so many pods were rejected that only a busy cluster may have kept that from being a hot loop.
func (v *view) nearlyLooped() bool {
	rejected := 0
	for _, p := range slices.AppendSeq(slices.Clone(v.pods), maps.Values(v.world.departed)) {
		if p.Rejected {
			rejected++
		}
	}
	// A backoff that doubles from a second needs over a minute for a third of the limit.
	return 3*rejected >= v.rules.Tolerances.RejectedPods*max(v.allPods(), 1)
}
